//! Runtime properties on their way between machines.
//!
//! With no manager, several machines may hold a copy of one instance's properties. Each property
//! has a version that a write raises, so copies can be merged in any order.

use std::collections::BTreeMap;

use mortise_sdk::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::config::{Config, Instance};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ledger {
    /// Names this life of the instance, so that its replacement inherits nothing.
    pub life: String,
    /// Its folder on its own machine.
    pub home: Option<String>,
    /// How often it has come up. What reads the ledger therefore restarts when it does.
    pub starts: u32,
    /// Those of the instance and of its targets, by life.
    pub properties: BTreeMap<String, Properties>,
}

pub type Properties = BTreeMap<String, Versioned>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Versioned {
    version: u64,
    #[serde(default)]
    value: Json,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
}

impl Ledger {
    /// Takes in what the config has to tell. `id` names a life that begins with this resource.
    pub fn follow(&mut self, config: &Config, id: &str) {
        let earlier = config.node.ledgers.first();
        self.life = earlier.map_or(id, |it| &it.life).to_owned();
        if !config.home {
            self.home = earlier.and_then(|it| it.home.clone());
        }
        let mut before = std::mem::take(&mut self.properties);
        for life in config.targets().map(life_of).chain([self.life.as_str()]) {
            let known = || before.remove(life).unwrap_or_default();
            self.properties.entry(life.to_owned()).or_insert_with(known);
        }
        for instance in config.targets().chain([&config.node]) {
            for other in &instance.ledgers {
                // Resources that began side by side have each given the instance a life.
                for (life, copy) in &other.properties {
                    self.merge(if *life == other.life { life_of(instance) } else { life }, copy);
                }
            }
        }
    }

    pub fn merge(&mut self, life: &str, copy: &Properties) {
        let Some(ours) = self.properties.get_mut(life) else { return };
        for (name, theirs) in copy {
            if ours.get(name).is_none_or(|it| it.version < theirs.version) {
                ours.insert(name.clone(), theirs.clone());
            }
        }
    }

    pub fn values(&self, life: &str) -> Map<String, Json> {
        let present = self.properties.get(life).into_iter().flatten().filter(|it| !it.1.deleted);
        present.map(|(name, it)| (name.clone(), it.value.clone())).collect()
    }
}

/// One that runs no script has no ledger.
pub fn life_of(target: &Instance) -> &str {
    target.ledgers.first().map_or(&target.id, |it| &it.life)
}
