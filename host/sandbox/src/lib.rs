//! Runs plugins as WebAssembly components, with only the capabilities they were granted.
//!
//! [`Directory`] finds the plugins and hands them out. Each call to one gets a fresh instance,
//! bounded by the limits, and a scope that decides what it may do and records what it did.
//! `docs/security.md` says what that stops.

mod answer;
mod atomic;
mod bindings;
mod cache;
mod call;
mod capability;
mod code;
mod componentize;
mod directory;
mod grant;
mod host;
mod limit;
mod manifest;
mod plugin;
mod runtime;
mod scope;
mod stamp;
mod ticker;

pub use componentize::componentize;
pub use directory::{Builtin, Directory, Installed, Origin, Settings};
pub use grant::{Grant, SecretHeader, SecretSource, beyond, plain_words};
