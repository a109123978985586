use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::blueprint::Given;
use mortise_model::files::Files;
use mortise_model::ids::PlanId;
use mortise_model::inventory::Inventory;
use mortise_model::{Address, Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who is asking.
#[derive(Clone, Debug)]
pub struct Caller {
    pub name: String,
    /// The only targets that they may use, if they are limited.
    pub targets: Option<Vec<String>>,
}

/// A blueprint, with what it takes to deploy it.
#[derive(Clone)]
pub struct Submission {
    /// The path of the top blueprint among `files`.
    pub entry: String,
    pub files: Arc<dyn Files>,
    /// A string is converted to its input's type, so `-i count=3` needs no parsing here.
    pub inputs: IndexMap<String, Given>,
    /// The existing machines that `on` may name.
    pub inventory: Option<Inventory>,
    /// By default the deployment's own, and `local` for a new one.
    pub target: Option<String>,
    /// The client's folder that the files came from. The engine only remembers it.
    pub origin: Option<String>,
}

/// The state that a run should leave a deployment in.
#[derive(Clone)]
pub enum Goal {
    Up(Box<Submission>, UpOptions),
    Down,
    /// The goal of the last run, which did not finish. The blueprint stays as it was stored, and
    /// the files that its resources use are taken from `mended` where they are there.
    Resume {
        mended: Option<Arc<dyn Files>>,
    },
    /// An earlier revision: by default the last one before this that was fully applied.
    Rollback {
        revision: Option<u32>,
    },
    /// The present revision again, which repairs drift and restarts what fails its check.
    Heal(HealOptions),
    /// The present revision, with another value for an input that a policy scales.
    Scale(Resize),
    Act(ActOptions),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HealOptions {
    /// What to do to resources, groups or modules, whatever their checks say.
    pub remedies: IndexMap<Address, Remedy>,
    /// Make no `ready` check to find what needs a restart.
    pub skip_checks: bool,
}

/// From least to most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// `stop` and `start`.
    Restart,
    /// With `configure` between them.
    Reconfigure,
    Replace,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resize {
    /// It may be left out if there is only one `scale` policy.
    pub policy: Option<String>,
    /// The new size. Give this or `by`.
    pub to: Option<u32>,
    /// How many to add, or with a minus to take away. It stops at the policy's bounds.
    pub by: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ActOptions {
    pub resource: Address,
    /// One of the `actions` in the resource's status.
    pub action: String,
    pub arguments: BTreeMap<String, String>,
}

/// A saved plan stores these under their names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UpOptions {
    /// Trust the record, and do not read what exists.
    pub skip_refresh: bool,
    /// Move from the plugins that the deployment has pinned to the installed ones.
    pub upgrade_plugins: bool,
    /// Existing objects to adopt, by the provider's own names for them.
    pub imports: IndexMap<Address, String>,
}

/// A request to run.
#[derive(Clone)]
pub struct Order {
    pub work: Work,
    /// If the run fails, undo it with another that starts at once.
    pub rollback: bool,
}

#[derive(Clone)]
pub enum Work {
    /// With `approved`, it is refused as stale unless the plan still has that fingerprint.
    Goal { goal: Goal, approved: Option<Digest> },
    /// It is refused as stale unless the plan is still what would happen.
    Saved(PlanId),
}
