//! A run's life under its lease: planning, beginning, ending and undoing.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use mortise_model::peers::{News, Standing, Topic};
use mortise_model::store::{Lease, StoreError};
use mortise_model::{DeploymentName, Diagnostic, locked};
use mortise_service::{
    Decision, Error, ErrorKind, EventKind, Goal, GoalKind, Order, Resize, Result, Run, RunStatus,
    Started, Time, Verdict, Work,
};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::cancel::CANCELS;
use super::charge::{Charge, Commission, commission, decide};
use crate::journal::Journal;
use crate::plan::{Mandate, Proposal, propose};
use crate::policy::{Duty, Ruling, causes};
use crate::record::{Ending, Entry, Progress, Record};
use crate::run::Execution;
use crate::{Engine, callbacks, saved, watch};

/// How often a run stores its audit, and looks whether another process has cancelled or taken it.
const HOUSEKEEPING: Duration = Duration::from_millis(250);

type Reply = oneshot::Sender<Result<Option<Started>>>;

/// The time for which this process holds a deployment's lease.
pub struct Tenure {
    engine: Engine,
    lease: Lease,
    cancel: CancellationToken,
}

impl Tenure {
    pub fn new(engine: Engine, lease: Lease) -> Self {
        Self { engine, lease, cancel: CancellationToken::new() }
    }

    fn name(&self) -> &DeploymentName {
        &self.lease.deployment
    }

    /// It replies as the run begins, or else once the lease is free again.
    pub async fn serve(self, charge: Charge, reply: Reply) {
        let (engine, name) = (&self.engine, self.name());
        locked(&engine.active).insert(name.clone(), self.cancel.clone());
        let mut reply = Some(reply);
        let outcome = self.work(charge, &mut reply).await;
        // A lease that was lost may be this process's again, under another tenure.
        locked(&engine.active).retain(|_, cancel| *cancel != self.cancel);
        engine.store.release(&self.lease).await;
        engine.wake_followers(name);
        match (outcome, reply) {
            (outcome, Some(reply)) => drop(reply.send(outcome.map(|()| None))),
            (Err(error), None) => tracing::error!(deployment = %name, %error, "a run stopped"),
            (Ok(()), None) => {}
        }
    }

    async fn work(&self, charge: Charge, reply: &mut Option<Reply>) -> Result<()> {
        let record = self.engine.record(self.name()).await?;
        let journal = Journal::new(&self.engine, self.lease.clone(), record.clone());
        let Some(commission) = commission(charge, &record, &journal)? else {
            return Ok(journal.commit_now().await?);
        };
        let planned = tokio::select! {
            biased;
            () = self.engine.draining.cancelled() => return Ok(()),
            planned = self.approved(&commission, record) => planned,
        };
        let proposal = match (planned, &commission.ruling) {
            (Err(error), Some(Ruling { decision, .. })) if error.kind != ErrorKind::Unavailable => {
                let reason = format!("it cannot {}", decision.reason);
                let evidence = [causes(&error), decision.evidence.clone()].concat();
                let decision =
                    Decision { verdict: Verdict::Hold, reason, evidence, ..decision.clone() };
                journal.write_all(|pending| decide(pending, &Ruling { decision, deed: None }));
                journal.commit_now().await?;
                return Err(error);
            }
            (planned, _) => planned?,
        };
        let stopped = tokio::select! {
            biased;
            error = journal.commit_forever() => Err(error.into()),
            done = self.runs(&journal, proposal, &commission, reply) => done,
            () = self.lost() => Err(Error::from(StoreError::Fenced)),
        };
        if let (Err(error), Some(mut run)) = (&stopped, journal.read(|it| it.runs.last().cloned()))
            && reply.is_none()
            && self.engine.store.standing(&self.lease) != Standing::Lost
        {
            let found = Diagnostic::error("store", format!("the run stopped: {}", error.message));
            run.diagnostics = vec![Diagnostic { help: error.help.clone(), ..found }];
            (run.status, run.ended, run.undone_by) = (RunStatus::Failed, Some(Time::now()), None);
            locked(&self.engine.unrecorded).insert(self.name().clone(), run);
        }
        stopped
    }

    /// A run that only waits writes nothing, and so would not learn of it from a commit.
    async fn lost(&self) {
        while self.engine.store.standing(&self.lease) != Standing::Lost {
            sleep(HOUSEKEEPING).await;
        }
    }

