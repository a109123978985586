//! Turns what SQLite reports into errors that a person can act on.

use std::path::Path;

use mortise_model::store::StoreError;
use rusqlite::ErrorCode;

use crate::disk;

#[derive(Debug)]
pub(super) enum Fault {
    Sql(rusqlite::Error),
    /// Names what does not decrypt.
    Damaged(String),
    Store(StoreError),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Fault {
    pub fn explain(self, database: &Path) -> StoreError {
        let path = database.display();
        let damaged = |what: String| {
            format!("{path} is damaged ({what}): bring back a backup with `mortise restore`")
        };
        StoreError::Other(match self {
            Self::Store(error) => return error,
            Self::Damaged(what) => damaged(format!("{what} is not as it was written")),
            Self::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull) => return StoreError::Full,
                // This is how SQLite reports having no room for its log's index.
                Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)
                    if disk::is_full(database) =>
                {
                    return StoreError::Full;
                }
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    damaged(error.to_string())
                }
                Some(ErrorCode::DatabaseBusy) => format!(
                    "another process is keeping {path} locked: let it go on, or end it, and try again"
                ),
                _ => format!("cannot use {path}: {error}"),
            },
        })
    }
}
