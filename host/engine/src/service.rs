//! The engine as a `Service`.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use indexmap::IndexMap;
use mortise_model::ids::PlanId;
use mortise_model::store::{Holder, StoreError};
use mortise_model::{DeploymentName, Json};
use mortise_service::{
    Caller, CheckReport, DeploymentStatus, Drift, Error, ErrorKind, Event, Explanation, Goal,
    History, Host, Order, Plan, PluginCall, Result, Run, RunStatus, Service, Started, Status,
    Submission, Summary, TargetDetails, TargetInfo, TargetTest, Work,
};
use tokio::time::{Instant, timeout_at};

use crate::context::Context;
use crate::goal::{material, not_found};
use crate::record::Record;
use crate::saved::decode;
use crate::{Engine, audit, check, drift, explain, launch, locked, plan, saved, target, views};

/// How often to look for what another process has written.
const POLL: Duration = Duration::from_millis(100);

impl Engine {
    /// Empty for a name that has never run.
    pub(crate) async fn record(&self, name: &DeploymentName) -> Result<Record> {
        Record::fold(&self.store.journal(name).await?).map_err(|why| {
            StoreError::Other(format!(
                "the journal of `{name}` is damaged: {why}; restore a backup"
            ))
            .into()
        })
    }

    /// The record of a deployment that exists, in which a run that nobody holds is interrupted.
    async fn inspect(&self, name: &DeploymentName) -> Result<(Record, Option<Holder>)> {
        let mut record = self.record(name).await?;
        if record.open_run().is_none() {
            return if record.runs.is_empty() {
                Err(not_found(name.as_str()))
            } else {
                Ok((record, None))
            };
        }
        let holder = self.store.holder(name).await?;
        if holder.is_none() {
            // It may have ended since the first look, and another may even have begun.
            let unheld = record.runs.last().map(|run| run.number);
            record = self.record(name).await?;
            let open = record.runs.last_mut().filter(|run| run.status == RunStatus::Running);
            if let Some(run) = open.filter(|run| Some(run.number) == unheld) {
                run.status = RunStatus::Interrupted;
            }
        }
        if let (Some(run), Some(known)) =
            (record.runs.last_mut(), locked(&self.unrecorded).get(name))
            && run.number == known.number
        {
            run.clone_from(known);
        }
        Ok((record, holder))
    }

    async fn resume_interrupted(&self, name: DeploymentName) -> Result<DeploymentName> {
        let record = self.record(&name).await?;
        let who = record.runs.last().map(|run| run.who.clone()).unwrap_or_default();
        let caller = Caller { name: who, targets: record.progress.targets };
        let work = Work::Goal { goal: Goal::Resume { mended: None }, approved: None };
        let started =
            self.start(&caller, &name, Order { work, rollback: record.progress.rollback }).await;
        if let Err(error) = &started {
            let cause = error.diagnostics.first().map(|found| found.message.as_str());
            tracing::warn!(deployment = %name, %error, cause, "could not resume");
        }
        started.map(|_| name)
    }
}

#[async_trait]
impl Service for Engine {
    async fn check(
        &self,
        caller: &Caller,
        submission: Submission,
        online: bool,
    ) -> Result<CheckReport> {
        let cx = Context::new(self, caller, "", &Record::default(), false);
        let checked = check::check(&cx, material(submission, &self.default_target), false).await;
        let report = check::report(&cx, checked, online).await;
        if online {
            cx.audit.flush(self).await;
        }
        Ok(report)
    }

    async fn plan(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        goal: Goal,
        save: bool,
    ) -> Result<Plan> {
        let proposal =
            plan::propose(self, caller, name, self.record(name).await?, goal.clone()).await?;
        if save { saved::save(self, goal, proposal).await } else { Ok(proposal.plan) }
    }

    async fn saved_plan(&self, id: &PlanId) -> Result<Plan> {
        Ok(saved::load(self, id).await?.plan)
    }

    async fn start(&self, caller: &Caller, name: &DeploymentName, order: Order) -> Result<Started> {
        launch::start(self, caller, name, order).await
    }

