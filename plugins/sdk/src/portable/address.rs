//! The portable type `address`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tags;
use crate::{Json, json};

/// A public IP address that outlives any one instance.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of the instance that it leads to. With none, it is only allocated.
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-late" = true))]
    pub instance: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it.
    pub id: String,
    /// The IP address.
    pub address: String,
}

pub fn examples() -> Vec<Json> {
    vec![json!({}), json!({ "tags": { "tier": "web" } })]
}
