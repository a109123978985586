//! What every type's steps share: doubt about a lost call, and work that ends out of sight.

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::{Failure, FailureKind, Outcome, Result};

pub type Request<C> = mortise_sdk::Request<C, State>;

/// The note of what the cloud last agreed to do.
const ASKED: &str = "asked";
/// The note of a server or volume that the cloud took on and then failed to make.
pub const FAILED: &str = "failed";

pub fn run<C, O>(
    request: &Request<C>,
    step: impl FnOnce(&Request<C>, &mut Attempt) -> Result<Turn<O>>,
) -> Outcome<O, State> {
    Attempt::run(request, |attempt| {
        let turn = step(request, attempt);
        match &turn {
            Ok(Turn::Done(_) | Turn::Unchanged) => drop(attempt.state.notes.remove(ASKED)),
            // A part that this call made may not be listed in the next.
            Err(failure)
                if matches!(failure.kind, FailureKind::NotFound | FailureKind::Transient) =>
            {
                attempt.state.in_doubt = true;
            }
            _ => {}
        }
        turn
    })
}

/// No call has been made for this object yet, so there is nothing to look for.
pub fn is_first<C>(request: &Request<C>) -> bool {
    request.state.is_none() && !request.replay
}

/// Comes before each call that makes something. It holds the step up while a lost request to
/// make the same may still be on its way.
pub fn rule_out_a_twin(attempt: &Attempt) -> Result<()> {
    if attempt.state.in_doubt && attempt.may_be_lag() {
        return Err(Failure::not_found("what an earlier call may have made is not listed"));
    }
    Ok(())
}

/// An earlier `create` reported that this one failed, so the next deletes it and tries another.
pub fn is_failed(attempt: &Attempt, id: &str) -> bool {
    attempt.state.notes.get(FAILED).is_some_and(|failed| failed == id)
}

/// For `create`, when the server or volume that it made is not there.
pub fn not_listed<O>(attempt: &mut Attempt) -> Result<Turn<O>> {
    if !attempt.state.notes.contains_key(FAILED) {
        return attempt.not_listed_yet();
    }
    // The old ID must be off the record before another is made, or a replay would not look for it.
    attempt.state = State::default();
    Ok(Turn::Wait("another try".into()))
}

/// Asks for work that the cloud does after it has answered, on an object that is idle.
///
/// When such work fails, the object just goes back to how it was. So to need the same work again
/// means that it failed, and `explain` says how. `goal` completes "waiting for ...".
pub fn ask_once<O>(
    attempt: &mut Attempt,
    goal: String,
    ask: impl FnOnce() -> Result<()>,
    explain: impl FnOnce() -> Failure,
) -> Result<Turn<O>> {
    if attempt.state.notes.get(ASKED) != Some(&goal) {
        ask()?;
        attempt.state.notes.insert(ASKED.into(), goal.clone());
        return Ok(Turn::Wait(goal));
    }
    if attempt.may_be_lag() {
        return Ok(Turn::Missing);
    }
    attempt.state.notes.remove(ASKED);
    Err(explain())
}

/// Puts a failure that is the config's fault on this property's line.
pub fn at(property: &str) -> impl Fn(Failure) -> Failure {
    move |failure| match failure.kind {
        FailureKind::Invalid | FailureKind::NotFound => failure.at(property),
        _ => failure,
    }
}

/// Says that a name came from the target's settings, since no line of the blueprint has it.
pub fn from_setting(setting: &str) -> impl Fn(Failure) -> Failure {
    move |mut failure| {
        if failure.kind == FailureKind::Invalid {
            failure.message += &format!(" (from the target's setting `{setting}`)");
        }
        failure
    }
}
