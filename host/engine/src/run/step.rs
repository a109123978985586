//! One step of one object: its intent, its calls and retries, and its result.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use mortise_model::manifest::Step;
use mortise_model::peers::Standing;
use mortise_model::plugin::{self, Invocation, Wake};
use mortise_model::{Address, Failure, FailureKind, Json, ObjectId, StepKey};
use mortise_service::{Action, EventKind};
use tokio::time::{Instant, sleep, timeout};

use super::attempt::{Attempt, GRACE, Setback};
use super::{Execution, Halt, Outcome};
use crate::context::{Binding, Call, broken_rule};
use crate::record::{Entry, Errand, Intent, Object, Spec};
use crate::retry::Backoff;

/// For a step whose resource names no `timeout`.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a step's failures may pass before they are reported, with no progress in between.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

/// How often a step looks whether the store has confirmed the lease again.
const WHILE_IN_DOUBT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Default)]
struct Manner {
    /// Its machine is about to stop or go, so is not worth a long wait.
    going_too: bool,
    /// Return as soon as the plugin has said what it made.
    until_known: bool,
    /// Its result is no longer wanted, so a signal that may never come is not waited for.
    outdated: bool,
    /// Its intent is open already, and no call has been made under it.
    just_begun: bool,
}

fn action_of(object: &Object) -> Option<&Invocation> {
    object.intent.as_ref()?.action.as_ref()
}

impl Execution {
    pub(super) async fn binding(&self, object: &Object) -> Outcome<Binding> {
        self.cx.bind(object).await.map_err(|found| Halt::failed(object.address(), None, *found))
    }

    pub(super) fn log(&self, resource: &Address, step: &str, line: &str) {
        let line = self.cx.secrets.mask(line);
        self.journal.announce(EventKind::Log {
            resource: resource.clone(),
            step: step.into(),
            line,
        });
    }

    /// Runs a step to its end. If the object has an open intent, it is that step which goes on.
    pub(super) async fn step(
        self: &Arc<Self>,
        id: &ObjectId,
        step: Step,
        update: Option<Spec>,
    ) -> Outcome {
        self.step_as(id, step, update, Manner::default()).await
    }

    pub(super) async fn teardown_step(
        self: &Arc<Self>,
        id: &ObjectId,
        step: Step,
        going_too: bool,
    ) -> Outcome {
        self.step_as(id, step, None, Manner { going_too, ..Manner::default() }).await
    }

    /// The action that the run is for, unless an earlier run saw it to its end.
    pub(super) async fn act(self: &Arc<Self>) -> Outcome {
        let Some(Errand { object: id, invocation }) = self.journal.read(|it| it.errand.clone())
        else {
            return Ok(());
        };
        let object = self.object(&id).ok_or(Halt::Stopped)?;
        if object.intent.is_none() {
            let (key, action) = (StepKey::new(self.cx.engine.fresh_id()), Some(invocation));
            self.journal.write(Entry::StepBegan(
                id.clone(),
                Intent { step: Step::Update, key, update: None, action },
            ));
        }
        let manner = Manner { just_begun: object.intent.is_none(), ..Manner::default() };
        self.step_as(&id, Step::Update, None, manner).await?;
        // It may have restarted the machine.
        self.cx.engine.machines.disconnect(&id).await;
        let resource = object.address().clone();
        self.journal.announce(EventKind::ResourceDone { resource, action: Action::Act });
        Ok(())
    }

    pub(super) async fn finish_outdated(self: &Arc<Self>, id: &ObjectId, step: Step) -> Outcome {
        self.step_as(id, step, None, Manner { outdated: true, ..Manner::default() }).await
    }

    pub(super) async fn learn_what_was_made(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let learnt = self
            .step_as(
                id,
                Step::Create,
                None,
                Manner { until_known: true, outdated: true, ..Manner::default() },
            )
            .await;
        let open = self.object(id).is_some_and(|object| object.intent.is_some());
        if open || matches!(learnt, Err(Halt::Stopped)) { learnt } else { Ok(()) }
    }

