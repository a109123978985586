//! Reads what a plugin returns, trusting none of it.

use std::time::Duration;

use mortise_model::plugin::{Metrics, Outcome, Wake};
use mortise_model::{Failure, FailureKind, Json};
use serde::de::DeserializeOwned;

use crate::bindings::types;
use crate::limit::Breach;
use crate::manifest::is_name;
use crate::scope::{Scope, printable};

pub(crate) fn within_limit<'a>(
    scope: &Scope,
    parts: impl IntoIterator<Item = &'a String>,
) -> Result<(), Failure> {
    let size: usize = parts.into_iter().map(String::len).sum();
    if size as u64 > scope.host.limits.plugin_output_bytes {
        return Err(scope.breached(Breach::Answer));
    }
    Ok(())
}

pub(crate) fn json<T: DeserializeOwned>(scope: &Scope, text: &String) -> Result<T, Failure> {
    within_limit(scope, [text])?;
    serde_json::from_str(text).map_err(|error| {
        let (plugin, function) = (scope.plugin(), scope.function);
        let message = format!("{plugin} gave a malformed answer to `{function}`: {error}");
        Failure::new(FailureKind::Fatal, printable(&message))
            .hint("this is a fault in the plugin, so tell its author")
    })
}

/// They are stored every round, and their names become labels.
pub(crate) fn metrics(scope: &Scope, metrics: &Metrics) -> Result<(), Failure> {
    const MOST: usize = 32;
    let fault = match metrics.keys().find(|name| !is_name(name, "_")) {
        Some(_) => "a name that is not up to 64 letters, digits and `_`".to_owned(),
        None if metrics.len() > MOST => format!("more than {MOST} of them"),
        None => return Ok(()),
    };
    Err(Failure::new(FailureKind::Fatal, format!("{} gave {fault}", scope.plugin())))
}

pub(crate) fn failure(scope: &Scope, failure: types::Failure) -> Failure {
    let optional = [&failure.hint, &failure.property, &failure.detail];
    match within_limit(scope, optional.into_iter().flatten().chain([&failure.message])) {
        Ok(()) => scope.explain(failure.into()),
        Err(too_large) => too_large,
    }
}

pub(crate) fn outcome(scope: &Scope, outcome: types::Outcome) -> Result<Outcome, Failure> {
    let optional =
        |text: &Option<String>| text.as_ref().map(|t| json::<Json>(scope, t)).transpose();
    Ok(match outcome {
        types::Outcome::Done(done) => {
            let state = json(scope, &done.state)?;
            // The object exists whatever is wrong with its outputs, so its state is kept.
            match optional(&done.outputs) {
                Ok(outputs) => Outcome::Done { state, outputs },
                Err(failure) => Outcome::Failed { state: Some(state), failure },
            }
        }
        types::Outcome::Pending(pending) => {
            let state = optional(&pending.state)?;
            within_limit(scope, [&pending.why])?;
            let wake = match pending.wake {
                types::Wake::Delay(ms) => Wake::Delay(Duration::from_millis(ms.into())),
                types::Wake::Job(key) => within_limit(scope, [&key]).map(|()| Wake::Job(key))?,
                types::Wake::Signal(url) => {
                    within_limit(scope, [&url]).map(|()| Wake::Signal(url))?
                }
            };
            Outcome::Pending { state, why: printable(&pending.why), wake }
        }
        types::Outcome::Failed(failed) => {
            Outcome::Failed { state: optional(&failed.state)?, failure: failure(scope, failed) }
        }
    })
}
