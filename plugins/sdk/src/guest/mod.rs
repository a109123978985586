//! The WebAssembly side of the contract. Generated types go no further than this module.

mod exports;
mod http;
pub(crate) mod imports;

pub use exports::Exported;

pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        inline: "
            package mortise:sdk;

            world sdk {
                include mortise:plugin/plugin@1.0.0;
                export mortise:plugin/preflight@1.0.0;
                export mortise:plugin/review@1.0.0;
                export mortise:plugin/console@1.0.0;
                export mortise:plugin/migration@1.0.0;
                export mortise:plugin/actions@1.0.0;
                export mortise:plugin/metrics@1.0.0;
            }
        ",
        world: "mortise:sdk/sdk",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_component",
    });
}

use bindings::mortise::plugin::types as wit;

use crate::{Failure, FailureKind};

impl From<Failure> for wit::Failure {
    fn from(failure: Failure) -> Self {
        let Failure { kind, message, hint, property, detail, state } = failure;
        let kind = match kind {
            FailureKind::Invalid => wit::FailureKind::Invalid,
            FailureKind::Denied => wit::FailureKind::Denied,
            FailureKind::NotFound => wit::FailureKind::NotFound,
            FailureKind::Conflict => wit::FailureKind::Conflict,
            FailureKind::Throttled => wit::FailureKind::Throttled,
            FailureKind::Transient => wit::FailureKind::Transient,
            FailureKind::Fatal => wit::FailureKind::Fatal,
        };
        Self { kind, message, hint, property, detail, state: state.map(String::from) }
    }
}

fn from_host(failure: wit::Failure) -> Failure {
    let wit::Failure { kind, message, hint, property, detail, state: _ } = failure;
    let kind = match kind {
        wit::FailureKind::Invalid => FailureKind::Invalid,
        wit::FailureKind::Denied => FailureKind::Denied,
        wit::FailureKind::NotFound => FailureKind::NotFound,
        wit::FailureKind::Conflict => FailureKind::Conflict,
        wit::FailureKind::Throttled => FailureKind::Throttled,
        wit::FailureKind::Transient => FailureKind::Transient,
        wit::FailureKind::Fatal => FailureKind::Fatal,
    };
    Failure { kind, message, hint, property, detail, state: None }
}
