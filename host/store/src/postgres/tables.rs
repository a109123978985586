//! The statements that read and write what is stored.

use bytes::Bytes;
use mortise_model::Digest;
use mortise_model::store::{Batch, Record, StoreError, StoreResult};

use super::database::{Database, Values};
use super::holds::Held;
use crate::seal::Place;
use crate::{frame, integer};

const COMMIT: &str = "
    WITH advanced AS (
        UPDATE deployments SET
            journal_start = CASE WHEN $6 THEN journal_end ELSE journal_start END,
            journal_end = $5,
            summary = coalesce($8, summary),
            unfinished = coalesce($9, unfinished),
            watched = coalesce($10, watched),
            stamp = $3
        WHERE name = $1 AND epoch = $2 AND stamp <> $3 AND journal_end = $4 RETURNING name
    ), compacted AS (
        DELETE FROM journal USING advanced WHERE $6 AND deployment = name
    ), written AS (
        INSERT INTO journal SELECT name, $5, $7 FROM advanced WHERE $7::bytea IS NOT NULL
    ), told AS (
        INSERT INTO events SELECT name, number, json
        FROM advanced, unnest($11::bigint[], $12::text[]) AS event (number, json)
    )
    SELECT FROM advanced";

impl Database {
    pub async fn commit(&self, deployment: &str, held: &Held, batch: &Batch) -> StoreResult<()> {
        let mut end = held.journal_end.lock().await;
        let position = *end + i64::from(!batch.entries.is_empty());
        let sealed = (position > *end).then(|| {
            self.sealer.seal(Place::Journal { deployment, position }, &frame::join(&batch.entries))
        });
        let (numbers, events): (Vec<_>, Vec<_>) =
            batch.events.iter().map(|(number, json)| (integer(*number), json)).unzip();
        let flag = |set: bool| batch.summary.as_ref().map(|_| set);
        let stamp: i64 = rand::random();
        let values: Values = &[
            &deployment,
            &integer(held.epoch),
            &stamp,
            &*end,
            &position,
            &batch.compact,
            &sealed,
            &batch.summary,
            &flag(batch.unfinished),
            &flag(batch.watched),
            &numbers,
            &events,
        ];
        let landed_before = "SELECT FROM deployments WHERE name = $1 AND stamp = $2";
        if self.query(COMMIT, values).await?.is_empty()
            && self.query(landed_before, &[&deployment, &stamp]).await?.is_empty()
        {
            return Err(StoreError::Fenced);
        }
        *end = position;
        Ok(())
    }

    /// A missing row is an error: a journal with a hole in it would lose track of what exists.
    pub async fn journal(&self, deployment: &str) -> StoreResult<Vec<Vec<u8>>> {
        let select = "SELECT journal_start, journal_end, sealed
            FROM deployments LEFT JOIN journal ON deployment = name
            WHERE name = $1 ORDER BY position";
        let rows = self.query(select, &[&deployment]).await?;
        let (start, end): (i64, i64) = rows.first().map_or((0, 0), |it| (it.get(0), it.get(1)));
        let (mut rows, mut entries) = (rows.iter(), Vec::new());
        for position in start + 1..=end {
            let place = Place::Journal { deployment, position };
            let sealed = rows.next().and_then(|row| row.get(2));
            let joined = self.open_value(place, sealed.ok_or_else(|| self.damaged(place))?)?;
            entries.extend(frame::split(&joined).ok_or_else(|| self.damaged(place))?);
        }
        Ok(entries)
    }

    pub async fn texts(&self, sql: &str, values: Values<'_>) -> StoreResult<Vec<String>> {
        Ok(self.query(sql, values).await?.iter().map(|row| row.get(0)).collect())
    }

