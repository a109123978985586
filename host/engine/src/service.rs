//! The engine as a `Service`.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use mortise_model::ids::PlanId;
use mortise_model::peers::Topic;
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::store::{Holder, StoreError};
use mortise_model::{Address, DeploymentName, Json, locked};
use mortise_service::{
    Caller, CheckReport, DeploymentStatus, Drift, Error, ErrorKind, Event, Explanation, Goal,
    Health, History, Host, Order, Plan, PluginCall, Pruned, Resize, Result, Run, RunStatus, Series,
    Service, Started, Status, Submission, Summary, TargetDetails, TargetInfo, TargetTest, Time,
    Triggered,
};
use tokio::time::{Instant, sleep_until};

use crate::context::Context;
use crate::goal::{material, not_found};
use crate::plan::Mandate;
use crate::policy::{Case, judge_webhook};
use crate::record::Record;
use crate::saved::decode;
use crate::{
    Engine, audit, check, drift, errand, explain, launch, plan, prune, recovery, saved, target,
    views, watch,
};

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
        let proposal = plan::propose(
            self,
            &Mandate::of(caller.clone()),
            name,
            self.record(name).await?,
            goal.clone(),
        )
        .await?;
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
        let health =
            if record.watched { watch::latest(self, name, run.number).await? } else { None };
        Ok(Status { health, ..views::status(&record, run, holder) })
    }

    async fn metrics(&self, name: &DeploymentName) -> Result<Vec<Series>> {
        self.store.summary(name).await?.ok_or_else(|| not_found(name.as_str()))?;
        watch::series(self, name).await
    }

    async fn attach(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        resource: &Address,
        shell: Shell,
        inputs: Inputs,
    ) -> Result<Outputs> {
        let (record, _) = self.inspect(name).await?;
        let cx = Context::new(self, caller, name.as_str(), &record, false);
        errand::attach(&cx, &record, resource, shell, inputs).await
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
        let mut from_others = self.store.news(Topic::Deployment(name));
        let mut events = self.store.events(name, after, limit).await?;
        if events.is_empty() && self.store.summary(name).await?.is_none() {
            return Err(not_found(name.as_str()));
        }
        let mut woken = false;
        while events.is_empty() && !woken && Instant::now() < deadline {
            let here = || locked(&self.active).contains_key(name);
            tokio::select! {
                biased;
                _ = news.changed() => woken = !here(),
                () = sleep_until(deadline) => {}
                () = &mut from_others, if !here() => from_others = self.store.news(Topic::Deployment(name)),
            }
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
        recovery::recover(self).await
    }

    async fn watch(&self, round: Duration) {
        self.draining.run_until_cancelled(watch::supervise(self, round)).await;
    }

    async fn health_of(&self, deployments: &[Summary]) -> Result<BTreeMap<String, Health>> {
        watch::latest_of_all(
            self,
            deployments.iter().map(|it| (it.name.as_str(), it.last_run)).collect(),
        )
        .await
    }

    async fn webhook_secret(&self, name: &DeploymentName, policy: &str) -> Result<Option<String>> {
        Ok(self
            .record(name)
            .await?
            .policies
            .get(policy)
            .and_then(|it| it.scaling()?.webhook.clone()))
    }

    async fn trigger(
        &self,
        name: &DeploymentName,
        resize: &Resize,
        message: &str,
    ) -> Result<Triggered> {
        let (record, wanted) =
            (self.record(name).await?, resize.policy.as_deref().unwrap_or_default());
        let found =
            record.policies.get(wanted).and_then(|policy| Some((policy, policy.scaling()?)));
        let missing =
            || Error::new(ErrorKind::NotFound, format!("`{name}` has no policy `{wanted}`"));
        let (policy, scaling) = found.ok_or_else(missing)?;
        if record.runs.last().is_some_and(|run| run.status.is_unfinished()) {
            return Err(
                Error::new(ErrorKind::Busy, "a run is under way").help("send it again later")
            );
        }
        let case = Case { name: wanted, policy, record: &record, now: Time::now() };
        let ruling = judge_webhook(&case, scaling, resize, message)?;
        let decision = ruling.decision.clone();
        let started = launch::enact(self, name, &record, ruling).await?;
        Ok(Triggered { decision, run: started.map(|started| started.run.number) })
    }

    async fn prune(&self, before: Time) -> Result<Pruned> {
        prune::prune(self, before).await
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