    async fn step_as(
        self: &Arc<Self>,
        id: &ObjectId,
        step: Step,
        update: Option<Spec>,
        manner: Manner,
    ) -> Outcome {
        let Some(object) = self.object(id) else { return Ok(()) };
        let binding = self.binding(&object).await?;
        if !binding.kind.has_step(step) && object.intent.is_none() {
            let intent = Intent { step, key: StepKey::default(), update, action: None };
            let done = Entry::StepDone { id: id.clone(), state: object.state, outputs: None };
            self.journal.write_all(|pending| {
                pending.entry(Entry::StepBegan(id.clone(), intent));
                pending.entry(done);
            });
            return Ok(());
        }
        let _seat = self.seat(&object).await;
        let limit = object.placement.timeout.unwrap_or(TIMEOUT);
        let action = action_of(&object);
        let name = action.map_or(step.as_str(), |_| "action");
        let mut attempt = Attempt::new(self, &object, name, limit).announced();
        let mut retries = action.map_or(object.placement.retry, |_| 0);
        let mut backoff = Backoff::new();
        let setback = loop {
            let Err(setback) =
                Box::pin(self.try_step(&mut attempt, &binding, step, &update, manner)).await
            else {
                if object.machine.is_none() && !binding.kind.plugin.grant().is_inert() {
                    self.look_again_at_machines(&object).await;
                }
                return Ok(());
            };
            let Setback::Failed(failure) = &setback else { break setback };
            self.journal.write(Entry::StepFailed(id.clone()));
            if self.is_stopping() {
                return Err(Halt::Stopped);
            }
            if retries == 0
                || !matches!(
                    attempt.until(sleep(backoff.pause(&self.cx.engine))).await,
                    Ok(Some(()))
                )
            {
                break setback;
            }
            retries -= 1;
            attempt.retrying(&failure.message);
        };
        let what = match (action, step) {
            (Some(action), _) => format!("could not do `{}`", action.name),
            (_, Step::Start | Step::Stop) => format!("could not {step}"),
            _ => format!("could not be {step}d"),
        };
        Err(self.halt(&object, name, &what, setback))
    }

    /// All the calls under one key.
    async fn try_step(
        self: &Arc<Self>,
        attempt: &mut Attempt<'_>,
        binding: &Binding,
        step: Step,
        update: &Option<Spec>,
        manner: Manner,
    ) -> Result<(), Setback> {
        let id = &attempt.object.id;
        let mut workplace = match step {
            Step::Stop | Step::Delete => attempt.reach_machine(manner.going_too).await?,
            _ if manner.going_too => attempt.reach_machine(true).await?,
            _ => attempt.reach_booted_machine().await?,
        };
        let mut call = self.open(attempt, binding, step, update).await?;
        call.request.replay &= !manner.just_begun;
        let (mut backoff, mut progressed, lines) =
            (Backoff::new(), Instant::now(), AtomicUsize::new(0));
        let mut last_look = false;
        loop {
            call.reach.workplace.clone_from(&workplace);
            let (state, next) = match self.call_once(attempt, binding, step, &call).await? {
                plugin::Outcome::Done { state, outputs } => {
                    return self.finish(attempt, binding, step, state, outputs);
                }
                plugin::Outcome::Pending { state, why, wake } => (state, Ok((why, wake))),
                plugin::Outcome::Failed { state, failure } => (state, Err(failure)),
            };
            if let Some(state) = state.filter(|state| *state != call.request.state) {
                call.request.state = state.clone();
                self.journal.write(Entry::StepPending { id: id.clone(), state });
            }
            let failure = match next {
                Err(failure) => failure,
                Ok(_) if last_look => return Err(Setback::Stopped),
                Ok((_, wake))
                    if manner.until_known && !call.request.state.is_null()
                        || manner.outdated && matches!(wake, Wake::Signal(_)) =>
                {
                    return Err(Setback::Failed(Failure::new(
                        FailureKind::Fatal,
                        "it is no longer wanted",
                    )));
                }
                Ok((why, wake)) => {
                    attempt.waiting(&why);
                    match self.wait(attempt, binding, &why, &wake, &call.reach, &lines).await {
                        // The job has been ended, and may have finished first. The plugin can tell.
                        Err(Setback::Stopped)
                            if self.cancel.is_cancelled() && matches!(wake, Wake::Job(_)) =>
                        {
                            self.kill_jobs(attempt.object).await;
                            last_look = true;
                            continue;
                        }
                        Err(Setback::Unreachable(failure)) => failure,
                        Err(setback) => return Err(setback),
                        Ok(()) => {
                            // After a crash, a plugin must find the state that it last acted on.
                            self.secure(binding).await?;
                            call.request.replay = false;
                            (backoff, progressed) = (Backoff::new(), Instant::now());
                            continue;
                        }
                    }
                }
            };
            if !failure.kind.may_pass() {
                return Err(Setback::Failed(failure));
            }
            call.request.replay = true;
            attempt.retrying(&failure.message);
            let paused = attempt.until(sleep(backoff.pause(&self.cx.engine))).await?;
            if paused.is_none()
                || progressed.elapsed() > attempt.object.placement.timeout.unwrap_or(PATIENCE)
            {
                return Err(Setback::Undecided(failure));
            }
            workplace = attempt.reach_machine(manner.going_too).await?;
        }
    }

