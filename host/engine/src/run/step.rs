//! One step of one object: its intent, its calls, its waits and retries, and its result.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mortise_model::machine::Workplace;
use mortise_model::manifest::Step;
use mortise_model::plugin::{self, Wake};
use mortise_model::{Address, Failure, FailureKind, Json, ObjectId, StepKey};
use mortise_service::EventKind;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Execution, Fault, Halt, Outcome};
use crate::context::{Binding, Call, broken_rule, diagnose};
use crate::record::{Entry, Intent, Object, Spec};
use crate::retry::Backoff;

/// For a step whose resource names no `timeout`.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a step's failures may pass before they are reported, with no progress in between.
const PATIENCE: Duration = Duration::from_secs(5 * 60);
/// How long a call that is under way gets to return when the run stops.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// A step or a `ready` check while it lasts.
pub(super) struct Attempt<'a> {
    pub run: &'a Arc<Execution>,
    pub object: &'a Object,
    pub name: &'static str,
    pub deadline: Instant,
    started: Instant,
    /// The last reason that was announced.
    said: String,
}

/// Why a step's calls ended without its being done.
pub(super) enum Setback {
    /// The step is over.
    Failed(Failure),
    /// It may have acted, or may yet, so its intent stays.
    Undecided(Failure),
    Unreachable(Failure),
    Stopped,
}

impl<'a> Attempt<'a> {
    pub fn begin(
        run: &'a Arc<Execution>,
        object: &'a Object,
        name: &'static str,
        limit: Duration,
    ) -> Self {
        run.journal.announce(EventKind::StepStarted {
            resource: object.address().clone(),
            step: name.into(),
        });
        let started = Instant::now();
        Self { run, object, name, deadline: started + limit, started, said: String::new() }
    }

    fn say(&mut self, text: &str, event: impl FnOnce(Address, String, String) -> EventKind) {
        if self.said != text {
            text.clone_into(&mut self.said);
            let masked = self.run.cx.secrets.mask(text);
            self.run.journal.announce(event(
                self.object.address().clone(),
                self.name.into(),
                masked,
            ));
        }
    }

    pub fn waiting(&mut self, why: &str) {
        self.say(why, |resource, step, why| EventKind::Waiting { resource, step, why });
    }

    fn retrying(&mut self, cause: &str) {
        self.say(cause, |resource, step, cause| EventKind::Retrying { resource, step, cause });
    }

    /// Waits for something, unless the run stops. None if the deadline comes first.
    pub async fn until<T>(&self, awaited: impl Future<Output = T>) -> Result<Option<T>, Setback> {
        tokio::select! {
            biased;
            () = self.run.stopping() => Err(Setback::Stopped),
            () = sleep_until(self.deadline) => Ok(None),
            value = awaited => Ok(Some(value)),
        }
    }

    pub fn done(&self) -> EventKind {
        let milliseconds = self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        EventKind::StepDone {
            resource: self.object.address().clone(),
            step: self.name.into(),
            milliseconds,
        }
    }

    pub fn timed_out(&self, waiting_for: &str) -> Failure {
        let waited = self.started.elapsed().as_secs_f64().round();
        Failure::new(
            FailureKind::Transient,
            format!("it was still waiting for {waiting_for} after {waited} s"),
        )
        .hint("if it only needs longer, raise its `timeout`")
    }
}

