//! How the processes on one store share its work, and hear of each other's writes.

use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;

use crate::DeploymentName;
use crate::store::{Holder, Lease, StoreResult};

/// Whether this process still has a lease or a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nobody else can have it for some moments yet.
    Sure,
    /// The store has not been heard from for so long that another process may have it.
    Doubtful,
    Lost,
}

/// The sole right to a name, until it is dropped or its process dies. Unlike a lease it fences no
/// write, so it only keeps processes from doing the same work.
pub trait Hold: Send + Sync {
    fn standing(&self) -> Standing;
}

#[derive(Clone, Copy, Debug)]
pub enum Topic<'a> {
    /// Its events.
    Deployment(&'a DeploymentName),
    /// The records of a collection whose keys are this, or have it before their first `/`.
    Records(&'a str, &'a str),
    /// There may be something to claim.
    Work,
}

/// It may come for nothing, and it always comes in the end.
pub type News = Pin<Box<dyn Future<Output = ()> + Send>>;

#[async_trait]
pub trait Peers: Send + Sync {
    /// It does no I/O, so it can be asked at the last moment before acting on the world.
    fn standing(&self, lease: &Lease) -> Standing;

    /// Takes the leases of up to `limit` unfinished deployments that nobody holds.
    async fn claim_unfinished(
        &self,
        holder: Holder,
        except: &[DeploymentName],
        limit: usize,
    ) -> StoreResult<Vec<Lease>>;

    /// Takes on up to `limit` deployments that are to be watched, and that nobody watches.
    async fn claim_watched(
        &self,
        limit: usize,
    ) -> StoreResult<Vec<(DeploymentName, Arc<dyn Hold>)>>;

    /// None while a live process has it, this one included.
    async fn hold(&self, name: &str) -> StoreResult<Option<Arc<dyn Hold>>>;

    /// Comes soon after the next write under the topic. Ask before reading, and wait after.
    fn news(&self, topic: Topic<'_>) -> News;

    /// Gives up all that this process holds, so that the others need not wait to find it dead.
    async fn leave(&self);
}
