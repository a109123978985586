//! What a step or a `read` returns.

use std::time::Duration;

use serde::Serialize;

use crate::{Json, Result};

/// What a step returns, for a type with the outputs `O` and the state `S`.
pub type Outcome<O, S = ()> = Result<Progress<O, S>>;

/// Made by [`done`], [`keep`], [`gone`] and [`pending`].
#[derive(Debug)]
pub enum Progress<O, S> {
    Done { state: Option<S>, outputs: Option<O> },
    Pending { state: S, why: String, wake: Wake },
}

/// What the host waits for before it calls the step again.
#[derive(Clone, Debug, PartialEq)]
pub enum Wake {
    Delay(Duration),
    /// The end of the job with this key.
    Job(String),
    /// The next signal sent to this URL.
    Signal(String),
}

impl Wake {
    /// Waits for [`Wake::backoff_delay`].
    pub fn backoff(polls: u32) -> Self {
        Self::Delay(Self::backoff_delay(polls))
    }

    /// A delay for something that has been looked at `polls` times: 25 ms at first, and half as
    /// long again each time, up to 2 s.
    pub fn backoff_delay(polls: u32) -> Duration {
        let milliseconds = (0..polls.min(12)).fold(25, |delay, _| delay * 3 / 2);
        Duration::from_millis(milliseconds.min(2000))
    }
}

/// The step is finished.
pub fn done<O, S>(state: S, outputs: O) -> Outcome<O, S> {
    Ok(Progress::Done { state: Some(state), outputs: Some(outputs) })
}

/// The step is finished, and the outputs stay as they were.
pub fn keep<O, S>(state: S) -> Outcome<O, S> {
    Ok(Progress::Done { state: Some(state), outputs: None })
}

/// The object no longer exists.
pub fn gone<O, S>() -> Outcome<O, S> {
    Ok(Progress::Done { state: None, outputs: None })
}

/// The step is to be called again with this state. `why` completes "waiting for ...".
pub fn pending<O, S>(state: S, why: impl Into<String>, wake: Wake) -> Outcome<O, S> {
    Ok(Progress::Pending { state, why: why.into(), wake })
}

/// What `read` saw.
#[derive(Debug, Serialize)]
pub struct Observed<O, S = ()> {
    state: S,
    outputs: O,
    config: serde_json::Map<String, Json>,
}

impl<O, S> Observed<O, S> {
    /// An object that is just as its config says.
    pub fn new(state: S, outputs: O) -> Self {
        Self { state, outputs, config: serde_json::Map::new() }
    }

    /// Records what a top-level property really is, with null for one that is no longer set.
    pub fn differs(&mut self, property: &str, actual: impl Into<Json>) {
        self.config.insert(property.to_owned(), actual.into());
    }
}
