//! A step while it lasts: its deadline, what it waits for, and how it can fall short.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mortise_model::plugin::{Reach, Wake};
use mortise_model::{Address, Failure, FailureKind};
use mortise_service::EventKind;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Execution, Fault, Halt};
use crate::context::{Binding, broken_rule, diagnose};
use crate::record::Object;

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
    pub fn new(
        run: &'a Arc<Execution>,
        object: &'a Object,
        name: &'static str,
        limit: Duration,
    ) -> Self {
        let started = Instant::now();
        Self { run, object, name, deadline: started + limit, started, said: String::new() }
    }

    #[must_use]
    pub fn announced(self) -> Self {
        let (resource, step) = (self.object.address().clone(), self.name.into());
        self.run.journal.announce(EventKind::StepStarted { resource, step });
        self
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

    pub fn retrying(&mut self, cause: &str) {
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

impl Execution {
    /// Waits for what a plugin's `pending` named.
    pub(super) async fn wait(
        &self,
        attempt: &Attempt<'_>,
        binding: &Binding,
        why: &str,
        wake: &Wake,
        reach: &Reach,
        lines: &AtomicUsize,
    ) -> Result<(), Setback> {
        match (wake, &reach.workplace, &reach.signals) {
            (Wake::Delay(delay), ..) => {
                let woken = attempt.until(sleep((*delay).max(Duration::from_millis(1)))).await?;
                woken.ok_or_else(|| Setback::Undecided(attempt.timed_out(why)))
            }
            (Wake::Signal(url), _, Some(signals)) => {
                match attempt.until(signals.next(url)).await? {
                    Some(woken) => woken.map_err(Setback::Unreachable),
                    None => Err(Setback::Failed(attempt.timed_out(why))),
                }
            }
            (Wake::Job(key), Some(workplace), _) => {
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
}
