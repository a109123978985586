//! The store in PostgreSQL, which any number of servers share as equals.

mod address;
mod database;
mod fault;
mod holds;
mod peers;
mod presence;
mod schema;
mod tables;
mod whole;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::peers::Topic;
use mortise_model::store::{Batch, Holder, Lease, Record, Store, StoreError, StoreResult};
use mortise_model::{DeploymentName, Digest, locked};
use tokio::sync::OnceCell;

use self::address::Address;
use self::database::Database;
pub(crate) use self::fault::Fault;
use self::holds::{Held, RUN};
use self::presence::Presence;
use crate::integer;

/// A lease has two halves. A hold says whether its holder is alive, and an epoch fences every
/// commit.
pub struct PostgresStore {
    address: Address,
    home: PathBuf,
    open: OnceCell<Arc<Open>>,
}

struct Open {
    db: Database,
    presence: Arc<Presence>,
    leases: Mutex<HashMap<DeploymentName, Arc<Held>>>,
}

impl PostgresStore {
    /// It connects on first use, with the `key` in `home`. It sets up an empty database, and makes
    /// a key for it if there is none.
    pub fn on_demand(url: &str, home: &Path) -> StoreResult<Self> {
        Ok(Self { address: Address::parse(url)?, home: home.to_owned(), open: OnceCell::new() })
    }

    pub fn is_open(&self) -> bool {
        self.open.initialized()
    }

    /// For messages. It has no password.
    pub fn place(&self) -> &str {
        &self.address.shown
    }

    async fn open(&self) -> StoreResult<&Arc<Open>> {
        let open = || async {
            let db = Database::open(&self.address, &self.home).await?;
            let presence = Arc::new(Presence::start(self.address.clone())?);
            Ok(Arc::new(Open { db, presence, leases: Mutex::default() }))
        };
        self.open.get_or_try_init(open).await
    }

    async fn db(&self) -> StoreResult<&Database> {
        Ok(&self.open().await?.db)
    }

    /// In a task of its own, so that what it takes is freed again if the caller has gone.
    async fn taking<T, F>(&self, take: impl FnOnce(Arc<Open>) -> F) -> StoreResult<T>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        tokio::spawn(take(self.open().await?.clone())).await.unwrap_or_else(crate::stopped)
    }

    async fn write(
        &self,
        collection: &str,
        record: &Record,
        replace: bool,
    ) -> StoreResult<Option<Vec<u8>>> {
        let Open { db, presence, .. } = &**self.open().await?;
        let other = db.put(collection, record, replace).await?;
        presence.tell(Topic::Records(collection, group(&record.key)));
        Ok(other)
    }
}

fn group(key: &str) -> &str {
    key.split('/').next().unwrap_or(key)
}

fn encode(holder: &Holder) -> String {
    serde_json::to_string(holder).expect("a holder is plain data")
}

fn decode(holder: &str) -> StoreResult<Holder> {
    serde_json::from_str(holder)
        .map_err(|why| StoreError::Other(format!("cannot read who holds a lease: {why}")))
}

#[async_trait]
impl Store for PostgresStore {
    async fn acquire(&self, deployment: &DeploymentName, holder: Holder) -> StoreResult<Lease> {
        let name = format!("{RUN}{deployment}");
        match self.taking(|open| async move { open.take(&name, &encode(&holder)).await }).await? {
            Ok(taken) => self.open().await?.lease(deployment.clone(), taken).await,
            Err(other) => Err(StoreError::Held(decode(&other)?)),
        }
    }

    async fn release(&self, lease: &Lease) {
        let Some(open) = self.open.get() else { return };
        let Some(held) = open.held(lease) else { return };
        locked(&open.leases).retain(|_, other| !Arc::ptr_eq(other, &held));
        // If this fails, dropping the hold sees to it later.
        let (name, stamp) = (format!("{RUN}{}", lease.deployment), held.taken.stamp);
        let free = "DELETE FROM holds WHERE name = $1 AND stamp = $2";
        open.db.query(free, &[&name, &stamp]).await.ok();
        open.presence.tell(Topic::Work);
    }

