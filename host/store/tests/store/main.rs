//! `contract` is what every store must do. A backend's own module runs it, and adds what is
//! particular to that backend.

#[macro_use]
mod contract;
mod backup;
mod cluster;
mod postgres;
mod sqlite;
