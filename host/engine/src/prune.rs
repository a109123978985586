//! Deleting what only tells of the past.

use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_service::{Pruned, Result, Service, Time};

use crate::{Engine, audit};

/// A run keeps all of its events or none, and those of the last change stay for `explain`.
pub async fn prune(engine: &Engine, before: Time) -> Result<Pruned> {
    let mut pruned = Pruned { events: 0, plugin_calls: audit::prune(engine, before).await? };
    let mut after = String::new();
    loop {
        let page = engine.list(&after, 500).await?;
        let Some(last) = page.last() else { return Ok(pruned) };
        after = last.name.to_string();
        for summary in page {
            let record = engine.record(&summary.name).await?;
            let last_change = record.last_change().map_or(0, |run| run.first_event);
            let first_kept =
                first_of_a_run_since(engine, &summary.name, before).await?.min(last_change);
            pruned.events += engine.store.drop_events(&summary.name, first_kept).await?;
        }
    }
}

/// The number of the first event of the first run that has one at or after `since`.
async fn first_of_a_run_since(engine: &Engine, name: &DeploymentName, since: Time) -> Result<u64> {
    let (mut after, mut run, mut first) = (0, 0, 0);
    loop {
        let page = engine.events(name, after, 1000, Duration::ZERO).await?;
        if page.is_empty() {
            return Ok(first);
        }
        for event in page {
            if event.run != run {
                (run, first) = (event.run, event.number);
            }
            if event.at >= since {
                return Ok(first);
            }
            after = event.number;
        }
    }
}
