//! A store in memory, whose writes take time and can be cut off on either side.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::peers::{Hold, News, Peers, Standing, Topic};
use mortise_model::store::{Batch, Holder, Lease, Record, Store, StoreError, StoreResult};
use mortise_model::{DeploymentName, Digest};
use mortise_service::DeploymentStatus;
use mortise_service::Summary;
use std::sync::Arc;

use super::{Link, Mishap, World};

/// It holds one deployment.
#[derive(Clone, Default)]
pub struct Disk {
    /// Breaks the contract: a commit with an intent is acknowledged, and lands with the next one.
    pub delays_intents: bool,
    pub events: Vec<String>,
    delayed: Option<Batch>,
    full: bool,
    holder: Option<Holder>,
    epoch: u64,
    journal: Vec<Vec<u8>>,
    summary: Option<String>,
    blobs: BTreeMap<Digest, (Bytes, BTreeSet<String>)>,
    records: BTreeMap<(String, String), Vec<u8>>,
}

impl Disk {
    pub fn is_leased(&self) -> bool {
        self.holder.is_some()
    }

    pub fn summary(&self) -> Option<Summary> {
        self.summary.as_ref().map(|text| serde_json::from_str(text).unwrap())
    }

    pub(super) fn restart(&mut self) {
        (self.holder, self.delayed, self.full) = (None, None, false);
    }
}

impl World {
    fn land(&mut self, batch: Batch) {
        if batch.compact {
            self.disk.journal.clear();
        }
        self.disk.journal.extend(batch.entries);
        for (number, event) in batch.events {
            self.saw_event(number, &event);
            self.disk.events.push(event);
        }
        if let Some(summary) = batch.summary {
            self.saw_public("a summary", &summary);
            self.disk.summary = Some(summary);
        }
    }
}

