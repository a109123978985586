use indexmap::IndexMap;
use mortise_model::store::Holder;
use mortise_model::{Address, DeploymentName, Diagnostic, Digest, Json, ObjectId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Health, Plan, PolicyStatus, Time};

/// A deployment's line in a listing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub name: DeploymentName,
    pub status: DeploymentStatus,
    pub target: String,
    pub revision: u32,
    /// How many objects it has.
    pub resources: usize,
    pub last_run: u32,
    pub updated: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeploymentStatus {
    Running,
    Ready,
    Failed,
    Cancelled,
    /// The process that ran it stopped.
    Interrupted,
    Destroyed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub name: DeploymentName,
    pub status: DeploymentStatus,
    pub target: String,
    pub revision: u32,
    /// The client's folder that the blueprint came from.
    pub origin: Option<String>,
    pub holder: Option<Holder>,
    pub last_run: Run,
    /// What exists, and what the last run has yet to make.
    pub resources: Vec<ResourceStatus>,
    pub outputs: IndexMap<String, Json>,
    /// The digest of each plugin that it has pinned.
    pub plugins: IndexMap<String, Digest>,
    /// The number of the last event that this reflects.
    pub last_event: u64,
    /// Null until a server has looked at it.
    pub health: Option<Health>,
    pub policies: Vec<PolicyStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResourceStatus {
    pub name: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    /// Mortise's ID for the real thing, which a replacement changes. Null until it is begun.
    pub object: Option<ObjectId>,
    pub status: ResourceState,
    pub target: String,
    pub on: Option<Address>,
    pub depends_on: Vec<Address>,
    pub outputs: Json,
    pub error: Option<Diagnostic>,
    /// What can be run on it by name.
    pub actions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResourceState {
    /// The run has not come to it.
    Pending,
    Working,
    Ready,
    Failed,
    /// Something that it needs has failed.
    Blocked,
    /// Its run stopped part of the way.
    Unfinished,
    /// Another object has taken its place, and it is yet to be deleted.
    Replaced,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub deployment: DeploymentName,
    /// Rises by one from 1.
    pub number: u32,
    pub goal: GoalKind,
    pub revision: u32,
    pub status: RunStatus,
    pub who: String,
    /// The policy that started it. Null if a person did.
    pub policy: Option<String>,
    pub started: Time,
    pub ended: Option<Time>,
    /// The number of its `run_started` event.
    pub first_event: u64,
    /// Why it failed.
    pub diagnostics: Vec<Diagnostic>,
    /// The run that undoes it, which `rollback` in its order asked for.
    pub undone_by: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalKind {
    Up,
    Down,
    Rollback,
    Heal,
    Scale,
    /// However it ends, the deployment keeps the status that it had.
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    Interrupted,
}

impl RunStatus {
    /// Some process has it, or a server will resume it.
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Running | Self::Interrupted)
    }
}

/// A run that has just begun, and what it will do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    pub run: Run,
    pub plan: Plan,
}

/// Oldest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// Those that can be rolled back to. `down` ends them all.
    pub revisions: Vec<RevisionInfo>,
    pub runs: Vec<Run>,
}

/// One blueprint with its files, inputs and target.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevisionInfo {
    pub number: u32,
    pub created: Time,
    pub entry: String,
    pub target: String,
    pub inputs: IndexMap<String, Json>,
    /// Some run has reached it.
    pub applied: bool,
    pub current: bool,
}
