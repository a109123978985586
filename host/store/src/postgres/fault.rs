//! Turns what PostgreSQL reports into errors that a person can act on.

use std::error::Error;

use deadpool_postgres::PoolError;
use mortise_model::store::StoreError;
use tokio_postgres::error::SqlState;

#[derive(Debug)]
pub(crate) enum Fault {
    Sql(tokio_postgres::Error),
    /// No connection came in time.
    Silent,
    /// Names what does not decrypt.
    Damaged(String),
    Store(StoreError),
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<PoolError> for Fault {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => Self::Sql(error),
            _ => Self::Silent,
        }
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Fault {
    /// Whether a restart, a failover or a race with another server explains it.
    pub fn may_pass(&self) -> bool {
        const PASSING: [SqlState; 3] = [
            SqlState::FOREIGN_KEY_VIOLATION,
            SqlState::READ_ONLY_SQL_TRANSACTION,
            SqlState::TOO_MANY_CONNECTIONS,
        ];
        match self {
            Self::Sql(error) => error.code().is_none_or(|state| {
                PASSING.contains(state)
                    || ["08", "40", "57P"].iter().any(|class| state.code().starts_with(class))
            }),
            Self::Silent => true,
            Self::Damaged(_) | Self::Store(_) => false,
        }
    }

    pub fn explain(self, database: &str) -> StoreError {
        let error = match self {
            Self::Store(error) => return error,
            Self::Silent => return StoreError::Other(format!("{database} does not answer")),
            Self::Damaged(what) => {
                let what = format!("{what} is not as it was written");
                return StoreError::Other(format!(
                    "{database} is damaged ({what}): bring back a backup"
                ));
            }
            Self::Sql(error) => error,
        };
        let cause = cause(&error);
        let fix = match error.code() {
            Some(&SqlState::DISK_FULL) => return StoreError::Full,
            Some(&SqlState::INVALID_CATALOG_NAME) => "make it with `createdb`",
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => "make that user the database's owner",
            _ if cause.contains("password") => "give the right one in PGPASSWORD",
            _ if cause.contains("certificate") => {
                "use a host name that the certificate has, and give its authority as `sslrootcert=FILE`"
            }
            _ if cause.contains("TLS") => "turn `ssl` on in PostgreSQL, or add `sslmode=disable`",
            Some(_) => "see PostgreSQL's own log",
            None => "check that PostgreSQL is running there",
        };
        StoreError::Other(format!("cannot use {database} ({cause}): {fix}"))
    }
}

pub(super) fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => reported.message().to_owned(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    }
}