    pub async fn keep_blobs(&self, owner: &str, blobs: &[(Digest, Bytes)]) -> StoreResult<()> {
        // The lock keeps a blob from going between the look and the new owner's row.
        let adopt = "WITH present AS (SELECT name FROM blobs WHERE name = ANY($2) FOR KEY SHARE),
            owned AS (INSERT INTO blob_owners SELECT $1, name FROM present ON CONFLICT DO NOTHING)
            SELECT name FROM present";
        let add = "WITH added AS (
                INSERT INTO blobs SELECT * FROM unnest($2::bytea[], $3::bytea[]) ORDER BY 1
                ON CONFLICT DO NOTHING
            ) INSERT INTO blob_owners SELECT $1, unnest($2::bytea[]) ON CONFLICT DO NOTHING";
        let named = blobs.iter().map(|(digest, it)| (self.sealer.blob_name(digest).to_vec(), it));
        let mut missing: std::collections::BTreeMap<_, _> = named.collect();
        for row in self.query(adopt, &[&owner, &Vec::from_iter(missing.keys())]).await? {
            missing.remove(row.get::<_, &[u8]>(0));
        }
        if !missing.is_empty() {
            let sealed = missing.iter().map(|(name, it)| self.sealer.seal(Place::Blob(name), it));
            let (names, sealed) = (Vec::from_iter(missing.keys()), Vec::from_iter(sealed));
            self.query(add, &[&owner, &names, &sealed]).await?;
        }
        Ok(())
    }

    /// In two statements, so that of two last owners who go at once, one sees that none is left.
    pub async fn drop_blobs(&self, owner: &str) -> StoreResult<()> {
        let owned = self.query("SELECT blob FROM blob_owners WHERE owner = $1", &[&owner]).await?;
        let names: Vec<&[u8]> = owned.iter().map(|row| row.get(0)).collect();
        self.query("DELETE FROM blob_owners WHERE owner = $1", &[&owner]).await?;
        let sweep = "DELETE FROM blobs WHERE name = ANY($1)
            AND NOT EXISTS (SELECT FROM blob_owners WHERE blob = name)";
        self.query(sweep, &[&names]).await.map(drop)
    }

    pub async fn blob(&self, digest: &Digest) -> StoreResult<Option<Bytes>> {
        let name = self.sealer.blob_name(digest);
        let rows = self.query("SELECT sealed FROM blobs WHERE name = $1", &[&&name[..]]).await?;
        let content = rows.first().map(|row| self.open_value(Place::Blob(&name), row.get(0)));
        Ok(content.transpose()?.map(Bytes::from))
    }

    /// Gives the value that is there instead, if it does not `replace` that.
    pub async fn put(
        &self,
        collection: &str,
        Record { key, value }: &Record,
        replace: bool,
    ) -> StoreResult<Option<Vec<u8>>> {
        let put = "INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT (collection, key) DO UPDATE
            SET sealed = CASE WHEN $4 THEN $3 ELSE records.sealed END RETURNING nullif(sealed, $3)";
        let place = Place::Record { collection, key };
        let sealed = self.sealer.seal(place, value);
        let rows = self.query(put, &[&collection, &key.as_bytes(), &sealed, &replace]).await?;
        let other: Option<&[u8]> = rows.first().and_then(|row| row.get(0));
        other.map(|sealed| self.open_value(place, sealed)).transpose()
    }

    pub async fn get(&self, collection: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        let select = "SELECT sealed FROM records WHERE collection = $1 AND key = $2";
        let rows = self.query(select, &[&collection, &key.as_bytes()]).await?;
        let place = Place::Record { collection, key };
        rows.first().map(|row| self.open_value(place, row.get(0))).transpose()
    }

    pub async fn scan(
        &self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<Record>> {
        let select = "SELECT key, sealed FROM records
            WHERE collection = $1 AND key >= $2 AND key < $3 AND key > $4 ORDER BY key LIMIT $5";
        // No text has this byte.
        let (prefix, past) = (prefix.as_bytes(), [prefix.as_bytes(), &[0xff]].concat());
        let values: Values = &[&collection, &prefix, &past, &after.as_bytes(), &integer(limit)];
        let record = |row: &tokio_postgres::Row| {
            let key = String::from_utf8_lossy(row.get(0)).into_owned();
            let value = self.open_value(Place::Record { collection, key: &key }, row.get(1))?;
            Ok(Record { key, value })
        };
        self.query(select, values).await?.iter().map(record).collect()
    }
}
