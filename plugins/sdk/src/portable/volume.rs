//! The portable type `volume`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tags;
use crate::{Json, json};

/// A disk that outlives any one instance. It comes blank, with no file system.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// Its size in GiB. It can grow, and never shrink.
    #[schemars(range(min = 1), extend("x-effect" = "update", "x-alters" = [], "x-grows" = true))]
    pub size_gb: u32,
    /// The `id` of the instance that it is attached to.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["device"], "x-late" = true))]
    pub instance: Option<String>,
    /// Its availability zone. By default, one that suits its first instance.
    #[schemars(extend("x-effect" = "replace"))]
    pub zone: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it.
    pub id: String,
    /// What the cloud calls it on its instance, which the machine's kernel need not follow. Null
    /// while it has no instance.
    pub device: Option<String>,
    /// Its availability zone.
    pub zone: String,
}

pub fn examples() -> Vec<Json> {
    vec![json!({ "size_gb": 1 }), json!({ "size_gb": 2, "tags": { "tier": "db" } })]
}
