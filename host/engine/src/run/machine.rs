//! Reaching machines: waiting for one that boots, following one that moves, and `ready` checks.

use std::sync::Arc;
use std::time::Duration;

use mortise_model::blueprint::Ready;
use mortise_model::machine::{Probe, Workplace};
use mortise_model::manifest::Step;
use mortise_model::{Failure, FailureKind, ObjectId, locked};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::attempt::{Attempt, GRACE, Setback};
use super::{Execution, Outcome};
use crate::plan::read;
use crate::record::{Entry, Object, Stage};
use crate::retry::Backoff;

/// How many steps may be under way on one machine, unless its target says otherwise.
const MACHINE_PARALLEL: usize = 8;
const BOOT_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// For a machine that was there before, and has not answered yet. No boot explains its silence.
const FIRST_PATIENCE: Duration = Duration::from_millis(1500);
/// For a machine that is about to stop or go anyway.
const PARTING_PATIENCE: Duration = Duration::from_secs(10);
/// For a `ready` check that names no `timeout`.
const READY_TIMEOUT: Duration = Duration::from_secs(2 * 60);
/// Knocking costs a machine nothing, so the pauses stay short and a boot is noticed at once.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// The first and the longest pause between asking the provider about a machine that does not
/// answer. Its first word may be stale, so the second comes soon.
const LOOK_AGAIN: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(3)];

