//! What the watchers saw, kept in the store so that any server and the CLI can show it.
//!
//! Each look takes the place of the oldest in a ring of records, so a round writes as little in
//! its thousandth hour as in its first.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::{try_join, try_join_all};
use mortise_model::plugin::Metrics;
use mortise_model::store::Record as Stored;
use mortise_model::{Address, DeploymentName};
use mortise_service::{Health, Point, Result, Series, Time};
use serde::{Deserialize, Serialize};

use super::Findings;
use crate::record::Record;
use crate::saved::decode;
use crate::{Engine, to_json};

const LATEST: &str = "health";
const RING: &str = "samples";
/// An hour, at the usual round.
const SLOTS: usize = 360;
/// Besides three rounds. A round takes this long where machines do not answer.
const SLACK: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Latest {
    health: Health,
    after_run: Option<u32>,
    round: Duration,
    log: Log,
}

/// What a watcher passes on to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Log {
    slot: usize,
    pub drift_checked: BTreeMap<String, Time>,
}

#[derive(Serialize, Deserialize)]
struct Sample {
    at: Time,
    values: BTreeMap<Address, Metrics>,
}

impl Log {
    pub async fn open(engine: &Engine, name: &DeploymentName) -> Result<Self> {
        Ok(load(engine, name).await?.map(|latest| latest.log).unwrap_or_default())
    }

    pub async fn write(
        &mut self,
        engine: &Engine,
        name: &DeploymentName,
        record: &Record,
        findings: &Findings,
        round: Duration,
    ) -> Result<()> {
        self.slot = (self.slot + 1) % SLOTS;
        self.drift_checked.retain(|policy, _| record.policies.contains_key(policy));
        let mut resources: Vec<_> = findings.values().map(|it| it.health.clone()).collect();
        resources.sort_by(|a, b| a.name.cmp(&b.name));
        let (at, after_run) = (Time::now(), record.runs.last().map(|run| run.number));
        let sample = Sample {
            at,
            values: resources.iter().map(|it| (it.name.clone(), it.metrics.clone())).collect(),
        };
        let health = Health { at, watcher: crate::host_name(), stale: false, resources };
        let latest = Latest { health, after_run, round, log: self.clone() };
        let put = |collection, key, json: String| {
            engine.store.put(collection, Stored { key, value: json.into_bytes() })
        };
        let slot = format!("{name}/{:03}", self.slot);
        try_join(
            put(LATEST, name.to_string(), to_json(&latest)),
            put(RING, slot, to_json(&sample)),
        )
        .await?;
        Ok(())
    }
}

impl Latest {
    fn seen_after(self, last_run: u32) -> Health {
        let is_old = self.health.at.0 + self.round * 3 + SLACK < Time::now().0;
        Health { stale: is_old || self.after_run != Some(last_run), ..self.health }
    }
}

async fn load(engine: &Engine, name: &DeploymentName) -> Result<Option<Latest>> {
    Ok(engine.store.get(LATEST, name.as_str()).await?.map(decode).transpose()?)
}

pub async fn latest(
    engine: &Engine,
    name: &DeploymentName,
    last_run: u32,
) -> Result<Option<Health>> {
    Ok(load(engine, name).await?.map(|latest| latest.seen_after(last_run)))
}

/// Of those whose last runs are given, by name.
pub async fn latest_of_all(
    engine: &Engine,
    last_runs: BTreeMap<&str, u32>,
) -> Result<BTreeMap<String, Health>> {
    let (mut all, mut after) = (BTreeMap::new(), String::new());
    loop {
        let page = engine.store.scan(LATEST, "", &after, 500).await?;
        let Some(last) = page.last() else { return Ok(all) };
        after.clone_from(&last.key);
        for Stored { key, value } in page {
            if let Some(last_run) = last_runs.get(key.as_str()) {
                all.insert(key, decode::<Latest>(value)?.seen_after(*last_run));
            }
        }
    }
}

async fn ring(engine: &Engine, name: &DeploymentName) -> Result<Vec<Stored>> {
    Ok(engine.store.scan(RING, &format!("{name}/"), "", SLOTS).await?)
}

pub async fn series(engine: &Engine, name: &DeploymentName) -> Result<Vec<Series>> {
    let samples = ring(engine, name).await?.into_iter().map(|it| decode::<Sample>(it.value));
    let mut samples = samples.collect::<Result<Vec<_>, _>>()?;
    samples.sort_by_key(|sample| sample.at);
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Sample { at, values } in samples {
        for (resource, metrics) in values {
            for (metric, value) in metrics {
                all.entry((resource.clone(), metric)).or_default().push(Point { at, value });
            }
        }
    }
    Ok(all
        .into_iter()
        .map(|((resource, metric), points)| Series { resource, metric, points })
        .collect())
}

/// It writes nothing for a deployment that was never watched.
pub async fn forget(engine: &Engine, name: &DeploymentName) -> Result<()> {
    if load(engine, name).await?.is_some() {
        let samples = ring(engine, name).await?;
        try_join_all(samples.iter().map(|it| engine.store.delete(RING, &it.key))).await?;
        engine.store.delete(LATEST, name.as_str()).await?;
    }
    Ok(())
}
