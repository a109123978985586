//! What a server does between runs: look at each deployment, and act as its policies say.
//!
//! Each deployment has one watcher among the servers of a store. A watcher changes nothing by
//! itself. It hands a ruling to `launch`, which takes the lease and drops the ruling if the
//! deployment has moved on, so two watchers at once could do no harm.

mod history;
mod look;
mod observer;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mortise_model::peers::{Hold, Standing, Topic};
use mortise_model::{DeploymentName, ObjectId};
use mortise_service::{Caller, ErrorKind, Result, Time, Verdict};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use self::history::Log;
pub use self::history::{forget, latest, latest_of_all, series};
use self::look::Look;
pub use self::look::{CHECK_TIME, Fate, Finding, Findings};
pub use self::observer::Observer;
use crate::context::Context;
use crate::policy::{Case, Duty, Ruling, Streaks, judge_drift, judge_health, judge_load};
use crate::record::Record;
use crate::{Engine, drift, launch};

const CLAIMED_AT_ONCE: usize = 32;
/// So that a busy store's news does not keep every server asking for work.
const BETWEEN_CLAIMS: Duration = Duration::from_millis(250);
/// How soon a watcher notices that a run has ended.
const DURING_A_RUN: Duration = Duration::from_millis(500);

/// Takes on the deployments that nobody watches. Dropping the future gives them all up.
pub async fn supervise(engine: &Engine, usual_round: Duration) {
    let mut watchers = JoinSet::new();
    loop {
        let news = engine.store.news(Topic::Work);
        let claimed = engine.store.claim_watched(CLAIMED_AT_ONCE).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot look for deployments to watch");
            Vec::new()
        });
        let may_be_more = claimed.len() == CLAIMED_AT_ONCE;
        for (name, hold) in claimed {
            watchers.spawn(Watcher::new(engine, name, hold, usual_round).run());
        }
        sleep(BETWEEN_CLAIMS).await;
        if !may_be_more {
            news.await;
        }
        while watchers.try_join_next().is_some() {}
    }
}

struct Watcher {
    engine: Engine,
    name: DeploymentName,
    hold: Arc<dyn Hold>,
    usual_round: Duration,
    /// It changes with every commit, so the journal is read only when there is news in it.
    summary: Option<String>,
    record: Record,
    /// It lasts from one run to the next.
    spell: Option<Spell>,
    log: Option<Log>,
}

struct Spell {
    after_run: Option<u32>,
    cx: Arc<Context>,
    findings: Findings,
    unmeasured: Mutex<BTreeSet<ObjectId>>,
    /// For each policy, when it last looked and what it has counted.
    counts: HashMap<String, (Time, Streaks)>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.engine.observer.forget(&self.name);
    }
}

impl Watcher {
    fn new(
        engine: &Engine,
        name: DeploymentName,
        hold: Arc<dyn Hold>,
        usual_round: Duration,
    ) -> Self {
        let (summary, record, spell, log) = Default::default();
        Self { engine: engine.clone(), name, hold, usual_round, summary, record, spell, log }
    }

    async fn run(mut self) {
        while self.hold.standing() != Standing::Lost {
            let began = Instant::now();
            let pause = match self.round().await {
                Ok(Some(pause)) => pause,
                Ok(None) => return,
                Err(error) => {
                    tracing::warn!(deployment = %self.name, %error, "cannot watch it");
                    self.usual_round
                }
            };
            sleep_until(began + pause).await;
        }
    }

    /// Gives the time until the next, or none if there is nothing more to watch.
    async fn round(&mut self) -> Result<Option<Duration>> {
        let (engine, name) = (self.engine.clone(), self.name.clone());
        let summary = engine.store.summary(&name).await?;
        if summary.as_deref().is_some_and(crate::views::is_unfinished) {
            return Ok(Some(DURING_A_RUN));
        }
        if summary != self.summary {
            (self.record, self.summary) = (engine.record(&name).await?, summary);
        }
        if !self.record.watched {
            return forget(&engine, &name).await.map(|()| None);
        }
        if self.record.open_run().is_some() {
            return Ok(Some(DURING_A_RUN));
        }
        let record = &self.record;
        let round =
            record.policies.values().map(|it| it.every).fold(self.usual_round, Duration::min);
        let after_run = record.runs.last().map(|run| run.number);
        let spell = self.spell.take().filter(|spell| spell.after_run == after_run);
        let spell = self.spell.insert(spell.unwrap_or_else(|| {
            let caller =
                Caller { name: "watcher".to_owned(), targets: record.progress.targets.clone() };
            let cx = Context::new(&engine, &caller, name.as_str(), record, false);
            let (findings, unmeasured, counts) = Default::default();
            Spell { after_run, cx, findings, unmeasured, counts }
        }));
        let Spell { cx, findings: earlier, unmeasured, .. } = &*spell;
        spell.findings = Look { cx, record, earlier, unmeasured }.at_all().await;
        spell.cx.audit.flush(&engine).await;
        engine.observer.note(&name, record, &spell.findings);

        let log = match &mut self.log {
            Some(log) => log,
            empty => empty.insert(Log::open(&engine, &name).await?),
        };
        let mut ruling = None;
        for (name, policy) in &record.policies {
            let case = Case { name, policy, record, now: Time::now() };
            ruling = spell.judge(&case, &self.name, round, log).await;
            ruling = ruling.filter(|it| case.memory().after(it, policy, case.now).is_some());
            if ruling.is_some() {
                break;
            }
        }
        log.write(&engine, &name, record, &spell.findings, round).await?;
        let Some(ruling) = ruling else { return Ok(Some(round)) };
        match launch::enact(&engine, &name, record, ruling).await {
            Ok(Some(_run)) => Ok(Some(DURING_A_RUN)),
            Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
            _ => Ok(Some(round)),
        }
    }
}

impl Spell {
    /// None if it is not the policy's turn, or too soon to say.
    async fn judge(
        &mut self,
        case: &Case<'_>,
        deployment: &DeploymentName,
        round: Duration,
        log: &mut Log,
    ) -> Option<Ruling> {
        let (engine, name) = (&self.cx.engine, case.name.to_owned());
        let is_drift = matches!(case.policy.duty, Duty::Drift { .. });
        let last = match is_drift {
            true => *log.drift_checked.entry(name.clone()).or_insert(case.now),
            false => self.counts.get(&name).map_or(Time(Default::default()), |it| it.0),
        };
        if last.0 + case.policy.every > case.now.0 + round / 2 {
            return None;
        }
        let (looked, streaks) =
            self.counts.entry(name.clone()).or_insert((case.now, Streaks::default()));
        *looked = case.now;
        match &case.policy.duty {
            Duty::Heal(names) => {
                let suspicion =
                    |machine: &_, it: &_| engine.observer.suspicion(deployment, machine, it);
                judge_health(case, names, &self.findings, &suspicion, streaks)
            }
            Duty::Scale(scaling) => judge_load(case, scaling, &self.findings, streaks),
            Duty::Drift { repair } => {
                log.drift_checked.insert(name, case.now);
                match drift::drift(engine, &self.cx.caller, deployment, case.record.clone()).await {
                    Ok(drift) => judge_drift(case, *repair, &drift, streaks),
                    Err(error) => Some(case.ruling(
                        Verdict::Hold,
                        "it cannot read what exists",
                        crate::policy::causes(&error),
                    )),
                }
            }
        }
    }
}
