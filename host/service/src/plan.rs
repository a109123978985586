use indexmap::IndexMap;
use mortise_model::ids::PlanId;
use mortise_model::plugin::Effect;
use mortise_model::{Address, DeploymentName, Diagnostic, Digest, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::GoalKind;

/// What a run would do. In its values, `(secret)` and `(known after apply)` stand for what cannot
/// be shown.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// Only a saved plan has one.
    pub id: Option<PlanId>,
    pub deployment: DeploymentName,
    pub goal: GoalKind,
    pub target: String,
    /// Changes when what would happen does, or the record that it starts from.
    pub fingerprint: Digest,
    /// Each resource that something happens to, dependencies first. None means nothing to do.
    pub changes: Vec<PlannedChange>,
    /// How many resources stay as they are.
    pub unchanged: usize,
    pub outputs: IndexMap<String, Json>,
    /// Warnings.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedChange {
    pub resource: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    pub action: Action,
    /// What the properties alone do not explain, such as "its machine is replaced".
    pub reason: Option<String>,
    pub renamed_from: Option<Address>,
    /// The existing object that it adopts.
    pub import: Option<String>,
    pub properties: Vec<PropertyChange>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The object stays as it is. In a plan, it is only renamed or adopted.
    Keep,
    /// One of its actions is run.
    Act,
    /// An earlier run left it part of the way.
    Finish,
    /// In place.
    Update,
    /// In place, between a stop and a start.
    Restart,
    Replace,
    Create,
    Delete,
    /// It leaves the deployment and goes on existing.
    Forget,
}

impl From<Effect> for Action {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Update => Self::Update,
            Effect::Restart => Self::Restart,
            Effect::Replace => Self::Replace,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PropertyChange {
    pub property: String,
    pub before: Json,
    /// Equal to `before` when it is a file's content or a secret that changed.
    pub after: Json,
    /// What this change alone would take. Null for a new resource.
    pub effect: Option<Effect>,
}

/// How what exists differs from the record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    pub deployment: DeploymentName,
    /// None means no drift.
    pub resources: Vec<DriftedResource>,
    /// How many resources were read.
    pub compared: usize,
    /// Those whose types cannot read what exists, or whose machines do not answer.
    pub not_compared: Vec<Address>,
    /// A warning for each such machine.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DriftedResource {
    pub resource: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    pub gone: bool,
    /// `before` is the record, and `after` is what exists.
    pub properties: Vec<PropertyChange>,
}
