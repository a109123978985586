//! Resuming the runs whose processes died, drained or lost the store.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use futures::future::join_all;
use mortise_model::{DeploymentName, locked};
use mortise_service::Result;
use tokio::time::Instant;

use crate::{Engine, launch};

/// Few, so that the servers that are left share what a dead one had.
const CLAIMED_AT_ONCE: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

/// When each deployment was last tried, and how long to leave it. One that cannot be resumed, or
/// that stops again at once, must not be tried without end.
#[derive(Default)]
pub struct Attempts(Mutex<HashMap<DeploymentName, (Instant, Duration)>>);

impl Attempts {
    fn resting(&self) -> Vec<DeploymentName> {
        let mut all = locked(&self.0);
        all.retain(|_, (at, pause)| at.elapsed() < *pause * 2 + FIRST_PAUSE * 10);
        all.iter()
            .filter(|(_, (at, pause))| at.elapsed() < *pause)
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn note(&self, name: &DeploymentName) {
        let mut all = locked(&self.0);
        let pause = all.get(name).map_or(FIRST_PAUSE, |(_, pause)| LONGEST_PAUSE.min(*pause * 2));
        all.insert(name.clone(), (Instant::now(), pause));
    }
}

/// Returns once each that it claimed has begun again, or failed to.
pub async fn recover(engine: &Engine) -> Result<Vec<DeploymentName>> {
    let (mut except, mut resuming) = (engine.attempts.resting(), Vec::new());
    while !engine.draining.is_cancelled() {
        let holder = launch::holder("a server");
        let leases = engine.store.claim_unfinished(holder, &except, CLAIMED_AT_ONCE).await?;
        if leases.is_empty() {
            break;
        }
        for lease in leases {
            let name = lease.deployment.clone();
            engine.attempts.note(&name);
            except.push(name.clone());
            let started = launch::resume(engine, lease);
            resuming.push(async move {
                let started = started.await.inspect_err(|error| {
                    let cause = error.diagnostics.first().map(|found| found.message.as_str());
                    tracing::warn!(deployment = %name, %error, cause, "could not resume");
                });
                started.ok()?.map(|_| name)
            });
        }
    }
    Ok(join_all(resuming).await.into_iter().flatten().collect())
}
