//! The store as one SQLite file, which any number of processes on one machine may share.

mod backup;
mod closed;
mod database;
mod fault;
mod locks;
mod peers;
mod readers;
mod schema;
mod tables;
mod writer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::peers::Hold;
use mortise_model::store::{Batch, Holder, Lease, Record, Store, StoreResult};
use mortise_model::{DeploymentName, Digest, locked};
use tokio::sync::OnceCell;

pub(crate) use self::closed::Closed;
use self::database::Database;
use self::locks::{Gate, Lock};
use crate::key::Key;
use crate::rotation::Rotation;

/// A lease has two halves. A file lock says whether its holder is alive, and an epoch in the
/// database fences every commit.
pub struct SqliteStore {
    home: PathBuf,
    database: OnceCell<Database>,
    leases: Mutex<HashMap<DeploymentName, Held>>,
    watching: Mutex<HashMap<DeploymentName, Weak<dyn Hold>>>,
}

struct Held {
    epoch: u64,
    holder: Holder,
    _lock: Lock,
}

impl SqliteStore {
    /// Opens `store.db` in `home` with the `key` beside it, and makes both if there is no store.
    pub fn open(home: &Path) -> StoreResult<Self> {
        Ok(Self { database: Database::open(home)?.into(), ..Self::on_demand(home) })
    }

    /// Touches nothing until its first use, which opens it.
    pub fn on_demand(home: &Path) -> Self {
        let (database, leases, watching) = Default::default();
        Self { home: home.to_owned(), database, leases, watching }
    }

    /// Copies the store as of one moment to a new file, while runs go on. The key is not in it.
    pub async fn backup(&self, destination: &Path) -> StoreResult<()> {
        self.database().await?;
        let (home, destination) = (self.home.clone(), destination.to_owned());
        blocking(move || backup::back_up(&home, &destination)).await
    }

    /// Makes a backup the store of `home`, once it is found whole and the key fits: the one in
    /// `key_file`, or else the home's own. Fails with `Held` while a run is live, and also while
    /// the store is open anywhere. Gives the folder to which the earlier store and key were moved.
    pub fn restore(
        home: &Path,
        backup: &Path,
        key_file: Option<&Path>,
    ) -> StoreResult<Option<PathBuf>> {
        backup::restore(home, backup, key_file)
    }

    /// Encrypts everything under a new key, while the store is open nowhere. Gives the file that
    /// now holds the old one.
    pub fn rotate_key(home: &Path) -> StoreResult<PathBuf> {
        let (store, rotation) = (Closed::open(home)?, Rotation::begin(home)?);
        store.rotate(&rotation)?;
        rotation.finish()
    }

    pub fn exists(home: &Path) -> bool {
        home.join(database::DATABASE).exists()
    }

    /// The file that holds the key of the store in `home`.
    pub fn key_file(home: &Path) -> PathBuf {
        Key::file(home)
    }

    async fn database(&self) -> StoreResult<&Database> {
        let open = || {
            let home = self.home.clone();
            blocking(move || Database::open(&home))
        };
        self.database.get_or_try_init(open).await
    }

    fn leases(&self) -> MutexGuard<'_, HashMap<DeploymentName, Held>> {
        locked(&self.leases)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> StoreResult<T> + Send + 'static,
) -> StoreResult<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(crate::stopped)
}

#[async_trait]
impl Store for SqliteStore {
    async fn acquire(&self, deployment: &DeploymentName, holder: Holder) -> StoreResult<Lease> {
        let database = self.database().await?;
        let (home, name, named) = (self.home.clone(), deployment.clone(), holder.clone());
        let lock = blocking(move || Gate::enter(&home)?.lease(&name, &named)).await?;
        let name = deployment.clone();
        let epoch = database.write(move |tables| tables.next_epoch(name.as_str())).await?;
        self.leases().insert(deployment.clone(), Held { epoch, holder, _lock: lock });
        Ok(Lease { deployment: deployment.clone(), epoch })
    }

    async fn release(&self, lease: &Lease) {
        let mut leases = self.leases();
        if leases.get(&lease.deployment).is_some_and(|held| held.epoch == lease.epoch) {
            leases.remove(&lease.deployment);
        }
    }

    async fn holder(&self, deployment: &DeploymentName) -> StoreResult<Option<Holder>> {
        if let Some(held) = self.leases().get(deployment) {
            return Ok(Some(held.holder.clone()));
        }
        let (home, name) = (self.home.clone(), deployment.clone());
        blocking(move || Gate::enter(&home)?.holder(&name)).await
    }

    async fn commit(&self, lease: &Lease, batch: Batch) -> StoreResult<()> {
        let lease = lease.clone();
        self.database().await?.write(move |tables| tables.commit(&lease, &batch)).await
    }

    async fn journal(&self, deployment: &DeploymentName) -> StoreResult<Vec<Vec<u8>>> {
        let name = deployment.clone();
        self.database().await?.read(move |tables| tables.journal(name.as_str())).await
    }

    async fn events(
        &self,
        deployment: &DeploymentName,
        after: u64,
        limit: usize,
    ) -> StoreResult<Vec<String>> {
        let name = deployment.clone();
        self.database().await?.read(move |tables| tables.events(name.as_str(), after, limit)).await
    }

    async fn drop_events(&self, deployment: &DeploymentName, before: u64) -> StoreResult<u64> {
        let name = deployment.clone();
        self.database().await?.write(move |tables| tables.drop_events(name.as_str(), before)).await
    }

    async fn summary(&self, deployment: &DeploymentName) -> StoreResult<Option<String>> {
        let name = deployment.clone();
        self.database().await?.read(move |tables| tables.summary(name.as_str())).await
    }

    async fn summaries(&self, after: &str, limit: usize) -> StoreResult<Vec<String>> {
        let after = after.to_owned();
        self.database().await?.read(move |tables| tables.summaries(&after, limit)).await
    }

    async fn keep_blobs(&self, owner: &str, blobs: Vec<(Digest, Bytes)>) -> StoreResult<()> {
        let owner = owner.to_owned();
        self.database().await?.write(move |tables| tables.keep_blobs(&owner, &blobs)).await
    }

    async fn drop_blobs(&self, owner: &str) -> StoreResult<()> {
        let owner = owner.to_owned();
        self.database().await?.write(move |tables| tables.drop_blobs(&owner)).await
    }

    async fn blob(&self, digest: &Digest) -> StoreResult<Option<Bytes>> {
        let digest = digest.clone();
        self.database().await?.read(move |tables| tables.blob(&digest)).await
    }

    async fn put(&self, collection: &str, record: Record) -> StoreResult<()> {
        let collection = collection.to_owned();
        self.database().await?.write(move |tables| tables.put(&collection, &record)).await
    }

    async fn put_new(&self, collection: &str, record: Record) -> StoreResult<Option<Vec<u8>>> {
        let collection = collection.to_owned();
        self.database().await?.write(move |tables| tables.put_new(&collection, &record)).await
    }

    async fn get(&self, collection: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        let (collection, key) = (collection.to_owned(), key.to_owned());
        self.database().await?.read(move |tables| tables.get(&collection, &key)).await
    }

    async fn delete(&self, collection: &str, key: &str) -> StoreResult<()> {
        let (collection, key) = (collection.to_owned(), key.to_owned());
        self.database().await?.write(move |tables| tables.delete(&collection, &key)).await
    }

    async fn scan(
        &self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<Record>> {
        let [collection, prefix, after] = [collection, prefix, after].map(str::to_owned);
        let database = self.database().await?;
        database.read(move |tables| tables.scan(&collection, &prefix, &after, limit)).await
    }
}
