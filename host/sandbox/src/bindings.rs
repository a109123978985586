//! The types generated from the contract, and their translation to the model's.

use mortise_model::{Failure, FailureKind};

use crate::scope::printable;

wasmtime::component::bindgen!({
    path: "../../wit/plugin.wit",
    world: "plugin",
    imports: {
        "mortise:plugin/exec": async | trappable,
        "mortise:plugin/signals": async | trappable,
        default: trappable,
    },
    exports: { default: async },
});

pub(crate) use self::mortise::plugin::{exec, files, log, signals, types};

/// The version in the first line of `wit/plugin.wit`.
pub(crate) const CONTRACT_VERSION: &str = "1.0.0";

impl From<Failure> for types::Failure {
    fn from(failure: Failure) -> Self {
        let Failure { kind, message, hint, property, detail, code: _ } = failure;
        let kind = match kind {
            FailureKind::Invalid => types::FailureKind::Invalid,
            FailureKind::Denied => types::FailureKind::Denied,
            FailureKind::NotFound => types::FailureKind::NotFound,
            FailureKind::Conflict => types::FailureKind::Conflict,
            FailureKind::Throttled => types::FailureKind::Throttled,
            FailureKind::Transient => types::FailureKind::Transient,
            FailureKind::Fatal => types::FailureKind::Fatal,
        };
        Self { kind, message, hint, property, detail, state: None }
    }
}

impl From<types::Failure> for Failure {
    fn from(failure: types::Failure) -> Self {
        let kind = match failure.kind {
            types::FailureKind::Invalid => FailureKind::Invalid,
            types::FailureKind::Denied => FailureKind::Denied,
            types::FailureKind::NotFound => FailureKind::NotFound,
            types::FailureKind::Conflict => FailureKind::Conflict,
            types::FailureKind::Throttled => FailureKind::Throttled,
            types::FailureKind::Transient => FailureKind::Transient,
            types::FailureKind::Fatal => FailureKind::Fatal,
        };
        Self {
            kind,
            message: printable(&failure.message),
            hint: failure.hint.as_deref().map(printable),
            property: failure.property,
            detail: failure.detail.as_deref().map(printable),
            code: None,
        }
    }
}