impl Attempt<'_> {
    /// The object's folder on its machine, once that answers. None if it is on no machine.
    pub async fn reach_machine(
        &mut self,
        going_too: bool,
    ) -> Result<Option<Arc<dyn Workplace>>, Setback> {
        match &self.object.machine {
            Some(machine) => self.reach(machine, going_too).await.map(Some),
            None => Ok(None),
        }
    }

    /// As `reach_machine`, once the machine has finished setting itself up.
    pub async fn reach_booted_machine(&mut self) -> Result<Option<Arc<dyn Workplace>>, Setback> {
        match &self.object.machine {
            Some(machine) => self.reach_booted(machine).await.map(Some),
            None => Ok(None),
        }
    }

    /// Steps that began sooner would race cloud-init for the package manager's lock.
    async fn reach_booted(&mut self, id: &ObjectId) -> Result<Arc<dyn Workplace>, Setback> {
        let (mut backoff, mut seen) = (Backoff::up_to(LONGEST_PAUSE), None);
        loop {
            let workplace = self.reach(id, false).await?;
            let Some(machine) = self.run.object(id) else { return Ok(workplace) };
            let usual = !self.run.cx.was_there_before(&machine).await;
            if !machine.placement.access.cloud_init.unwrap_or(usual) {
                return Ok(workplace);
            }
            let awaited = format!("`{}` to finish booting", machine.address());
            match self.until(workplace.booted()).await? {
                Some(Ok(())) => return Ok(workplace),
                Some(Err(failure)) if !failure.kind.may_pass() => {
                    return Err(Setback::Unreachable(failure));
                }
                Some(Err(failure)) => {
                    self.waiting(&format!("{awaited}: {}", failure.message));
                    seen = Some(failure);
                }
                None => {}
            }
            if self.until(sleep(backoff.pause(&self.run.cx.engine))).await?.is_none() {
                let mut failure = self.timed_out(&awaited);
                if let Some(seen) = seen {
                    failure.message += &format!(": {}", seen.message);
                    failure.hint = seen.hint.or(failure.hint);
                }
                return Err(Setback::Unreachable(failure));
            }
        }
    }

    async fn patience(&self, id: &ObjectId, going_too: bool) -> Duration {
        let unheard = self.run.object(id).filter(|_| !locked(&self.run.heard).contains(id));
        match unheard {
            Some(machine) if self.run.cx.was_there_before(&machine).await => FIRST_PATIENCE,
            _ if going_too => PARTING_PATIENCE,
            _ => self.object.placement.timeout.unwrap_or(BOOT_PATIENCE),
        }
    }

    async fn reach(
        &mut self,
        id: &ObjectId,
        going_too: bool,
    ) -> Result<Arc<dyn Workplace>, Setback> {
        let run = self.run;
        let deadline = Instant::now() + self.patience(id, going_too).await;
        let (mut backoff, mut next_look) = (Backoff::up_to(LONGEST_PAUSE), Instant::now());
        let (mut last, mut between_looks) = (None, LOOK_AGAIN[0]);
        loop {
            let given_up = going_too && locked(&run.silent).contains(id);
            let Some(machine) = run.object(id).filter(|machine| !machine.gone && !given_up) else {
                let failure =
                    Failure::new(FailureKind::NotFound, "its machine is gone or does not answer");
                return Err(Setback::Unreachable(
                    failure.hint("`mortise up` makes a new one if it is gone"),
                ));
            };
            if machine.is_off() {
                let message = format!("`{}` is switched off", machine.address());
                let failure = Failure::new(FailureKind::Invalid, message);
                return Err(Setback::Unreachable(failure.hint("it must be running for this")));
            }
            let workplace =
                run.cx.workplace(&machine, &self.object.id).await.map_err(Setback::Unreachable)?;
            let failure = match self.until(workplace.connect()).await? {
                Some(Ok(())) => {
                    locked(&run.heard).insert(id.clone());
                    return Ok(workplace);
                }
                Some(Err(failure)) => failure,
                None => {
                    let late = || self.timed_out(&format!("`{}` to answer", machine.address()));
                    return Err(Setback::Unreachable(last.unwrap_or_else(late)));
                }
            };
            if !failure.kind.may_pass() || Instant::now() >= deadline {
                locked(&run.silent).insert(id.clone());
                return Err(Setback::Unreachable(failure));
            }
            self.waiting(&format!("`{}` to answer: {}", machine.address(), failure.message));
            if Instant::now() >= next_look {
                self.until(run.look_again(id)).await?;
                next_look = Instant::now() + between_looks;
                between_looks = LOOK_AGAIN[1].min(between_looks * 2);
            }
            if self.until(sleep(backoff.pause(&run.cx.engine))).await?.is_none() {
                return Err(Setback::Unreachable(failure));
            }
            last = Some(failure);
        }
    }

    /// Returns only once the machine has said that the object's jobs have ended.
    async fn end_jobs(&mut self, going_too: bool) -> Result<(), Setback> {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        while let Some(workplace) = self.reach_machine(going_too).await? {
            let failure = match self.until(workplace.kill_jobs()).await? {
                Some(Ok(())) => break,
                Some(Err(failure)) => failure,
                None => self.timed_out("its jobs to end"),
            };
            let pause = sleep(backoff.pause(&self.run.cx.engine));
            if !failure.kind.may_pass() || self.until(pause).await?.is_none() {
                return Err(Setback::Unreachable(failure));
            }
        }
        Ok(())
    }

    async fn pass(&mut self, probe: &Probe, ready: &Ready) -> Result<(), Setback> {
        let machine = self.object.machine.as_ref().unwrap_or(&self.object.id);
        let (mut backoff, mut seen) = (Backoff::up_to(LONGEST_PAUSE), None::<Failure>);
        loop {
            let workplace = self.reach_booted(machine).await?;
            match self.until(workplace.probe(probe)).await? {
                Some(Ok(())) => return Ok(()),
                Some(Err(failure)) if !failure.kind.may_pass() => {
                    return Err(Setback::Failed(failure));
                }
                Some(Err(failure)) => {
                    if let Some(state) = hopeless_state(ready, &failure) {
                        let message = format!("it shows `{state}`: {}", failure.message);
                        let failure = Failure { kind: FailureKind::Fatal, message, ..failure };
                        let hint = "`hopeless` says that waiting will not help; mend the service";
                        return Err(Setback::Failed(failure.hint(hint)));
                    }
                    self.waiting(&format!("its `ready` check: {}", failure.message));
                    seen = Some(failure);
                }
                None => {}
            }
            if self.until(sleep(backoff.pause(&self.run.cx.engine))).await?.is_none() {
                let mut failure = self.timed_out("the check to pass");
                if let Some(seen) = seen {
                    failure.message += &format!(": {}", seen.message);
                    failure.detail = seen.detail;
                }
                return Err(Setback::Failed(
                    failure.hint("mend the service, or raise `timeout` under `ready`"),
                ));
            }
        }
    }
}

fn hopeless_state(ready: &Ready, seen: &Failure) -> Option<String> {
    let pattern = ready.hopeless.as_ref()?;
    let found = seen.detail.iter().chain([&seen.message]).find_map(|text| pattern.find(text));
    found.map(|found| found.as_str().to_owned())
}

impl Execution {
    pub(super) async fn seat(&self, object: &Object) -> Option<OwnedSemaphorePermit> {
        let machine = object.machine.as_ref()?;
        let limit = self.cx.target(&object.target).ok().and_then(|target| target.ssh.parallel);
        let seats =
            || Arc::new(Semaphore::new(limit.unwrap_or(MACHINE_PARALLEL).clamp(1, 1 << 16)));
        let seats = locked(&self.seats).entry(machine.clone()).or_insert_with(seats).clone();
        seats.acquire_owned().await.ok()
    }