    /// Makes the intent durable, or takes up the one that is open, and gives its call.
    async fn open(
        self: &Arc<Self>,
        attempt: &Attempt<'_>,
        binding: &Binding,
        step: Step,
        update: &Option<Spec>,
    ) -> Result<Call, Setback> {
        let (id, name) = (&attempt.object.id, attempt.name);
        let object = self.object(id).ok_or(Setback::Stopped)?;
        let intent = object.intent.clone().unwrap_or_else(|| {
            let intent = Intent {
                step,
                key: StepKey::new(self.cx.engine.fresh_id()),
                update: update.clone(),
                action: None,
            };
            self.journal.write(Entry::StepBegan(id.clone(), intent.clone()));
            intent
        });
        self.secure(binding).await?;
        let (run, resource) = (self.clone(), object.address().clone());
        let log = Box::new(move |line: &str| run.log(&resource, name, line));
        let call = self.cx.call_about(binding, &object, intent.update.as_ref(), Some(log)).await;
        let mut call = call.map_err(Setback::Undecided)?;
        (call.request.key, call.request.replay) =
            (intent.key, object.intent.is_some() || object.troubled);
        Ok(call)
    }

    /// Waits for the disk. A plugin that can reach nothing leaves nothing behind to lose track of.
    async fn secure(&self, binding: &Binding) -> Result<(), Setback> {
        if binding.kind.plugin.grant().is_inert() {
            return Ok(());
        }
        self.journal.sync().await.map_err(|_| Setback::Stopped)
    }

    async fn call_once(
        &self,
        attempt: &Attempt<'_>,
        binding: &Binding,
        step: Step,
        call: &Call,
    ) -> Result<plugin::Outcome, Setback> {
        let late = || {
            Setback::Undecided(
                attempt.timed_out(&format!("plugin `{}`", binding.kind.plugin_name())),
            )
        };
        let _turn = match self.is_stopping()
            && call.reach.workplace.is_some()
            && self.cancel.is_cancelled()
        {
            true => None,
            false => attempt.until(self.cx.turn(binding)).await?.ok_or_else(late)?,
        };
        while self.cx.standing() != Standing::Sure {
            attempt.until(sleep(WHILE_IN_DOUBT)).await?.ok_or_else(late)?;
        }
        let (plugin, Call { request, reach }) = (&binding.kind.plugin, call);
        let mut answer = match action_of(attempt.object) {
            Some(action) => plugin.act(action, request, reach),
            None => plugin.step(step, request, reach),
        };
        match attempt.until(&mut answer).await {
            Ok(outcome) => outcome.ok_or_else(late),
            Err(stopped) => timeout(GRACE, answer).await.map_err(|_| stopped),
        }
    }

    fn finish(
        &self,
        attempt: &Attempt<'_>,
        binding: &Binding,
        step: Step,
        state: Json,
        outputs: Option<Json>,
    ) -> Result<(), Setback> {
        let id = attempt.object.id.clone();
        let config =
            self.journal.read(|it| it.objects.get(&id).map(|it| it.coming_spec().config.clone()));
        let admit =
            |outputs| self.cx.admit_outputs(&binding.kind, outputs, &config.unwrap_or_default());
        let outputs = match (outputs, step) {
            (None, Step::Create) => Err(broken_rule(&binding.kind, "`create` gave no outputs")),
            (_, Step::Delete) => Ok(None),
            (outputs, _) => outputs.map(admit).transpose(),
        };
        match outputs {
            Ok(outputs) => {
                self.journal
                    .write_and_announce(Entry::StepDone { id, state, outputs }, attempt.done());
                Ok(())
            }
            Err(failure) => {
                // The object exists all the same, and its state is the way to delete it.
                self.journal.write(Entry::StepPending { id, state });
                Err(Setback::Failed(failure))
            }
        }
    }
}
