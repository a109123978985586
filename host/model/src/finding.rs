//! What `validate`, `review` and `preflight` report. `wit/plugin.wit` describes each field.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Fix;
use crate::{Address, Json, Severity};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: String,
    pub message: String,
    pub help: Option<String>,
    pub property: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub excerpt: Option<Excerpt>,
    pub fix: Option<Fix>,
    /// With one, it is reported only online, and only if that holds.
    pub provided: Option<Condition>,
    /// In a review, the resource that `property` belongs to.
    pub resource: Option<Address>,
    /// In a review, the index of the traffic that it is about.
    pub traffic: Option<usize>,
}

impl Finding {
    pub fn new(severity: Severity, code: &str, message: String) -> Self {
        let (help, property, file, line, excerpt, fix, provided, resource, traffic) =
            Default::default();
        let code = code.to_owned();
        Self {
            severity,
            code,
            message,
            help,
            property,
            file,
            line,
            excerpt,
            fix,
            provided,
            resource,
            traffic,
        }
    }
}

/// A fault inside a text, with its neighbours on that line, by which the host finds it in a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub before: String,
    pub fault: String,
    pub after: String,
}

/// What only the host can find out, since it takes its keys, its logins or the whole plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    /// All that is to be made needs more of this quota than is free. This resource `needs` so many.
    OverQuota { quota: String, free: u64, needs: u64 },
    /// The host must log in to this machine, and has no private half of this key.
    NoPrivateKey { public_key: String },
    /// The resource is on an existing machine, which lacks this program.
    NoProgram { program: String },
    /// The resource is on an existing machine, where it cannot become root without a password.
    NoSudo,
    /// This existing machine calls itself something else.
    OtherName { name: String },
    /// Another type's `preflight` finds fault with this config. Its findings are the ones shown.
    RefusedBy {
        #[serde(rename = "type")]
        type_name: String,
        config: Json,
    },
    /// One that a later contract added. It never holds.
    #[serde(other)]
    Other,
}
