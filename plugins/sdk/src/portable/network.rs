//! The portable type `network`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tags, cidr, yes};
use crate::{Finding, Json, Result, json};

/// A private network with its way out. Instances join it through a `subnet`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// The IPv4 range that its subnets lie in.
    #[serde(default = "usual_range")]
    #[schemars(extend("x-effect" = "replace"))]
    pub cidr: String,
    /// Whether it has a way to and from the internet.
    #[serde(default = "yes")]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    pub internet: bool,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
}

pub(super) const USUAL_RANGE: &str = "10.0.0.0/16";

fn usual_range() -> String {
    USUAL_RANGE.into()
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
    /// The provider's name for it, for the `network` of a subnet or a firewall.
    pub id: String,
    /// Its range.
    pub cidr: String,
}

pub fn examples() -> Vec<Json> {
    vec![json!({}), json!({ "internet": false, "tags": { "tier": "db" } })]
}
