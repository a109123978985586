//! Callbacks from machines. `wit/plugin.wit` describes what a plugin sees.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::target::Target;
use crate::{Failure, Json, ObjectId};

/// Where signals arrive and are kept.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Fails if the target's machines would have no address to call. It changes nothing.
    fn check(&self, target: &Target) -> Result<(), Failure>;

    /// Once it returns, what the target's machines send is received.
    async fn listen(&self, target: &Target) -> Result<(), Failure>;

    /// What the calls about one object may use. It does no I/O.
    fn signals(&self, deployment: &str, owner: &ObjectId, target: &Arc<Target>)
    -> Arc<dyn Signals>;

    /// Ends the URLs of a deleted object, and drops what was sent to them and what it published.
    async fn forget(&self, deployment: &str, owner: &ObjectId) -> Result<(), Failure>;
}

#[async_trait]
pub trait Signals: Send + Sync {
    async fn issue(&self, lifetime: Duration) -> Result<String, Failure>;

    /// Once it returns the document is on disk, in place of the object's last one.
    async fn publish(&self, document: Json) -> Result<(), Failure>;

    /// Oldest first. It refuses a URL of another deployment.
    async fn received(&self, url: &str) -> Result<Vec<Json>, Failure>;

    /// Returns as soon as the URL has more signals than the last `received` of this value gave.
    /// It fails once none can come, because the URL has expired or ended.
    async fn next(&self, url: &str) -> Result<(), Failure>;
}
