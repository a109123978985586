use mortise_model::Address;
use mortise_model::plugin::Metrics;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;

/// What a server saw when it last looked at a deployment.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub at: Time,
    /// The server's host name.
    pub watcher: String,
    /// No server has looked for several rounds, or a run has begun since.
    pub stale: bool,
    /// Each machine that Mortise logs in to, and each resource with a check or metrics.
    pub resources: Vec<ResourceHealth>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResourceHealth {
    pub name: Address,
    pub state: HealthState,
    /// When it was first seen in this state.
    pub since: Time,
    /// What was seen, if anything is amiss.
    pub seen: Option<String>,
    pub metrics: Metrics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HealthState {
    Healthy,
    /// Its machine answers, and its `ready` check does not pass.
    Failing,
    /// It is a machine that does not answer.
    Unreachable,
    /// It is a machine that Mortise switched off.
    Off,
    /// It could not be looked at.
    Unknown,
}

/// The recent values of one metric, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Series {
    pub resource: Address,
    pub metric: String,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub at: Time,
    pub value: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PolicyStatus {
    pub name: String,
    pub kind: PolicyKind,
    /// What it does, in words.
    pub about: String,
    /// For `scale`: the value that its input has now.
    pub size: Option<u32>,
    pub budget: u32,
    /// How many runs count against the budget now.
    pub spent: u32,
    /// Its last verdict, while that is `hold`, `stop` or `report`.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PolicyKind {
    Heal,
    Scale,
    Drift,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
// Client generators drop the `kind` that an event would put beside a `$ref`.
#[schemars(inline)]
pub struct Decision {
    pub policy: String,
    pub verdict: Verdict,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It started the run that the event belongs to.
    Act,
    /// It would act, and does once the reason has passed.
    Hold,
    /// It would act, and does not until somebody starts a run or the trouble ends.
    Stop,
    /// It found drift, which it was not asked to repair.
    Report,
    /// What it last told of is over.
    Clear,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub resource: Option<Address>,
    pub seen: String,
}

/// What came of a signed request to scale.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Triggered {
    #[serde(flatten)]
    pub decision: Decision,
    /// The number of the run that it started.
    pub run: Option<u32>,
}

/// What `store prune` deleted.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    pub events: u64,
    pub plugin_calls: u64,
}
