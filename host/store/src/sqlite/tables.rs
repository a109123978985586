//! Every query. Those that write are run inside the writer's transaction.

use bytes::Bytes;
use mortise_model::Digest;
use mortise_model::store::{Batch, Lease, Record, StoreError};
use rusqlite::{Connection, OptionalExtension, params};

use super::fault::Fault;
use crate::seal::{Place, Sealer};
use crate::{frame, integer};

type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    pub db: &'a Connection,
    pub sealer: &'a Sealer,
}

impl Tables<'_> {
    pub fn next_epoch(self, deployment: &str) -> Result<u64> {
        let mut raise = self.db.prepare_cached(
            "INSERT INTO deployments (name, epoch) VALUES (?, 1)
             ON CONFLICT DO UPDATE SET epoch = epoch + 1 RETURNING epoch",
        )?;
        Ok(raise.query_one([deployment], |row| row.get(0).map(i64::cast_unsigned))?)
    }

    pub fn commit(self, lease: &Lease, batch: &Batch) -> Result<()> {
        let deployment = lease.deployment.as_str();
        let adds_row = !batch.entries.is_empty();
        let mut advance = self.db.prepare_cached(
            "UPDATE deployments SET
                 journal_start = iif(?, journal_end, journal_start),
                 journal_end = journal_end + ?,
                 summary = coalesce(?, summary),
                 unfinished = coalesce(?, unfinished),
                 watched = coalesce(?, watched)
             WHERE name = ? AND epoch = ? RETURNING journal_end",
        )?;
        let [unfinished, watched] =
            [batch.unfinished, batch.watched].map(|set| batch.summary.as_ref().map(|_| set));
        let (Batch { compact, summary, .. }, epoch) = (batch, integer(lease.epoch));
        let values = params![compact, adds_row, summary, unfinished, watched, deployment, epoch];
        let position =
            advance.query_one(values, |row| row.get(0)).optional()?.ok_or(StoreError::Fenced)?;

        if batch.compact {
            self.execute("DELETE FROM journal WHERE deployment = ?", params![deployment])?;
        }
        if adds_row {
            let place = Place::Journal { deployment, position };
            let sealed = self.sealer.seal(place, &frame::join(&batch.entries));
            self.execute(
                "INSERT INTO journal VALUES (?, ?, ?)",
                params![deployment, position, sealed],
            )?;
        }
        let mut insert = self.db.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
        for (number, json) in &batch.events {
            insert.execute(params![deployment, integer(*number), json])?;
        }
        Ok(())
    }

    /// A missing row is an error: a journal with a hole in it would lose track of what exists.
    pub fn journal(self, deployment: &str) -> Result<Vec<Vec<u8>>> {
        let _one_moment = self.db.unchecked_transaction()?;
        let (mut position, end): (i64, i64) = (self.db)
            .prepare_cached("SELECT journal_start, journal_end FROM deployments WHERE name = ?")?
            .query_row([deployment], |row| row.try_into())
            .optional()?
            .unwrap_or_default();
        let mut select = (self.db)
            .prepare_cached("SELECT sealed FROM journal WHERE deployment = ? ORDER BY position")?;
        let mut rows = select.query_map([deployment], |row| row.get::<_, Vec<u8>>(0))?;
        let mut entries = Vec::new();
        while position < end {
            position += 1;
            let place = Place::Journal { deployment, position };
            let damaged = || Fault::Damaged(place.describe());
            let joined = self.open(place, &rows.next().ok_or_else(damaged)??)?;
            entries.extend(frame::split(&joined).ok_or_else(damaged)?);
        }
        Ok(entries)
    }

    pub fn events(self, deployment: &str, after: u64, limit: usize) -> Result<Vec<String>> {
        self.column(
            "SELECT json FROM events WHERE deployment = ? AND number > ? ORDER BY number LIMIT ?",
            params![deployment, integer(after), integer(limit)],
        )
    }

    pub fn drop_events(self, deployment: &str, before: u64) -> Result<u64> {
        let delete = "DELETE FROM events WHERE deployment = ? AND number < ?";
        Ok(self.db.prepare_cached(delete)?.execute(params![deployment, integer(before)])? as u64)
    }

    /// The names of the deployments in which this column is set.
    pub fn flagged(self, flag: &str) -> Result<Vec<String>> {
        self.column(&format!("SELECT name FROM deployments WHERE {flag}"), params![])
    }

    pub fn summary(self, deployment: &str) -> Result<Option<String>> {
        let sql = "SELECT summary FROM deployments WHERE name = ? AND summary NOT NULL";
        Ok(self.column(sql, params![deployment])?.pop())
    }

    pub fn summaries(self, after: &str, limit: usize) -> Result<Vec<String>> {
        self.column(
            "SELECT summary FROM deployments WHERE name > ? AND summary NOT NULL
             ORDER BY name LIMIT ?",
            params![after, integer(limit)],
        )
    }

    pub fn keep_blobs(self, owner: &str, blobs: &[(Digest, Bytes)]) -> Result<()> {
        for (digest, content) in blobs {
            let name = self.sealer.blob_name(digest);
            if !self.db.prepare_cached("SELECT 1 FROM blobs WHERE name = ?")?.exists([name])? {
                let sealed = self.sealer.seal(Place::Blob(&name), content);
                self.execute("INSERT INTO blobs VALUES (?, ?)", params![name, sealed])?;
            }
            self.execute("INSERT OR IGNORE INTO blob_owners VALUES (?, ?)", params![owner, name])?;
        }
        Ok(())
    }

    pub fn drop_blobs(self, owner: &str) -> Result<()> {
        self.execute(
            "DELETE FROM blobs WHERE name IN (SELECT blob FROM blob_owners WHERE owner = ?1)
             AND NOT EXISTS (SELECT 1 FROM blob_owners WHERE blob = name AND owner <> ?1)",
            params![owner],
        )?;
        self.execute("DELETE FROM blob_owners WHERE owner = ?", params![owner])
    }

    pub fn blob(self, digest: &Digest) -> Result<Option<Bytes>> {
        let name = self.sealer.blob_name(digest);
        let sealed: Option<Vec<u8>> =
            self.column("SELECT sealed FROM blobs WHERE name = ?", params![name])?.pop();
        sealed.map(|sealed| self.open(Place::Blob(&name), &sealed).map(Bytes::from)).transpose()
    }

    pub fn put(self, collection: &str, record: &Record) -> Result<()> {
        let Record { key, value } = record;
        let sealed = self.sealer.seal(Place::Record { collection, key }, value);
        self.execute("REPLACE INTO records VALUES (?, ?, ?)", params![collection, key, sealed])
    }

    pub fn put_new(self, collection: &str, record: &Record) -> Result<Option<Vec<u8>>> {
        let present = self.get(collection, &record.key)?;
        if present.is_none() {
            self.put(collection, record)?;
        }
        Ok(present)
    }

    pub fn get(self, collection: &str, key: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT sealed FROM records WHERE collection = ? AND key = ?";
        let sealed: Option<Vec<u8>> = self.column(sql, params![collection, key])?.pop();
        sealed.map(|sealed| self.open(Place::Record { collection, key }, &sealed)).transpose()
    }

    pub fn delete(self, collection: &str, key: &str) -> Result<()> {
        let sql = "DELETE FROM records WHERE collection = ? AND key = ?";
        self.execute(sql, params![collection, key])
    }

    pub fn scan(
        self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Record>> {
        // One lower bound, so that the index is entered at the right key.
        let mut select = self.db.prepare_cached(
            "SELECT key, sealed FROM records WHERE collection = ? AND key >= ? AND key <> ?
             ORDER BY key LIMIT ?",
        )?;
        let values = params![collection, prefix.max(after), after, integer(limit)];
        let mut records = Vec::new();
        for row in select.query_map(values, |row| <(String, Vec<u8>)>::try_from(row))? {
            let (key, sealed) = row?;
            if !key.starts_with(prefix) {
                break;
            }
            let value = self.open(Place::Record { collection, key: &key }, &sealed)?;
            records.push(Record { key, value });
        }
        Ok(records)
    }

    fn execute(self, sql: &str, values: &[&dyn rusqlite::ToSql]) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn column<T: rusqlite::types::FromSql>(
        self,
        sql: &str,
        values: &[&dyn rusqlite::ToSql],
    ) -> Result<Vec<T>> {
        let mut select = self.db.prepare_cached(sql)?;
        Ok(select.query_map(values, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    fn open(self, place: Place, sealed: &[u8]) -> Result<Vec<u8>> {
        self.sealer.open(place, sealed).ok_or_else(|| Fault::Damaged(place.describe()))
    }
}