#[derive(Clone, Copy, Default)]
struct Manner {
    /// Its machine is about to stop or go, so is not worth a long wait.
    going_too: bool,
    /// Return as soon as the plugin has said what it made.
    until_known: bool,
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
        self.step_as(id, step, None, Manner { going_too, until_known: false }).await
    }

    pub(super) async fn learn_what_was_made(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let learnt = self
            .step_as(id, Step::Create, None, Manner { going_too: false, until_known: true })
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
            let intent = Intent { step, key: StepKey::default(), update };
            let done = Entry::StepDone { id: id.clone(), state: object.state, outputs: None };
            self.journal.write_all(|pending| {
                pending.entry(Entry::StepBegan(id.clone(), intent));
                pending.entry(done);
            });
            return Ok(());
        }
        let _seat = self.seat(&object).await;
        let limit = object.placement.timeout.unwrap_or(TIMEOUT);
        let mut attempt = Attempt::begin(self, &object, step.as_str(), limit);
        let (mut retries, mut backoff) = (object.placement.retry, Backoff::new());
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
        Err(self.halt(&object, step.as_str(), &format!("could not {step}"), setback))
    }

    /// Puts a setback on the line of the property at fault, or else of the resource.
    pub(super) fn halt(
        &self,
        object: &Object,
        step: &'static str,
        what: &str,
        setback: Setback,
    ) -> Halt {
        let (failure, unreachable) = match setback {
            Setback::Stopped => return Halt::Stopped,
            Setback::Failed(failure) | Setback::Undecided(failure) => (failure, false),
            Setback::Unreachable(failure) => (failure, true),
        };
        let resource = object.address().clone();
        let member = self.graph.by_address.get(&resource).and_then(|node| self.graph.member(*node));
        let span = match (member.map(|member| &member.declared), &failure.property) {
            (Some(declared), _) if step == "ready" => {
                declared.ready.as_ref().map_or(&declared.span, |it| &it.subject.span)
            }
            (Some(declared), Some(pointer)) => declared.with.span_of(pointer),
            (Some(declared), None) => &declared.span,
            (None, _) => &object.placement.span,
        };
        let error = *diagnose(&format!("`{resource}` {what}"), failure.clone(), span);
        Halt::Failed(Box::new(Fault { resource, step: Some(step), error, unreachable }))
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
        let mut workplace = attempt.reach_machine(manner.going_too).await?;
        let mut call = self.open(id, binding, step, update).await?;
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
                Ok(_) if manner.until_known && !call.request.state.is_null() => {
                    return Err(Setback::Failed(Failure::new(
                        FailureKind::Fatal,
                        "it is no longer wanted",
                    )));
                }
                Ok((why, wake)) => {
                    attempt.waiting(&why);
                    match self
                        .wait(attempt, binding, &why, &wake, workplace.as_deref(), &lines)
                        .await
                    {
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
        id: &ObjectId,
        binding: &Binding,
        step: Step,
        update: &Option<Spec>,
    ) -> Result<Call, Setback> {
        let object = self.object(id).ok_or(Setback::Stopped)?;
        let intent = object.intent.clone().unwrap_or_else(|| {
            let intent = Intent {
                step,
                key: StepKey::new(self.cx.engine.fresh_id()),
                update: update.clone(),
            };
            self.journal.write(Entry::StepBegan(id.clone(), intent.clone()));
            intent
        });
        // A plugin that can reach nothing leaves nothing behind to lose track of.
        if !binding.kind.plugin.grant().is_inert() {
            self.journal.sync().await.map_err(|_| Setback::Stopped)?;
        }
        let (run, resource) = (self.clone(), object.address().clone());
        let log = Box::new(move |line: &str| run.log(&resource, step.as_str(), line));
        let call = self.cx.call_about(binding, &object, intent.update.as_ref(), Some(log)).await;
        let mut call = call.map_err(Setback::Undecided)?;
        (call.request.key, call.request.replay) =
            (intent.key, object.intent.is_some() || object.troubled);
        Ok(call)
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
        let mut answer = binding.kind.plugin.step(step, &call.request, &call.reach);
        match attempt.until(&mut answer).await {
            Ok(outcome) => outcome.ok_or_else(late),
            Err(stopped) => timeout(GRACE, answer).await.map_err(|_| stopped),
        }
    }

    async fn wait(
        &self,
        attempt: &Attempt<'_>,
        binding: &Binding,
        why: &str,
        wake: &Wake,
        workplace: Option<&dyn Workplace>,
        lines: &AtomicUsize,
    ) -> Result<(), Setback> {
        match (wake, workplace) {
            (Wake::Delay(delay), _) => {
                let woken = attempt.until(sleep((*delay).max(Duration::from_millis(1)))).await?;
                woken.ok_or_else(|| Setback::Undecided(attempt.timed_out(why)))
            }
            (Wake::Job(key), Some(workplace)) => {
                let show = |line: &str| {
                    lines.fetch_add(1, Ordering::Relaxed);
                    self.log(attempt.object.address(), attempt.name, line);
                };
                let Some(ended) = attempt
                    .until(workplace.follow(key, lines.load(Ordering::Relaxed), &show))
                    .await?
                else {
                    let ended = self.kill_jobs(attempt.object).await;
                    return Err(if ended { Setback::Failed } else { Setback::Undecided }(
                        attempt.timed_out(why),
                    ));
                };
                ended.map(|()| lines.store(0, Ordering::Relaxed)).map_err(Setback::Unreachable)
            }
            _ => Err(Setback::Failed(broken_rule(
                &binding.kind,
                "it waits for a job or a signal that it cannot have",
            ))),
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