    async fn holder(&self, deployment: &DeploymentName) -> StoreResult<Option<Holder>> {
        let (select, name) =
            ("SELECT holder FROM holds WHERE name = $1", format!("{RUN}{deployment}"));
        self.db().await?.texts(select, &[&name]).await?.pop().map(|it| decode(&it)).transpose()
    }

    async fn commit(&self, lease: &Lease, batch: Batch) -> StoreResult<()> {
        let open = self.open().await?;
        let held = open.held(lease).ok_or(StoreError::Fenced)?;
        open.db.commit(lease.deployment.as_str(), &held, &batch).await?;
        open.presence.tell(Topic::Deployment(&lease.deployment));
        Ok(())
    }

    async fn journal(&self, deployment: &DeploymentName) -> StoreResult<Vec<Vec<u8>>> {
        self.db().await?.journal(deployment.as_str()).await
    }

    async fn events(
        &self,
        deployment: &DeploymentName,
        after: u64,
        limit: usize,
    ) -> StoreResult<Vec<String>> {
        let select = "SELECT json FROM events WHERE deployment = $1 AND number > $2 ORDER BY number LIMIT $3";
        self.db()
            .await?
            .texts(select, &[&deployment.as_str(), &integer(after), &integer(limit)])
            .await
    }

    async fn drop_events(&self, deployment: &DeploymentName, before: u64) -> StoreResult<u64> {
        let delete = "WITH gone AS (DELETE FROM events WHERE deployment = $1 AND number < $2
            RETURNING 1) SELECT count(*) FROM gone";
        let rows =
            self.db().await?.query(delete, &[&deployment.as_str(), &integer(before)]).await?;
        Ok(rows.first().map_or(0, |row| row.get::<_, i64>(0).cast_unsigned()))
    }

    async fn summary(&self, deployment: &DeploymentName) -> StoreResult<Option<String>> {
        let select = "SELECT summary FROM deployments WHERE name = $1 AND summary IS NOT NULL";
        Ok(self.db().await?.texts(select, &[&deployment.as_str()]).await?.pop())
    }

    async fn summaries(&self, after: &str, limit: usize) -> StoreResult<Vec<String>> {
        let select = "SELECT summary FROM deployments WHERE name > $1 AND summary IS NOT NULL
            ORDER BY name LIMIT $2";
        // `text` cannot have it, and no name sorts between a name and itself with one more.
        let after = after.split('\0').next().unwrap_or(after);
        self.db().await?.texts(select, &[&after, &integer(limit)]).await
    }

    async fn keep_blobs(&self, owner: &str, blobs: Vec<(Digest, Bytes)>) -> StoreResult<()> {
        self.db().await?.keep_blobs(owner, &blobs).await
    }

    async fn drop_blobs(&self, owner: &str) -> StoreResult<()> {
        self.db().await?.drop_blobs(owner).await
    }

    async fn blob(&self, digest: &Digest) -> StoreResult<Option<Bytes>> {
        self.db().await?.blob(digest).await
    }

    async fn put(&self, collection: &str, record: Record) -> StoreResult<()> {
        self.write(collection, &record, true).await.map(drop)
    }

    async fn put_new(&self, collection: &str, record: Record) -> StoreResult<Option<Vec<u8>>> {
        self.write(collection, &record, false).await
    }

    async fn get(&self, collection: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        self.db().await?.get(collection, key).await
    }

    async fn delete(&self, collection: &str, key: &str) -> StoreResult<()> {
        let Open { db, presence, .. } = &**self.open().await?;
        let delete = "DELETE FROM records WHERE collection = $1 AND key = $2";
        db.query(delete, &[&collection, &key.as_bytes()]).await?;
        presence.tell(Topic::Records(collection, group(key)));
        Ok(())
    }

    async fn scan(
        &self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<Record>> {
        self.db().await?.scan(collection, prefix, after, limit).await
    }
}
