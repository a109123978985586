//! The portable type `subnet`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tags, cidr};
use crate::{Finding, Json, Result, json};

/// A part of a network, from which instances get their private addresses.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of its network.
    #[schemars(extend("x-effect" = "replace"))]
    pub network: String,
    /// Its IPv4 range, within the network's.
    #[schemars(example = &"10.0.1.0/24", extend("x-effect" = "replace"))]
    pub cidr: String,
    /// The availability zone of its instances, where the cloud ties a subnet to one.
    #[schemars(extend("x-effect" = "replace"))]
    pub zone: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    pub tags: Tags,
}

impl Config {
    /// `cidr`, as a cloud spells it.
    pub fn range(&self) -> Result<String> {
        cidr::range(&self.cidr)
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.range().err().map(|failure| Finding::of("bad-range", failure)).into_iter().collect()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it, for an instance's `subnet`.
    pub id: String,
    /// Its range.
    pub cidr: String,
}

pub fn examples() -> Vec<Json> {
    vec![
        json!({ "network": "${{ network.id }}", "cidr": "10.0.1.0/24" }),
        json!({ "network": "${{ network.id }}", "cidr": "10.0.1.0/24", "tags": { "tier": "web" } }),
    ]
}