    /// Plans, and holds the plan to the one that was approved.
    async fn approved(&self, commission: &Commission, record: Record) -> Result<Proposal> {
        let (engine, name) = (&self.engine, self.name());
        let (goal, approved) = match commission.order.work.clone() {
            Work::Goal { goal, approved } => (goal, approved),
            Work::Saved(id) => {
                let saved = saved::load(engine, &id).await?;
                if saved.plan.deployment != *name {
                    let message =
                        format!("plan `{id}` is for `{}`, not `{name}`", saved.plan.deployment);
                    return Err(Error::new(ErrorKind::Conflict, message));
                }
                let approved = saved.plan.fingerprint.clone();
                (saved.goal(engine).await?, Some(approved))
            }
        };
        let proposal = propose(engine, &commission.mandate, name, record, goal).await?;
        if approved.is_some_and(|approved| approved != proposal.plan.fingerprint) {
            let message =
                format!("the plan is stale: `{name}` or what it runs on has changed since");
            return Err(Error::new(ErrorKind::Stale, message).help("plan again, and approve that"));
        }
        Ok(proposal)
    }

    /// The run, and the one that undoes it if it fails and that was asked for.
    async fn runs(
        &self,
        journal: &Arc<Journal>,
        proposal: Proposal,
        commission: &Commission,
        reply: &mut Option<Reply>,
    ) -> Result<()> {
        let dead =
            journal.read(|record| record.open_run().map(|_| Ending::new(RunStatus::Interrupted)));
        let (mut execution, started) = self.begin(journal, proposal, dead, commission).await?;
        let mut run = started.run.clone();
        if let Some(reply) = reply.take() {
            reply.send(Ok(Some(started))).ok();
        }

        let mut ending = self.execute(&execution, run.number).await;
        let can_be_undone = !matches!(run.goal, GoalKind::Down | GoalKind::Action);
        if commission.order.rollback && ending.status == RunStatus::Failed && can_be_undone {
            match self.undoing(journal, &commission.mandate, run.goal).await {
                Err(error) => {
                    let found = Diagnostic::error(
                        "rollback",
                        format!("it was not undone: {}", error.message),
                    );
                    ending.diagnostics.extend([found].into_iter().chain(error.diagnostics));
                }
                Ok(proposal) => {
                    ending.undone_by = Some(run.number + 1);
                    let order = Order { rollback: false, ..commission.order.clone() };
                    let undoing =
                        Commission { mandate: commission.mandate.clone(), order, ruling: None };
                    let started;
                    (execution, started) =
                        self.begin(journal, proposal, Some(ending), &undoing).await?;
                    run = started.run;
                    ending = self.execute(&execution, run.number).await;
                }
            }
        }
        let destroyed = run.goal == GoalKind::Down && ending.status == RunStatus::Succeeded;
        journal.write_all(|pending| pending.end_run(ending));
        journal.sync().await?;
        if destroyed {
            self.engine.store.drop_blobs(&self.owner()).await?;
            watch::forget(&self.engine, self.name()).await?;
        }
        Ok(())
    }

