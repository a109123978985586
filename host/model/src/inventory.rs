//! Machines that exist already, as an Ansible inventory lists them.

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Json, Span};

/// The group that every host is in.
pub const ALL: &str = "all";

/// The variables that name a host's key file. The first that is there wins.
pub const KEY_VARIABLES: &[&str] = &["ansible_ssh_private_key_file", "ansible_private_key_file"];

/// An inventory with its ranges expanded, and the variables of its groups merged into its hosts'.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Inventory {
    pub hosts: IndexMap<String, InventoryHost>,
    /// `all` holds every host, whether or not it is listed.
    pub groups: IndexMap<String, InventoryGroup>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InventoryHost {
    pub vars: serde_json::Map<String, Json>,
    /// The content of the key file that its variables name. A server never opens that path.
    pub private_key: Option<String>,
    /// Where it is first listed, for diagnostics to point at.
    pub place: Option<Span>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InventoryGroup {
    pub hosts: Vec<String>,
    pub children: Vec<String>,
}

impl Inventory {
    /// A group's own hosts, and then those of its children at any depth.
    pub fn members<'a>(&'a self, group: &'a str) -> IndexSet<&'a str> {
        if group == ALL {
            return self.hosts.keys().map(String::as_str).collect();
        }
        let (mut groups, mut hosts) = (IndexSet::from([group]), IndexSet::new());
        let mut next = 0;
        while let Some(name) = groups.get_index(next).copied() {
            next += 1;
            if let Some(group) = self.groups.get(name) {
                hosts.extend(group.hosts.iter().map(String::as_str));
                groups.extend(group.children.iter().map(String::as_str));
            }
        }
        hosts
    }
}
