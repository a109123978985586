//! Routes each exported function to the type that the request names.

use serde::Serialize;

use super::bindings::exports::mortise::plugin::{
    actions, console, lifecycle, metrics, migration, preflight, review,
};
use super::wit;
use crate::request::RawRequest;
use crate::{AnyType, Outcome, Plugin, Progress, Result, Step, Wake};

/// Implemented by `export!`.
pub trait Exported {
    const PLUGIN: Plugin;
}

fn route<P: Exported, T>(
    request: &str,
    call: impl FnOnce(&dyn AnyType, RawRequest) -> Result<T>,
) -> Result<T> {
    // Without this the host would see only a trap, since there is no standard error.
    std::panic::set_hook(Box::new(|panic| crate::log(panic.to_string())));
    let request: RawRequest = serde_json::from_str(request)?;
    call(P::PLUGIN.type_named(&request.type_name)?, request)
}

fn answer(result: Result<impl Serialize>) -> Result<String, wit::Failure> {
    result.and_then(|value| Ok(serde_json::to_string(&value)?)).map_err(Into::into)
}

fn step<P: Exported>(step: Step, request: &str) -> wit::Outcome {
    outcome(route::<P, _>(request, |it, request| it.call_step(step, request)))
}

fn outcome(outcome: Outcome<String, String>) -> wit::Outcome {
    match outcome {
        Ok(Progress::Done { state, outputs }) => {
            wit::Outcome::Done(wit::Done { state: state.unwrap_or_else(|| "null".into()), outputs })
        }
        Ok(Progress::Pending { state, why, wake }) => {
            let wake = match wake {
                Wake::Delay(time) => {
                    wit::Wake::Delay(time.as_millis().try_into().unwrap_or(u32::MAX))
                }
                Wake::Job(key) => wit::Wake::Job(key),
                Wake::Signal(url) => wit::Wake::Signal(url),
            };
            wit::Outcome::Pending(wit::Pending { state: Some(state), why, wake })
        }
        Err(failure) => wit::Outcome::Failed(failure.into()),
    }
}

impl<P: Exported> lifecycle::Guest for P {
    fn describe() -> String {
        P::PLUGIN.manifest().to_string()
    }

    fn validate(request: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_validate(request)))
    }

    fn diff(request: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_diff(request)))
    }

    fn create(request: String) -> wit::Outcome {
        step::<P>(Step::Create, &request)
    }

    fn configure(request: String) -> wit::Outcome {
        step::<P>(Step::Configure, &request)
    }

    fn start(request: String) -> wit::Outcome {
        step::<P>(Step::Start, &request)
    }

    fn stop(request: String) -> wit::Outcome {
        step::<P>(Step::Stop, &request)
    }

    fn update(request: String) -> wit::Outcome {
        step::<P>(Step::Update, &request)
    }

    fn delete(request: String) -> wit::Outcome {
        step::<P>(Step::Delete, &request)
    }

    fn read(request: String) -> Result<Option<String>, wit::Failure> {
        route::<P, _>(&request, |it, request| it.call_read(request)).map_err(Into::into)
    }
}

impl<P: Exported> preflight::Guest for P {
    fn preflight(request: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_preflight(request)))
    }
}

impl<P: Exported> review::Guest for P {
    fn review(request: String, blueprint: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, _| {
            Ok(it.call_review(&serde_json::from_str(&blueprint)?))
        }))
    }
}

impl<P: Exported> console::Guest for P {
    fn console(request: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_console(request)))
    }
}

impl<P: Exported> migration::Guest for P {
    fn migrate(request: String, from_version: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_migrate(request, &from_version)))
    }
}

impl<P: Exported> actions::Guest for P {
    fn act(request: String, action: String, arguments: String) -> wit::Outcome {
        outcome(route::<P, _>(&request, |it, request| {
            it.call_act(request, &action, &serde_json::from_str(&arguments)?)
        }))
    }
}

impl<P: Exported> metrics::Guest for P {
    fn metrics(request: String) -> Result<String, wit::Failure> {
        answer(route::<P, _>(&request, |it, request| it.call_metrics(request)))
    }
}
