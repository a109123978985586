//! Sharing work among servers.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::join_all;
use mortise_model::DeploymentName;
use mortise_model::peers::{Hold, News, Peers, Standing, Topic};
use mortise_model::store::{Holder, Lease, StoreResult};

use super::holds::{RUN, WATCH};
use super::{PostgresStore, encode};

#[async_trait]
impl Peers for PostgresStore {
    fn standing(&self, lease: &Lease) -> Standing {
        let held = self.open.get().and_then(|open| open.held(lease));
        held.map_or(Standing::Lost, |held| held.taken.standing())
    }

    async fn claim_unfinished(
        &self,
        holder: Holder,
        except: &[DeploymentName],
        limit: usize,
    ) -> StoreResult<Vec<Lease>> {
        let except = except.to_vec();
        let claim = self.taking(|open| async move {
            let except: Vec<_> = except.iter().map(DeploymentName::as_str).collect();
            open.claim(("unfinished", RUN), &encode(&holder), &except, limit).await
        });
        let (claimed, open) = (claim.await?, self.open().await?);
        // One that fails is free again, for the next claim.
        let leases = claimed.into_iter().map(|(name, taken)| open.lease(name, taken));
        Ok(join_all(leases).await.into_iter().flatten().collect())
    }

    async fn claim_watched(
        &self,
        limit: usize,
    ) -> StoreResult<Vec<(DeploymentName, Arc<dyn Hold>)>> {
        let claim =
            self.taking(|open| async move { open.claim(("watched", WATCH), "", &[], limit).await });
        Ok(claim.await?.into_iter().map(|(name, taken)| (name, Arc::new(taken) as _)).collect())
    }

    async fn hold(&self, name: &str) -> StoreResult<Option<Arc<dyn Hold>>> {
        let name = name.escape_default().to_string();
        let taken = self.taking(|open| async move { open.take(&name, "").await }).await?;
        Ok(taken.ok().map(|taken| Arc::new(taken) as _))
    }

    /// Before the store is open, nothing can have been read that news would outdate.
    fn news(&self, topic: Topic<'_>) -> News {
        match self.open.get() {
            Some(open) => open.presence.news(topic),
            None => Box::pin(tokio::time::sleep(std::time::Duration::from_millis(100))),
        }
    }

    async fn leave(&self) {
        if let Some(open) = self.open.get() {
            open.presence.leave().await;
        }
    }
}
