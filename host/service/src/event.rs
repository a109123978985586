use mortise_model::{Address, Diagnostic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Action, Decision, GoalKind, RunStatus, Time};

/// Something that happened in a run, or that a policy decided.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Rises by one from 1, over all of a deployment's runs.
    pub number: u64,
    pub run: u32,
    pub at: Time,
    #[serde(flatten)]
    pub kind: EventKind,
}

/// A `step` is one of a plugin's (`create`, `configure`, `start`, `stop`, `update`, `delete`),
/// `action`, or the engine's `ready`. Later releases may add kinds, which a client should pass over.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    RunStarted {
        goal: GoalKind,
        who: String,
        /// The resources that it will work on.
        resources: Vec<Outline>,
    },
    StepStarted {
        resource: Address,
        step: String,
    },
    /// Completes "waiting for ...". Sent when the reason changes.
    Waiting {
        resource: Address,
        step: String,
        why: String,
    },
    /// A failure that may pass. Sent when the cause changes.
    Retrying {
        resource: Address,
        step: String,
        cause: String,
    },
    Log {
        resource: Address,
        step: String,
        line: String,
    },
    StepDone {
        resource: Address,
        step: String,
        milliseconds: u64,
    },
    /// `action` is what was really done, which is never more than was planned. A replacement ends
    /// twice: with `replace` for the new object, and with `delete` for the old one.
    ResourceDone {
        resource: Address,
        action: Action,
    },
    /// `step` is null if it failed between steps.
    ResourceFailed {
        resource: Address,
        step: Option<String>,
        error: Box<Diagnostic>,
        /// It was its machine that could not be used.
        unreachable: bool,
    },
    ResourceBlocked {
        resource: Address,
        by: Address,
    },
    RunEnded {
        status: RunStatus,
        undone_by: Option<u32>,
    },
    /// One that starts no run has the number of the run before it.
    PolicyDecided(Decision),
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    pub name: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    pub action: Action,
    /// What it is built on. Deleting goes the other way.
    pub depends_on: Vec<Address>,
    /// The machine that it is on.
    pub on: Option<Address>,
    pub phase: Option<String>,
}
