//! The bodies that ask for checks, plans and runs. The client writes them and the server reads them.

use indexmap::IndexMap;
use mortise_model::inventory::Inventory;
use mortise_model::{Address, DeploymentName, Digest, Json, Span};
use mortise_service::{ActOptions, HealOptions, Resize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::body::JsonBody;
use crate::name::Name;

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    /// An uploaded blueprint. Give this or `archive`.
    pub blueprint: Option<BlueprintRef>,
    /// A tar.gz or zip of the blueprint's folder, in base64, for this request alone.
    pub archive: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BlueprintRef {
    pub name: Name,
    /// There is no "latest", so that no one else's upload can change what is deployed.
    pub version: u32,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Particulars {
    /// The path of the top blueprint among the files. By default, the one found on upload.
    pub entry: Option<String>,
    /// A string is converted to its input's type.
    pub inputs: IndexMap<String, Json>,
    /// Where the client read each input, for diagnostics to point at.
    pub input_places: IndexMap<String, Span>,
    /// The existing machines that `on` may name. `mortise up --inventory` reads it from files.
    pub inventory: Option<Inventory>,
    /// By default the deployment's own, and `local` for a new one.
    pub target: Option<String>,
    /// The client's folder that the files came from. The server remembers it and never opens it.
    pub origin: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UpChoices {
    /// Trust the record, and do not read what exists.
    pub skip_refresh: bool,
    /// Move from the plugins that the deployment has pinned to the installed ones.
    pub upgrade_plugins: bool,
    /// Existing objects to adopt, by the provider's own names for them.
    pub imports: IndexMap<Address, String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Terms {
    /// A plan's fingerprint. The run is refused as `stale` unless its plan has the same.
    pub approved: Option<Digest>,
    /// If the run fails, undo it with another that starts at once.
    pub rollback_on_failure: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckRequest {
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub particulars: Particulars,
    /// Also ask the target, with calls that only look.
    #[serde(default)]
    pub online: bool,
}

/// What a plan is for. Each is named after the route that would run it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanGoal {
    #[default]
    Apply,
    Destroy,
    Resume,
    Rollback,
    Heal,
    Scale,
    Act,
}

/// Besides `goal` and `save`, it takes the fields of the route that `goal` names.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    #[serde(default)]
    pub goal: PlanGoal,
    /// Keep the plan, so that it can be approved by its `id`.
    #[serde(default = "yes")]
    pub save: bool,
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub particulars: Particulars,
    #[serde(flatten)]
    pub choices: UpChoices,
    /// For `rollback`.
    pub revision: Option<u32>,
    #[serde(flatten)]
    pub heal: HealOptions,
    #[serde(flatten)]
    pub resize: Resize,
    #[serde(flatten)]
    pub act: ActOptions,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    #[serde(flatten)]
    pub source: Source,
    #[serde(flatten)]
    pub particulars: Particulars,
    #[serde(flatten)]
    pub choices: UpChoices,
    #[serde(flatten)]
    pub terms: Terms,
}

/// With `blueprint` or `archive`, the files that resources use are taken from there.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    #[serde(flatten)]
    pub mended: Source,
    #[serde(flatten)]
    pub terms: Terms,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RollbackRequest {
    /// By default, the last one before this that was fully applied.
    pub revision: Option<u32>,
    #[serde(flatten)]
    pub terms: Terms,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    #[serde(flatten)]
    pub terms: Terms,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HealRequest {
    #[serde(flatten)]
    pub options: HealOptions,
    #[serde(flatten)]
    pub terms: Terms,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScaleRequest {
    #[serde(flatten)]
    pub resize: Resize,
    #[serde(flatten)]
    pub terms: Terms,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActRequest {
    #[serde(flatten)]
    pub options: ActOptions,
    /// A plan's fingerprint. The run is refused as `stale` unless its plan has the same.
    pub approved: Option<Digest>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApproveRequest {
    /// Refuse unless the plan is for this deployment.
    pub deployment: Option<DeploymentName>,
    /// If the run fails, undo it with another that starts at once.
    pub rollback_on_failure: bool,
}

impl JsonBody for CheckRequest {
    const MAY_HOLD_ARCHIVE: bool = true;
}

impl JsonBody for PlanRequest {
    const MAY_HOLD_ARCHIVE: bool = true;
}

impl JsonBody for ApplyRequest {
    const MAY_HOLD_ARCHIVE: bool = true;
}

impl JsonBody for ResumeRequest {
    const MAY_HOLD_ARCHIVE: bool = true;
}

impl JsonBody for RollbackRequest {}

impl JsonBody for RunRequest {}

impl JsonBody for HealRequest {}

impl JsonBody for ScaleRequest {}

impl JsonBody for ActRequest {}

impl JsonBody for ApproveRequest {}
