//! The journal, events, blobs and records, kept so that they outlive the process.
//!
//! This is the only crate that knows SQL or holds the key. It does not know what it keeps.

mod copy;
mod disk;
mod frame;
mod key;
mod postgres;
mod rotation;
mod seal;
mod sqlite;

use mortise_model::store::{StoreError, StoreResult};

pub use copy::{Copied, copy};
pub use postgres::PostgresStore;
pub use sqlite::SqliteStore;

/// SQL's integers are signed, and a negative limit would mean none.
fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn stopped<T>(error: tokio::task::JoinError) -> StoreResult<T> {
    Err(StoreError::Other(format!("the store stopped working: {error}")))
}

/// Completes a sentence that names a store.
fn too_new(version: usize, known: usize) -> String {
    format!(
        "was written by a newer release of Mortise (its schema is version {version}, and this \
         release reads up to {known}), and was left as it is: upgrade Mortise"
    )
}
