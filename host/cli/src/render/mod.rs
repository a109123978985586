//! The service's answers as text. Nothing here does I/O.

#[macro_use]
pub mod text;
pub mod deployment;
pub mod diagnostic;
pub mod event;
pub mod explanation;
pub mod health;
pub mod listing;
pub mod outcome;
pub mod plan;
pub mod plugin;
pub mod recap;
pub mod reference;
pub mod table;
pub mod target;
#[cfg(test)]
mod tests;
mod value;
pub mod words;
