//! The journal, events, blobs and records, kept so that they outlive the process.
//!
//! This is the only crate that knows SQL or holds the key. It does not know what it keeps.

mod disk;
mod frame;
mod key;
mod seal;
mod sqlite;

pub use sqlite::SqliteStore;
