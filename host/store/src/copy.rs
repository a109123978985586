//! Copying an SQLite store to PostgreSQL. Nothing is decrypted, so the same key opens both.

use std::path::Path;
use std::pin::pin;

use mortise_model::store::{StoreError, StoreResult};
use rusqlite::types::ValueRef;
use tokio_postgres::Transaction;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};

use crate::postgres::{Fault, PostgresStore};
use crate::sqlite::Closed;

/// Both stores have these, with these columns.
const TABLES: [(&str, &str); 6] = [
    ("deployments", "name, epoch, journal_start, journal_end, summary, unfinished, watched"),
    ("journal", "deployment, position, sealed"),
    ("events", "deployment, number, json"),
    ("blobs", "name, sealed"),
    ("blob_owners", "owner, blob"),
    ("records", "collection, key, sealed"),
];

/// How many rows each table had.
pub type Copied = Vec<(&'static str, u64)>;

/// Copies all of the store in `home` or none of it, and only to a store that is empty. The
/// source, which must not be in use, is left as it is.
pub async fn copy(home: &Path, to: &PostgresStore) -> StoreResult<Copied> {
    let source = Closed::open(home)?;
    let work = async |transaction: &Transaction<'_>| {
        let mut copied = Copied::new();
        for (table, columns) in TABLES {
            copied.push((table, copy_table(&source, transaction, table, columns).await?));
        }
        Ok(copied)
    };
    to.alone(work).await
}

async fn copy_table(
    source: &Closed,
    to: &Transaction<'_>,
    table: &str,
    columns: &str,
) -> Result<u64, Fault> {
    let select = format!("SELECT {columns} FROM {table}");
    if to.query_opt(&format!("{select} LIMIT 1"), &[]).await?.is_some() {
        let why =
            format!("the store there is not empty (it has `{table}`): copy to a new database");
        return Err(StoreError::Other(why).into());
    }
    let shape = to.prepare(&select).await?;
    let types: Vec<_> = shape.columns().iter().map(|column| column.type_().clone()).collect();
    let sink = to.copy_in(&format!("COPY {table} ({columns}) FROM STDIN BINARY")).await?;
    let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));

    let unreadable = |error| source.explain(error);
    let mut statement = source.db.prepare(&select).map_err(unreadable)?;
    let mut rows = statement.query([]).map_err(unreadable)?;
    while let Some(row) = rows.next().map_err(unreadable)? {
        let cells = types.iter().enumerate().map(|(at, kind)| cell(row.get_ref_unwrap(at), kind));
        writer.as_mut().write_raw(cells.collect::<Vec<_>>()).await?;
    }
    Ok(writer.finish().await?)
}

fn cell(value: ValueRef, wanted: &Type) -> Box<dyn ToSql + Sync> {
    match value {
        ValueRef::Integer(number) if *wanted == Type::BOOL => Box::new(number != 0),
        ValueRef::Integer(number) => Box::new(number),
        ValueRef::Real(number) => Box::new(number),
        ValueRef::Text(text) if *wanted == Type::TEXT => {
            Box::new(String::from_utf8_lossy(text).into_owned())
        }
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Box::new(bytes.to_vec()),
        ValueRef::Null => Box::new(None::<String>),
    }
}