    async fn cancel(&self, caller: &Caller, name: &DeploymentName) -> Result<Run> {
        let (mut record, _) = self.inspect(name).await?;
        let run = record.runs.pop().ok_or_else(|| not_found(name.as_str()))?;
        launch::cancel(self, caller, run).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for text in self.store.summaries(after, limit).await? {
            let mut summary: Summary = decode(text)?;
            let (name, running) = (summary.name.clone(), DeploymentStatus::Running);
            let here = locked(&self.active).contains_key(&name);
            if summary.status == running && !here && self.store.holder(&name).await?.is_none() {
                // It may have ended since it was listed.
                summary =
                    self.store.summary(&name).await?.map(decode).transpose()?.unwrap_or(summary);
                if summary.status == running {
                    summary.status = DeploymentStatus::Interrupted;
                }
            }
            summaries.push(summary);
        }
        Ok(summaries)
    }

    async fn status(&self, name: &DeploymentName) -> Result<Status> {
        let (record, holder) = self.inspect(name).await?;
        let run = record.runs.last().ok_or_else(|| not_found(name.as_str()))?;
        Ok(views::status(&record, run, holder))
    }

    async fn outputs(&self, name: &DeploymentName, reveal: bool) -> Result<IndexMap<String, Json>> {
        Ok(views::outputs(&self.inspect(name).await?.0, reveal))
    }

    async fn history(&self, name: &DeploymentName) -> Result<History> {
        Ok(views::history(self.inspect(name).await?.0))
    }

    async fn run(&self, name: &DeploymentName, number: u32) -> Result<Run> {
        let runs = self.inspect(name).await?.0.runs;
        runs.into_iter().find(|run| run.number == number).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("`{name}` has no run {number}"))
                .help("`mortise history` lists its runs")
        })
    }

    async fn events(
        &self,
        name: &DeploymentName,
        after: u64,
        limit: usize,
        wait: Duration,
    ) -> Result<Vec<Event>> {
        let (deadline, mut news) = (Instant::now() + wait, self.follow(name));
        let mut events = self.store.events(name, after, limit).await?;
        if events.is_empty() && self.store.summary(name).await?.is_none() {
            return Err(not_found(name.as_str()));
        }
        let mut woken = false;
        while events.is_empty() && !woken && Instant::now() < deadline {
            let here = || locked(&self.active).contains_key(name);
            let until = if here() { deadline } else { deadline.min(Instant::now() + POLL) };
            woken = timeout_at(until, news.changed()).await.is_ok() && !here();
            events = self.store.events(name, after, limit).await?;
        }
        Ok(events.into_iter().map(decode).collect::<Result<_, _>>()?)
    }

    async fn explain(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        consoles: bool,
    ) -> Result<Explanation> {
        explain::explain(self, caller, self.inspect(name).await?.0, name.as_str(), consoles).await
    }

    async fn drift(&self, caller: &Caller, name: &DeploymentName) -> Result<Drift> {
        drift::drift(self, caller, name, self.inspect(name).await?.0).await
    }

    async fn targets(&self) -> Result<Vec<TargetInfo>> {
        let info = self.targets.values().map(|(target, _)| TargetInfo {
            name: target.name.clone(),
            provider: target.provider.clone(),
            endpoint: target.endpoint.clone(),
            region: target.region.clone(),
        });
        Ok(info.collect())
    }

    async fn target(&self, caller: &Caller, name: &str) -> Result<TargetDetails> {
        target::show(self, caller, name).await
    }

    async fn test_target(&self, caller: &Caller, name: &str) -> Result<TargetTest> {
        target::test(self, caller, name).await
    }

    async fn plugin_calls(&self, plugin: &str, limit: usize) -> Result<Vec<PluginCall>> {
        Ok(audit::latest(self, plugin, limit).await?)
    }
}

#[async_trait]
impl Host for Engine {
    async fn recover(&self) -> Result<Vec<DeploymentName>> {
        let (mut after, mut interrupted) = (String::new(), Vec::new());
        loop {
            let page = self.list(&after, 500).await?;
            let Some(last) = page.last() else { break };
            after = last.name.to_string();
            interrupted
                .extend(page.into_iter().filter(|it| it.status == DeploymentStatus::Interrupted));
        }
        let resumed =
            join_all(interrupted.into_iter().map(|it| self.resume_interrupted(it.name))).await;
        Ok(resumed.into_iter().flatten().collect())
    }

    async fn drain(&self) {
        self.draining.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn active_runs(&self) -> usize {
        locked(&self.active).len()
    }
}