fn has_intent(batch: &Batch) -> bool {
    batch.entries.iter().any(|entry| entry.starts_with(br#"{"step_began""#))
}

impl Link {
    async fn write<T>(&self, write: impl FnOnce(&mut World) -> StoreResult<T>) -> StoreResult<T> {
        self.delay(1..8).await;
        self.act(|world| {
            let mishap = world.strike(true);
            match mishap {
                Some(Mishap::CrashBeforeWrite(_)) => world.crash(),
                Some(Mishap::DiskFull(_)) => world.disk.full = true,
                Some(Mishap::LeaseLost(_)) => world.disk.epoch += 1,
                _ => {}
            }
            if world.disk.full || world.dead {
                return Err(StoreError::Full);
            }
            let written = write(world);
            if matches!(mishap, Some(Mishap::CrashAfterWrite(_))) {
                world.crash();
            }
            written
        })
        .await
    }

    async fn look<T>(&self, look: impl FnOnce(&Disk) -> T) -> StoreResult<T> {
        Ok(self.act(|world| look(&world.disk)).await)
    }
}

#[async_trait]
impl Peers for Link {
    fn standing(&self, _: &Lease) -> Standing {
        Standing::Sure
    }

    async fn claim_unfinished(
        &self,
        holder: Holder,
        except: &[DeploymentName],
        _: usize,
    ) -> StoreResult<Vec<Lease>> {
        let is_unfinished = |it: &Summary| {
            matches!(it.status, DeploymentStatus::Running | DeploymentStatus::Interrupted)
        };
        let left = self.look(|disk| disk.summary().filter(is_unfinished)).await?;
        let Some(name) = left.map(|it| it.name).filter(|it| !except.contains(it)) else {
            return Ok(Vec::new());
        };
        Ok(Vec::from_iter(self.acquire(&name, holder).await.ok()))
    }

    async fn claim_watched(&self, _: usize) -> StoreResult<Vec<(DeploymentName, Arc<dyn Hold>)>> {
        unimplemented!("the simulation has no watcher")
    }

    async fn hold(&self, _: &str) -> StoreResult<Option<Arc<dyn Hold>>> {
        unimplemented!("the engine takes no hold")
    }

    fn news(&self, _: Topic<'_>) -> News {
        Box::pin(tokio::time::sleep(std::time::Duration::from_millis(100)))
    }

    async fn leave(&self) {}
}

#[async_trait]
impl Store for Link {
    async fn acquire(&self, deployment: &DeploymentName, holder: Holder) -> StoreResult<Lease> {
        self.act(|World { disk, .. }| {
            if let Some(holder) = &disk.holder {
                return Err(StoreError::Held(holder.clone()));
            }
            (disk.holder, disk.epoch) = (Some(holder), disk.epoch + 1);
            Ok(Lease { deployment: deployment.clone(), epoch: disk.epoch })
        })
        .await
    }

    async fn release(&self, _: &Lease) {
        self.act(|world| world.disk.holder = None).await;
    }

    async fn holder(&self, _: &DeploymentName) -> StoreResult<Option<Holder>> {
        self.look(|disk| disk.holder.clone()).await
    }

    async fn commit(&self, lease: &Lease, batch: Batch) -> StoreResult<()> {
        self.write(|world| {
            if lease.epoch != world.disk.epoch {
                return Err(StoreError::Fenced);
            }
            if let Some(earlier) = world.disk.delayed.take() {
                world.land(earlier);
            }
            match world.disk.delays_intents && has_intent(&batch) {
                true => world.disk.delayed = Some(batch),
                false => world.land(batch),
            }
            Ok(())
        })
        .await
    }

    async fn journal(&self, _: &DeploymentName) -> StoreResult<Vec<Vec<u8>>> {
        self.look(|disk| disk.journal.clone()).await
    }

    async fn events(
        &self,
        _: &DeploymentName,
        after: u64,
        most: usize,
    ) -> StoreResult<Vec<String>> {
        self.look(|disk| disk.events.iter().skip(after as usize).take(most).cloned().collect())
            .await
    }

    async fn drop_events(&self, _: &DeploymentName, _: u64) -> StoreResult<u64> {
        unimplemented!("the simulation prunes nothing")
    }

    async fn summary(&self, _: &DeploymentName) -> StoreResult<Option<String>> {
        self.look(|disk| disk.summary.clone()).await
    }

    async fn summaries(&self, after: &str, limit: usize) -> StoreResult<Vec<String>> {
        self.look(|disk| {
            let listed = disk.summary().is_some_and(|it| it.name.as_str() > after);
            disk.summary.iter().filter(|_| listed).take(limit).cloned().collect()
        })
        .await
    }

    async fn keep_blobs(&self, owner: &str, blobs: Vec<(Digest, Bytes)>) -> StoreResult<()> {
        self.write(|World { disk, .. }| {
            for (digest, content) in blobs {
                disk.blobs
                    .entry(digest)
                    .or_insert((content, BTreeSet::new()))
                    .1
                    .insert(owner.into());
            }
            Ok(())
        })
        .await
    }

    async fn drop_blobs(&self, owner: &str) -> StoreResult<()> {
        self.write(|World { disk, .. }| {
            disk.blobs.retain(|_, (_, owners)| !owners.remove(owner) || !owners.is_empty());
            Ok(())
        })
        .await
    }

    async fn blob(&self, digest: &Digest) -> StoreResult<Option<Bytes>> {
        self.look(|disk| disk.blobs.get(digest).map(|(content, _)| content.clone())).await
    }

    async fn put(&self, collection: &str, record: Record) -> StoreResult<()> {
        let key = (collection.to_owned(), record.key);
        self.write(|world| Ok(world.disk.records.insert(key, record.value))).await.map(drop)
    }

    async fn put_new(&self, collection: &str, record: Record) -> StoreResult<Option<Vec<u8>>> {
        let key = (collection.to_owned(), record.key);
        self.write(|World { disk, .. }| {
            let there = disk.records.get(&key).cloned();
            disk.records.entry(key).or_insert(record.value);
            Ok(there)
        })
        .await
    }

    async fn get(&self, collection: &str, key: &str) -> StoreResult<Option<Vec<u8>>> {
        self.look(|disk| disk.records.get(&(collection.into(), key.into())).cloned()).await
    }

    async fn delete(&self, collection: &str, key: &str) -> StoreResult<()> {
        let key = (collection.to_owned(), key.to_owned());
        self.write(|world| Ok(world.disk.records.remove(&key))).await.map(drop)
    }

    async fn scan(
        &self,
        collection: &str,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<Record>> {
        self.look(|disk| {
            let found = disk.records.iter().filter(|((within, key), _)| {
                within == collection && key.starts_with(prefix) && key.as_str() > after
            });
            let found = found.map(|((_, key), it)| Record { key: key.clone(), value: it.clone() });
            found.take(limit).collect()
        })
        .await
    }
}
