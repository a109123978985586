//! For providers: what is remembered of a cloud's object, and the waiting that a cloud calls for
//! when it is slow to list what it has made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Failure, FailureKind, Outcome, Request, Result, Wake, done, gone, keep, pending};

/// An ID that the cloud itself gave out is waited for this many times longer than any other.
const OWN_ID_PATIENCE: f64 = 12.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The cloud's name for the object.
    pub id: Option<String>,
    /// The cloud has admitted to `id`, so "not found" now means gone.
    pub seen: bool,
    /// A call that creates may have acted without its answer arriving.
    pub in_doubt: bool,
    /// Whatever else the provider must remember of the object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub notes: BTreeMap<String, String>,
    /// How often this step has waited for the object to get somewhere.
    pub polls: u32,
    /// How often it has waited for something to appear.
    misses: u32,
}

/// Where one call of a step got to.
pub enum Turn<O> {
    Done(O),
    /// Done, with the outputs as they were.
    Unchanged,
    Gone,
    /// Completes "waiting for ...".
    Wait(String),
    /// Something that may exist is not listed.
    Missing,
}

/// One call of a step. Whatever it learns is remembered, however it ends.
pub struct Attempt {
    pub state: State,
    settings: Settings,
}

#[derive(Deserialize)]
#[serde(default)]
struct Settings {
    /// How long the cloud may deny that something new exists before it is believed.
    lag_seconds: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { lag_seconds: 5.0 }
    }
}

impl State {
    /// Of an object that the cloud has just listed.
    pub fn of(id: &str) -> Self {
        Self { id: Some(id.to_owned()), seen: true, ..Self::default() }
    }

    fn has_waited(&self, seconds: f64) -> bool {
        let delays = (0..self.misses).map(Wake::backoff_delay);
        delays.map(|delay| delay.as_secs_f64()).sum::<f64>() >= seconds
    }
}

impl Attempt {
    pub fn run<C, O>(
        request: &Request<C, State>,
        step: impl FnOnce(&mut Self) -> Result<Turn<O>>,
    ) -> Outcome<O, State> {
        let mut state = request.state.clone().unwrap_or_default();
        state.in_doubt |= request.replay;
        let mut attempt = Self { state, settings: request.target.settings()? };
        // The lost call found its wait over too, so it may have made the object a moment ago.
        if request.replay && attempt.state.id.is_none() && !attempt.may_be_lag() {
            attempt.state.misses = 0;
        }
        let turn = match step(&mut attempt) {
            Err(failure) if failure.kind == FailureKind::NotFound && attempt.may_be_lag() => {
                Ok(Turn::Missing)
            }
            turn => turn,
        };

        let state = attempt.state;
        let settled = State { in_doubt: false, polls: 0, misses: 0, ..state.clone() };
        match turn {
            Ok(Turn::Done(outputs)) => done(settled, outputs),
            Ok(Turn::Unchanged) => keep(settled),
            Ok(Turn::Gone) => gone(),
            Ok(Turn::Wait(why)) => {
                let wake = Wake::backoff(state.polls);
                pending(State { polls: state.polls + 1, ..state }, why, wake)
            }
            Ok(Turn::Missing) => {
                let wake = Wake::backoff(state.misses);
                pending(State { misses: state.misses + 1, ..state }, "the cloud to catch up", wake)
            }
            Err(failure) => Err(failure.keeping(&State { in_doubt: state.in_doubt, ..settled })),
        }
    }

    /// Whether it is too soon to believe that something does not exist.
    pub fn may_be_lag(&self) -> bool {
        !self.state.has_waited(self.settings.lag_seconds)
    }

    /// Records what the call that creates the object came to.
    pub fn created(&mut self, result: Result<String>) -> Result<String> {
        let id =
            result.inspect_err(|why| self.state.in_doubt |= why.kind == FailureKind::Transient)?;
        let notes = std::mem::take(&mut self.state.notes);
        self.state = State { id: Some(id.clone()), notes, ..State::default() };
        Ok(id)
    }

    pub fn saw(&mut self, id: &str) {
        (self.state.id, self.state.seen) = (Some(id.to_owned()), true);
    }

    /// For `create`, when the object that it made is not listed. Once it gives up, the next
    /// attempt looks by its mark and otherwise starts afresh.
    pub fn not_listed_yet<O>(&mut self) -> Result<Turn<O>> {
        if !self.state.has_waited(self.settings.lag_seconds * OWN_ID_PATIENCE) {
            return Ok(Turn::Missing);
        }
        let failure = self.vanished();
        self.state = State { in_doubt: true, ..State::default() };
        Err(failure)
    }

    /// For `update`, when the object is not listed.
    pub fn vanished(&self) -> Failure {
        let id = self.state.id.as_deref().unwrap_or("the object");
        Failure::fatal(format!("{id} no longer exists"))
            .hint("something else deleted it; `drift` records that, and `up` makes another")
    }

    /// For `delete`, when the object is not listed.
    pub fn gone_unless_new<O>(&self) -> Turn<O> {
        if self.state.seen || !self.may_be_lag() { Turn::Gone } else { Turn::Missing }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Progress;

    /// Calls a step until it ends, and returns how long it asked to wait in all.
    fn finish(
        state: Option<State>,
        step: impl Fn(&mut Attempt) -> Result<Turn<()>>,
    ) -> (Outcome<(), State>, Duration) {
        let mut request: Request<(), State> = Request { state, ..Request::default() };
        let mut waited = Duration::ZERO;
        loop {
            match Attempt::run(&request, &step) {
                Ok(Progress::Pending { state, wake: Wake::Delay(delay), .. }) => {
                    request.state = Some(state);
                    waited += delay;
                }
                end => return (end, waited),
            }
        }
    }

    #[test]
    fn what_is_not_found_is_waited_for_and_then_reported() {
        let (end, waited) = finish(None, |_| Err(Failure::not_found("no such group")));
        assert_eq!(end.unwrap_err().message, "no such group");
        assert!((5..8).contains(&waited.as_secs()), "{waited:?}");
    }

    #[test]
    fn a_delete_allows_for_lag_only_if_the_object_was_never_seen() {
        let delete = |attempt: &mut Attempt| Ok(attempt.gone_unless_new());
        assert!(finish(None, delete).1.as_secs() >= 5);
        assert_eq!(finish(Some(State::of("i-1")), delete).1, Duration::ZERO);
    }

    #[test]
    fn a_wait_that_was_over_starts_again_once_a_call_is_lost() {
        let state = State { in_doubt: true, misses: 100, ..State::default() };
        for replay in [false, true] {
            let request: Request<(), State> =
                Request { state: Some(state.clone()), replay, ..Request::default() };
            let outcome = Attempt::run(&request, |attempt| Ok(Turn::Done(attempt.may_be_lag())));
            assert!(
                matches!(outcome, Ok(Progress::Done { outputs, .. }) if outputs == Some(replay))
            );
        }
    }

    #[test]
    fn only_a_create_that_may_have_acted_leaves_doubt() {
        for (kind, in_doubt) in [(FailureKind::Transient, true), (FailureKind::Throttled, false)] {
            let mut attempt = Attempt { state: State::default(), settings: Settings::default() };
            attempt.created(Err(Failure::new(kind, "no"))).unwrap_err();
            assert_eq!(attempt.state.in_doubt, in_doubt);
        }
    }
}
