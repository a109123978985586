//! An inventory in the form that `ansible-inventory --list` and dynamic inventories print.

use std::sync::LazyLock;

use mortise_model::Json;
use mortise_model::inventory::{ALL, Inventory};
use mortise_model::value::MASK;
use regex::Regex;
use serde_json::{Map, json};

use super::regex;

/// The group of the hosts that are in no other but `all`.
pub const UNGROUPED: &str = "ungrouped";

/// As Ansible does, it sorts the keys and leaves out what is empty.
pub fn listing(inventory: &Inventory) -> Json {
    let mut listing = Map::new();
    for (name, group) in &inventory.groups {
        let hosts = if name == ALL { &[][..] } else { &group.hosts };
        let lists = [("hosts", hosts), ("children", &group.children[..])].into_iter();
        let lists = lists.filter(|(_, names)| !names.is_empty());
        let entry: Map<_, _> = lists.map(|(key, names)| (key.to_owned(), names.into())).collect();
        if !entry.is_empty() {
            listing.insert(name.clone(), entry.into());
        }
    }
    let hosts = inventory.hosts.iter().filter(|(_, host)| !host.vars.is_empty());
    let hostvars: Json = hosts.map(|(name, host)| (name, host.vars.clone())).collect();
    listing.insert("_meta".to_owned(), json!({ "hostvars": hostvars }));
    let mut listing = Json::Object(listing);
    listing.sort_all_objects();
    listing
}

/// An inventory marks nothing as secret, so this goes by the name of a variable or a key.
pub fn is_secret(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        regex("(?i-u)pass(w|phrase|$|_)|pwd$|secret|token|(private|api|access)_?key$")
    });
    SECRET.is_match(name)
}

/// Masks each value that [`is_secret`], at any depth.
pub fn mask_secrets(variables: &mut Map<String, Json>) {
    fn mask_within(value: &mut Json) {
        match value {
            Json::Object(entries) => mask_secrets(entries),
            Json::Array(items) => items.iter_mut().for_each(mask_within),
            _ => {}
        }
    }
    for (name, value) in variables {
        match is_secret(name) && !value.is_boolean() {
            true => *value = MASK.into(),
            false => mask_within(value),
        }
    }
}