    pub(super) async fn probe_until_ready(
        self: &Arc<Self>,
        object: &Object,
        probe: &Probe,
        ready: &Ready,
    ) -> Outcome {
        let usual = if object.machine.is_some() { READY_TIMEOUT } else { BOOT_PATIENCE };
        let mut attempt =
            Attempt::new(self, object, "ready", ready.timeout.unwrap_or(usual)).announced();
        let Err(setback) = attempt.pass(probe, ready).await else {
            self.journal.announce(attempt.done());
            return Ok(());
        };
        // Checking again would most likely see the same, so the next run restarts the service.
        if matches!(setback, Setback::Failed(_)) && object.machine.is_some() {
            self.journal.write(Entry::Reached(object.id.clone(), Stage::Unhealthy));
        }
        Err(self.halt(object, "ready", "did not become ready", setback))
    }

    /// Attaching an address to a machine, or taking one away, moves the machine.
    pub(super) async fn look_again_at_machines(self: &Arc<Self>, object: &Object) {
        let depends_on =
            self.object(&object.id).map_or_else(Vec::new, |it| it.placement.depends_on);
        let mut machines: Vec<_> = depends_on.iter().chain(&object.placement.depends_on).collect();
        machines.sort();
        machines.dedup();
        machines.retain(|id| {
            self.journal.read(|it| it.objects.get(*id).is_some_and(|it| it.login().is_some()))
        });
        let looks = futures::future::join_all(machines.into_iter().map(|id| self.look_again(id)));
        tokio::select! {
            biased;
            () = self.stopping() => {}
            _ = looks => {}
        }
    }

    /// Asks the provider where a machine is now. If it cannot say, the last address stands.
    async fn look_again(self: &Arc<Self>, id: &ObjectId) {
        let Some(machine) = self.object(id).filter(|it| it.intent.is_none() && !it.gone) else {
            return;
        };
        let Ok(Some(mut entry)) = read(&self.cx, &machine, None).await else { return };
        if let Entry::Observed { config, .. } = &mut entry {
            // Drift is left for the next plan, which can show it.
            config.clone_from(&machine.spec.config);
        }
        let moved = self.journal.write_all(|pending| {
            let unchanged = |it: &Object| {
                it.intent.is_none()
                    && !it.gone
                    && it.state == machine.state
                    && it.spec == machine.spec
            };
            if pending.record().objects.get(id).is_some_and(unchanged) {
                pending.entry(entry);
            }
            pending.record().objects.get(id).and_then(Object::login) != machine.login()
        });
        if moved {
            self.cx.engine.machines.disconnect(id).await;
        }
    }

    /// Does something to an object's folder if its machine answers soon. True if it did.
    async fn if_reachable<F>(&self, object: &Object, act: impl Fn(Arc<dyn Workplace>) -> F) -> bool
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let Some(machine) = object.machine.as_ref().and_then(|id| self.object(id)) else {
            return false;
        };
        if machine.gone || machine.is_off() || locked(&self.silent).contains(&machine.id) {
            return false;
        }
        let Ok(workplace) = self.cx.workplace(&machine, &object.id).await else { return false };
        let (deadline, mut backoff) = (Instant::now() + GRACE, Backoff::up_to(LONGEST_PAUSE));
        loop {
            match timeout(PARTING_PATIENCE, act(workplace.clone())).await {
                Ok(Err(failure)) if failure.kind.may_pass() && Instant::now() < deadline => {
                    sleep(backoff.pause(&self.cx.engine)).await;
                }
                answer => return matches!(answer, Ok(Ok(()))),
            }
        }
    }

    /// Ends the jobs of an object's open step, so that no other step can run beside them.
    pub(super) async fn end_jobs(self: &Arc<Self>, object: &Object, going_too: bool) -> Outcome {
        let Some(step) = object.open_step().map(Step::as_str) else { return Ok(()) };
        let limit = object.placement.timeout.unwrap_or(BOOT_PATIENCE);
        let ended = Attempt::new(self, object, step, limit).end_jobs(going_too).await;
        ended.map_err(|setback| self.halt(object, step, "could not be interrupted", setback))
    }

    pub(super) async fn kill_jobs(&self, object: &Object) -> bool {
        self.if_reachable(object, |workplace| async move { workplace.kill_jobs().await }).await
    }

    pub(super) async fn remove_folder(&self, object: &Object) {
        // The folder holds the proof that its jobs ran, until the journal does.
        if object.machine.is_some() && self.journal.sync().await.is_ok() {
            self.if_reachable(object, |workplace| async move { workplace.remove().await }).await;
        }
    }
}
