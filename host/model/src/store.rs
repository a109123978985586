//! What must outlive the process.
//!
//! A store knows nothing of what it keeps. When a method that writes has returned, the write
//! survives `kill -9` and a power cut; if it fails or is cut off, all of it happened or none.
//! Journal entries, records and blobs are encrypted at rest. Events and summaries are not, so
//! they must hold no secret.

use async_trait::async_trait;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::peers::Peers;
use crate::{DeploymentName, Digest};

/// Who is running a deployment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    /// A user or a token's name.
    pub who: String,
    pub host: String,
    pub process: u32,
    /// RFC 3339.
    pub since: String,
}

/// The sole right to write one deployment. It ends on release, or when its process dies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub deployment: DeploymentName,
    /// Greater than that of every earlier lease on the deployment.
    pub epoch: u64,
}

/// What one commit writes to a deployment.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Whether `entries` take the place of the whole journal.
    pub compact: bool,
    pub entries: Vec<Vec<u8>>,
    /// JSON texts with their numbers, which rise by one from 1.
    pub events: Vec<(u64, String)>,
    /// JSON text that replaces the deployment's line in listings.
    pub summary: Option<String>,
    /// With a summary: a run has begun, and is for some process to finish.
    pub unfinished: bool,
    /// With a summary: it has something for a server to watch.
    pub watched: bool,
}

/// A value in a collection of small records, such as tokens or host keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: String,
    pub value: Vec<u8>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} has been running it since {} (process {} on {})", .0.who, .0.since, .0.process, .0.host)]
    Held(Holder),
    #[error("another run has taken over this deployment")]
    Fenced,
    #[error("the disk that holds the store is full")]
    Full,
    /// Says the cause and the fix.
    #[error("{0}")]
    Other(String),
}

pub type StoreResult<T> = Result<T, StoreError>;

#[async_trait]
pub trait Store: Peers {
    /// Fails at once with `Held` while a live process has the lease.
    async fn acquire(&self, deployment: &DeploymentName, holder: Holder) -> StoreResult<Lease>;
    /// Frees the lease even when nothing can be written.
    async fn release(&self, lease: &Lease);
    /// Whoever holds the lease and is still alive.
    async fn holder(&self, deployment: &DeploymentName) -> StoreResult<Option<Holder>>;

    /// Fails with `Fenced`, writing nothing, if a later lease was ever given.
    async fn commit(&self, lease: &Lease, batch: Batch) -> StoreResult<()>;
    /// Every entry since the last compaction, as of one moment. Empty for an unknown name.
    async fn journal(&self, deployment: &DeploymentName) -> StoreResult<Vec<Vec<u8>>>;
    /// Up to `limit` events whose numbers are above `after`, in order.
    async fn events(
        &self,
        deployment: &DeploymentName,
        after: u64,
        limit: usize,
    ) -> StoreResult<Vec<String>>;
    /// Deletes the events whose numbers are below `before`, and says how many those were.
    async fn drop_events(&self, deployment: &DeploymentName, before: u64) -> StoreResult<u64>;
    /// None until a commit has written one.
    async fn summary(&self, deployment: &DeploymentName) -> StoreResult<Option<String>>;
    /// Up to `limit` summaries of the deployments whose names sort after `after`, in order.
    async fn summaries(&self, after: &str, limit: usize) -> StoreResult<Vec<String>>;

    /// Keeps each blob until every owner has dropped it. Content already there is not rewritten.
    async fn keep_blobs(&self, owner: &str, blobs: Vec<(Digest, Bytes)>) -> StoreResult<()>;
    async fn drop_blobs(&self, owner: &str) -> StoreResult<()>;
    async fn blob(&self, digest: &Digest) -> StoreResult<Option<Bytes>>;

    async fn put(&self, collection: &str, record: Record) -> StoreResult<()>;
    /// Writes the record only if its key is free, and otherwise gives the value that is there.
    async fn put_new(&self, collection: &str, record: Record) -> StoreResult<Option<Vec<u8>>>;
    async fn get(&self, collection: &str, key: &str) -> StoreResult<Option<Vec<u8>>>;
    async fn delete(&self, collection: &str, key: &str) -> StoreResult<()>;
    /// Up to `limit` records whose keys start with `prefix` and sort after `after`, in order.
    async fn scan(
        &self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<Record>>;
}