    async fn undoing(
        &self,
        journal: &Journal,
        mandate: &Mandate,
        failed: GoalKind,
    ) -> Result<Proposal> {
        let record = journal.read(Clone::clone);
        let resized = record.policies.iter().find_map(|(name, policy)| match &policy.duty {
            Duty::Scale(it) if failed == GoalKind::Scale && it.size != it.reached => {
                Some(Goal::Scale(Resize {
                    policy: Some(name.clone()),
                    to: Some(it.reached),
                    by: None,
                }))
            }
            _ => None,
        });
        let earlier = record.settled.map(|it| Goal::Rollback { revision: Some(it) });
        let goal = resized.or(earlier).unwrap_or(Goal::Down);
        let proposal = propose(&self.engine, mandate, self.name(), record, goal).await?;
        let mut going = proposal.unwanted.iter().map(|id| &proposal.record.objects[id]);
        if let Some(object) = going.find(|object| object.imported && !object.is_retained()) {
            let message = format!("that would delete `{}`, which was imported", object.address());
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        Ok(proposal)
    }

    fn owner(&self) -> String {
        format!("deployment:{}", self.name())
    }

    /// Stores all that the run could need after a crash, and then the run itself.
    async fn begin(
        &self,
        journal: &Arc<Journal>,
        mut proposal: Proposal,
        earlier: Option<Ending>,
        Commission { mandate, order, ruling }: &Commission,
    ) -> Result<(Arc<Execution>, Started)> {
        callbacks::listen(&proposal).await?;
        self.keep_blobs(journal, &proposal).await?;
        let outline = crate::run::outline(&proposal);
        let mut record = std::mem::take(&mut proposal.record);
        let plan = proposal.plan.clone();
        let run = journal.write_all(|pending| {
            if let Some(earlier) = earlier {
                pending.end_run(earlier);
            }
            let before = pending.record();
            let run = Run {
                deployment: self.name().clone(),
                number: before.runs.last().map_or(1, |last| last.number + 1),
                goal: plan.goal,
                revision: record.revision,
                status: RunStatus::Running,
                who: mandate.caller.name.clone(),
                policy: mandate.policy.clone(),
                started: Time::now(),
                ended: None,
                first_event: before.last_event + 1,
                diagnostics: Vec::new(),
                undone_by: None,
            };
            record.runs = before.runs_to_keep();
            record.runs.push(run.clone());
            // An action leaves the deployment as far along as it found it.
            if run.goal != GoalKind::Action {
                let remaining =
                    outline.iter().rev().map(|it| (it.name.clone(), it.clone())).collect();
                record.progress = Progress { remaining, ..Progress::default() };
                record.memories.retain(|_, _| run.policy.is_some());
            }
            record.progress.targets.clone_from(&mandate.caller.targets);
            record.progress.rollback = order.rollback;
            pending.entry(Entry::RunBegan(Box::new(record)));
            pending.event(EventKind::RunStarted {
                goal: run.goal,
                who: run.who.clone(),
                resources: outline,
            });
            ruling.iter().for_each(|ruling| decide(pending, ruling));
            run
        });
        journal.sync().await?;
        locked(&self.engine.unrecorded).remove(self.name());
        Ok((Execution::new(proposal, journal.clone(), self.cancel.clone()), Started { run, plan }))
    }

    async fn keep_blobs(&self, journal: &Journal, proposal: &Proposal) -> Result<()> {
        let Proposal { cx, record, files, .. } = proposal;
        let (pinned, revision) = journal
            .read(|before| (before.pins.clone(), before.revision(record.revision).is_some()));
        let mended =
            record.objects.values().filter(|it| it.troubled).flat_map(|it| it.spec.files.values());
        let digests = files.values().filter(|_| !revision).chain(mended);
        let mut blobs: Vec<_> =
            digests.filter_map(|it| Some((it.clone(), cx.remembered(it)?))).collect();
        for (name, pin) in record.pins.iter().filter(|(name, pin)| pinned.get(*name) != Some(pin)) {
            if let Ok(Some(plugin)) = cx.catalogue.plugin(name).await {
                let bytes = plugin
                    .bytes()
                    .await
                    .map_err(|it| Error::new(ErrorKind::Unavailable, it.message))?;
                blobs.push((pin.digest.clone(), bytes));
            }
        }
        if !blobs.is_empty() {
            self.engine.store.keep_blobs(&self.owner(), blobs).await?;
        }
        Ok(())
    }

    async fn execute(&self, execution: &Arc<Execution>, number: u32) -> Ending {
        let over = CancellationToken::new();
        let work = async {
            let _over = over.drop_guard_ref();
            execution.to_the_end().await
        };
        let housekeeping = async {
            let (store, name) = (&self.engine.store, self.name().as_str());
            let mut news: News = Box::pin(async {});
            while timeout(HOUSEKEEPING, over.cancelled()).await.is_err() {
                execution.cx.audit.flush(&self.engine).await;
                if (&mut news).now_or_never().is_none() {
                    continue;
                }
                news = store.news(Topic::Records(CANCELS, name));
                let asked = store.get(CANCELS, name).await;
                if asked.is_ok_and(|asked| asked == Some(number.to_string().into_bytes())) {
                    self.cancel.cancel();
                }
            }
            execution.cx.audit.flush(&self.engine).await;
        };
        futures::future::join(work, housekeeping).await.0
    }
}
