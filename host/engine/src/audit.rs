//! The record of what plugins did with their capabilities.

use std::collections::BTreeMap;
use std::sync::Mutex;

use mortise_model::locked;
use mortise_model::store::{Record, StoreResult};
use mortise_service::{PluginCall, Time};

use crate::{Engine, to_json};

const COLLECTION: &str = "plugin-calls";

/// Calls that have yet to be stored. They are written in bunches, so that a call costs no fsync.
#[derive(Default)]
pub struct Audit(Mutex<BTreeMap<String, Vec<PluginCall>>>);

impl Audit {
    pub fn note(&self, call: PluginCall) {
        locked(&self.0).entry(call.plugin.clone()).or_default().push(call);
    }

    pub async fn flush(&self, engine: &Engine) {
        let waiting = std::mem::take(&mut *locked(&self.0));
        for (plugin, calls) in waiting {
            // Keys count down, so that a scan meets the newest first.
            let age = i64::MAX - Time::now().0.as_microsecond();
            let key = format!("{plugin}/{age:020}-{}", engine.fresh_id());
            let record = Record { key, value: to_json(&calls).into_bytes() };
            if let Err(error) = engine.store.put(COLLECTION, record).await {
                tracing::warn!(%plugin, %error, calls = calls.len(), "could not audit a plugin");
            }
        }
    }
}

pub async fn latest(engine: &Engine, plugin: &str, limit: usize) -> StoreResult<Vec<PluginCall>> {
    let (prefix, mut after, mut calls) = (format!("{plugin}/"), String::new(), Vec::new());
    while calls.len() < limit {
        let page = engine.store.scan(COLLECTION, &prefix, &after, 32).await?;
        let Some(last) = page.last() else { break };
        after.clone_from(&last.key);
        for record in &page {
            let bunch: Vec<PluginCall> = crate::saved::decode(&record.value)?;
            calls.extend(bunch.into_iter().rev());
        }
    }
    calls.truncate(limit);
    Ok(calls)
}

/// Deletes each bunch whose last call was before then, and says how many calls those had.
pub async fn prune(engine: &Engine, before: Time) -> StoreResult<u64> {
    let (mut after, mut deleted) = (String::new(), 0);
    loop {
        let page = engine.store.scan(COLLECTION, "", &after, 256).await?;
        let Some(last) = page.last() else { return Ok(deleted) };
        after.clone_from(&last.key);
        let mut deletes = Vec::new();
        for record in &page {
            let bunch: Vec<PluginCall> = crate::saved::decode(&record.value)?;
            if bunch.iter().all(|call| call.at < before) {
                deleted += bunch.len() as u64;
                deletes.push(engine.store.delete(COLLECTION, &record.key));
            }
        }
        futures::future::try_join_all(deletes).await?;
    }
}
