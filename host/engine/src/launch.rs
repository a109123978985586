//! A run's life under its lease: taking it, beginning, ending, undoing and cancelling.

use std::sync::Arc;
use std::time::Duration;

use mortise_model::store::{Holder, Lease, Record as Stored, StoreError};
use mortise_model::{DeploymentName, Diagnostic};
use mortise_service::{
    Caller, DeploymentStatus, Error, ErrorKind, EventKind, Goal, GoalKind, Order, Result, Run,
    RunStatus, Started, Summary, Time, Work,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::journal::{Journal, Pending};
use crate::plan::{Proposal, propose};
use crate::record::{Ending, Entry, Progress};
use crate::run::Execution;
use crate::{Engine, callbacks, locked, saved};

const CANCELS: &str = "cancels";
/// How often a run stores its audit, and looks for a request from another process to cancel.
const HOUSEKEEPING: Duration = Duration::from_millis(250);
/// How many runs a deployment's history lists. Events are kept for all.
const RUNS_KEPT: usize = 200;
/// How long a lease may outlast its run's last event, or come before its first.
const HANDOVER: Duration = Duration::from_millis(300);

pub async fn start(
    engine: &Engine,
    caller: &Caller,
    name: &DeploymentName,
    order: Order,
) -> Result<Started> {
    let stopping =
        || Error::new(ErrorKind::Unavailable, "Mortise is shutting down").help("try again shortly");
    if engine.draining.is_cancelled() {
        return Err(stopping());
    }
    // A task of its own holds the lease, so a caller who goes away cannot leave it held.
    let (reply, answer) = oneshot::channel();
    let (owner, caller, name) = (engine.clone(), caller.clone(), name.clone());
    engine.tasks.spawn(async move {
        match acquire(&owner, &caller, &name).await {
            Ok(lease) => {
                Tenure { engine: owner, caller, lease, cancel: CancellationToken::new() }
                    .serve(order, reply)
                    .await
            }
            Err(error) => drop(reply.send(Err(error))),
        }
    });
    answer.await.unwrap_or_else(|_| Err(stopping()))
}

async fn acquire(engine: &Engine, caller: &Caller, name: &DeploymentName) -> Result<Lease> {
    let holder = Holder {
        who: caller.name.clone(),
        host: hostname::get().unwrap_or_default().to_string_lossy().into_owned(),
        process: std::process::id(),
        since: Time::now().to_string(),
    };
    let deadline = Instant::now() + HANDOVER;
    loop {
        let held = match engine.store.acquire(name, holder.clone()).await {
            Err(held @ StoreError::Held(_)) => held,
            answer => return Ok(answer?),
        };
        let summary =
            engine.store.summary(name).await?.map(saved::decode::<Summary>).transpose()?;
        if summary.is_some_and(|it| it.status == DeploymentStatus::Running)
            || Instant::now() >= deadline
        {
            return Err(held.into());
        }
        sleep(Duration::from_millis(5)).await;
    }
}

type Reply = oneshot::Sender<Result<Started>>;

/// The time for which this process holds a deployment's lease.
struct Tenure {
    engine: Engine,
    caller: Caller,
    lease: Lease,
    cancel: CancellationToken,
}

impl Tenure {
    fn name(&self) -> &DeploymentName {
        &self.lease.deployment
    }

    async fn serve(self, order: Order, reply: Reply) {
        let (engine, name) = (&self.engine, self.name());
        locked(&engine.active).insert(name.clone(), self.cancel.clone());
        let mut reply = Some(reply);
        let outcome = self.work(order, &mut reply).await;
        locked(&engine.active).remove(name);
        engine.store.release(&self.lease).await;
        engine.wake_followers(name);
        match (outcome, reply) {
            (Err(error), Some(reply)) => drop(reply.send(Err(error))),
            (Err(error), None) => tracing::error!(deployment = %name, %error, "a run stopped"),
            (Ok(()), _) => {}
        }
    }

    async fn work(&self, order: Order, reply: &mut Option<Reply>) -> Result<()> {
        let record = self.engine.record(self.name()).await?;
        let journal = Journal::new(&self.engine, self.lease.clone(), record.clone());
        let proposal = tokio::select! {
            biased;
            () = self.engine.draining.cancelled() => return Ok(()),
            proposal = self.approved(order.work, record) => proposal?,
        };
        let stopped = tokio::select! {
            biased;
            error = journal.commit_forever() => Err(error.into()),
            done = self.runs(&journal, proposal, order.rollback, reply) => done,
        };
        if let (Err(error), Some(mut run)) = (&stopped, journal.read(|it| it.runs.last().cloned()))
            && reply.is_none()
        {
            let found = Diagnostic::error("store", format!("the run stopped: {}", error.message));
            run.diagnostics = vec![Diagnostic { help: error.help.clone(), ..found }];
            (run.status, run.ended, run.undone_by) = (RunStatus::Failed, Some(Time::now()), None);
            locked(&self.engine.unrecorded).insert(self.name().clone(), run);
        }
        stopped
    }

    /// Plans, and holds the plan to the one that was approved.
    async fn approved(&self, work: Work, record: crate::record::Record) -> Result<Proposal> {
        let (engine, name) = (&self.engine, self.name());
        let (goal, approved) = match work {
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
        let proposal = propose(engine, &self.caller, name, record, goal).await?;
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
        rollback: bool,
        reply: &mut Option<Reply>,
    ) -> Result<()> {
        let dead =
            journal.read(|record| record.open_run().map(|_| Ending::new(RunStatus::Interrupted)));
        let (mut execution, started) = self.begin(journal, proposal, dead, rollback).await?;
        let mut run = started.run.clone();
        if let Some(reply) = reply.take() {
            reply.send(Ok(started)).ok();
        }

        let mut ending = self.execute(&execution, run.number).await;
        if rollback && ending.status == RunStatus::Failed && run.goal != GoalKind::Down {
            match self.undoing(journal).await {
                Err(error) => {
                    let found = Diagnostic::error(
                        "rollback",
                        format!("it was not undone: {}", error.message),
                    );
                    ending.diagnostics.extend([found].into_iter().chain(error.diagnostics));
                }
                Ok(proposal) => {
                    ending.undone_by = Some(run.number + 1);
                    let started;
                    (execution, started) =
                        self.begin(journal, proposal, Some(ending), false).await?;
                    run = started.run;
                    ending = self.execute(&execution, run.number).await;
                }
            }
        }
        let destroyed = run.goal == GoalKind::Down && ending.status == RunStatus::Succeeded;
        journal.write_all(|pending| end(pending, ending));
        journal.sync().await?;
        if destroyed {
            self.engine.store.drop_blobs(&self.owner()).await?;
        }
        Ok(())
    }

    async fn undoing(&self, journal: &Journal) -> Result<Proposal> {
        let record = journal.read(Clone::clone);
        let goal = record.settled.map_or(Goal::Down, |it| Goal::Rollback { revision: Some(it) });
        let proposal = propose(&self.engine, &self.caller, self.name(), record, goal).await?;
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
        rollback: bool,
    ) -> Result<(Arc<Execution>, Started)> {
        callbacks::listen(&proposal).await?;
        self.keep_blobs(journal, &proposal).await?;
        let outline = crate::run::outline(&proposal);
        let mut record = std::mem::take(&mut proposal.record);
        let plan = proposal.plan.clone();
        let run = journal.write_all(|pending| {
            if let Some(earlier) = earlier {
                end(pending, earlier);
            }
            let before = pending.record();
            let run = Run {
                deployment: self.name().clone(),
                number: before.runs.last().map_or(1, |last| last.number + 1),
                goal: plan.goal,
                revision: record.revision,
                status: RunStatus::Running,
                who: self.caller.name.clone(),
                started: Time::now(),
                ended: None,
                first_event: before.last_event + 1,
                diagnostics: Vec::new(),
                undone_by: None,
            };
            record.runs = before.runs[before.runs.len().saturating_sub(RUNS_KEPT - 1)..].to_vec();
            record.runs.push(run.clone());
            let remaining = outline.iter().rev().map(|it| (it.name.clone(), it.clone())).collect();
            let targets = self.caller.targets.clone();
            record.progress = Progress { remaining, targets, rollback, ..Progress::default() };
            pending.entry(Entry::RunBegan(Box::new(record)));
            pending.event(EventKind::RunStarted {
                goal: run.goal,
                who: run.who.clone(),
                resources: outline,
            });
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
            while timeout(HOUSEKEEPING, over.cancelled()).await.is_err() {
                execution.cx.audit.flush(&self.engine).await;
                let asked = self.engine.store.get(CANCELS, self.name().as_str()).await;
                if asked.is_ok_and(|asked| asked == Some(number.to_string().into_bytes())) {
                    self.cancel.cancel();
                }
            }
            execution.cx.audit.flush(&self.engine).await;
        };
        futures::future::join(work, housekeeping).await.0
    }
}

fn end(pending: &mut Pending, ending: Ending) {
    pending.event(EventKind::RunEnded { status: ending.status, undone_by: ending.undone_by });
    pending.entry(Entry::RunEnded(ending));
}

/// `run` is the deployment's last.
pub async fn cancel(engine: &Engine, caller: &Caller, run: Run) -> Result<Run> {
    let name = &run.deployment;
    let here = locked(&engine.active).get(name).cloned();
    match (run.status, here) {
        (RunStatus::Running, Some(cancel)) => cancel.cancel(),
        (RunStatus::Running, None) => {
            let asked =
                Stored { key: name.to_string(), value: run.number.to_string().into_bytes() };
            engine.store.put(CANCELS, asked).await?;
        }
        (RunStatus::Interrupted, _) => {
            let lease = acquire(engine, caller, name).await?;
            let ended = abandon(engine, &lease, run.number).await;
            engine.store.release(&lease).await;
            return ended.map(|ended| ended.unwrap_or(run));
        }
        _ => {
            let message = format!("`{name}` has no run under way");
            return Err(Error::new(ErrorKind::Conflict, message)
                .help("`mortise status` shows how the last one ended"));
        }
    }
    Ok(run)
}

/// Ends an interrupted run for good, so that no server resumes it.
async fn abandon(engine: &Engine, lease: &Lease, number: u32) -> Result<Option<Run>> {
    let journal = Journal::new(engine, lease.clone(), engine.record(&lease.deployment).await?);
    let last =
        || journal.read(|record| record.runs.last().filter(|run| run.number == number).cloned());
    if last().is_some() {
        journal.write_all(|pending| end(pending, Ending::new(RunStatus::Cancelled)));
    }
    tokio::select! {
        biased;
        error = journal.commit_forever() => Err(error.into()),
        synced = journal.sync() => Ok(synced.map(|()| last())?),
    }
}
