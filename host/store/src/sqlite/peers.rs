//! Sharing work among the processes of one machine. A file lock is never in doubt, and SQLite
//! tells nobody of a write, so news is only a reminder to look.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use mortise_model::peers::{Hold, News, Peers, Standing, Topic};
use mortise_model::store::{Holder, Lease, Store, StoreError, StoreResult};
use mortise_model::{DeploymentName, locked};

use super::locks::Gate;
use super::{SqliteStore, blocking};

const LOOK_FOR_WRITES: Duration = Duration::from_millis(100);
const LOOK_FOR_WORK: Duration = Duration::from_secs(1);

impl SqliteStore {
    async fn flagged(&self, flag: &'static str) -> StoreResult<Vec<DeploymentName>> {
        let names = self.database().await?.read(move |tables| tables.flagged(flag)).await?;
        Ok(names.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }
}

#[async_trait]
impl Peers for SqliteStore {
    fn standing(&self, lease: &Lease) -> Standing {
        match self.leases().get(&lease.deployment) {
            Some(held) if held.epoch == lease.epoch => Standing::Sure,
            _ => Standing::Lost,
        }
    }

    async fn claim_unfinished(
        &self,
        holder: Holder,
        except: &[DeploymentName],
        limit: usize,
    ) -> StoreResult<Vec<Lease>> {
        let mut names = self.flagged("unfinished").await?;
        names.retain(|name| !except.contains(name) && !self.leases().contains_key(name));
        let mut leases = Vec::new();
        for name in names {
            match self.acquire(&name, holder.clone()).await {
                Ok(lease) => leases.push(lease),
                Err(StoreError::Held(_)) => {}
                Err(error) if leases.is_empty() => return Err(error),
                Err(_) => break,
            }
            if leases.len() == limit {
                break;
            }
        }
        Ok(leases)
    }

    async fn claim_watched(
        &self,
        limit: usize,
    ) -> StoreResult<Vec<(DeploymentName, Arc<dyn Hold>)>> {
        let watching = || locked(&self.watching);
        let mut names = self.flagged("watched").await?;
        watching().retain(|_, hold| hold.strong_count() > 0);
        names.retain(|name| !watching().contains_key(name));
        let mut claimed = Vec::new();
        for name in names {
            let Some(hold) = self.hold(&format!("watch/{name}")).await? else { continue };
            watching().insert(name.clone(), Arc::downgrade(&hold));
            claimed.push((name, hold));
            if claimed.len() == limit {
                break;
            }
        }
        Ok(claimed)
    }

    async fn hold(&self, name: &str) -> StoreResult<Option<Arc<dyn Hold>>> {
        let (home, name) = (self.home.clone(), name.to_owned());
        let held = blocking(move || Gate::enter(&home)?.hold(&name)).await?;
        Ok(held.map(|held| Arc::new(held) as _))
    }

    fn news(&self, topic: Topic<'_>) -> News {
        let pause = if matches!(topic, Topic::Work) { LOOK_FOR_WORK } else { LOOK_FOR_WRITES };
        Box::pin(tokio::time::sleep(pause))
    }

    async fn leave(&self) {
        self.leases().clear();
    }
}
