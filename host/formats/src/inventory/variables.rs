//! The variables that one line, group or file sets.

use mortise_model::{Diagnostic, Json, Span};
use serde_json::Map;

use super::{PASTED, shown, unseen, values};
use crate::document::Node;
use crate::document::yaml11;
use crate::fields::Report;

/// Ansible sets these itself, whatever an inventory says.
const RESERVED: [&str; 19] = [
    "ansible_config_file",
    "ansible_diff_mode",
    "ansible_facts",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_playbook_python",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "group_names",
    "groups",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
    "omit",
    "playbook_dir",
];

#[derive(Clone, Default)]
pub(super) struct Variables {
    pub values: Map<String, Json>,
    /// Roughly the memory that a copy takes.
    pub bytes: u64,
}

impl Variables {
    /// `what` is what should be a map, for the message if it is not.
    pub fn from_yaml(what: &str, node: &Node, report: &mut Report) -> Self {
        let mut variables = Self::default();
        values::check_tag(node, report);
        if node.entries().is_none() && !values::is_nothing(node) {
            let message = format!("{what} must be a map, not {}", node.kind());
            report.error("wrong-type", message, &node.span, "write a `name: value` line for each");
        }
        for entry in node.entries().unwrap_or_default() {
            let value = values::value(&entry.value, report);
            variables.set(&yaml11::key(entry), value, &entry.key_span, report);
        }
        variables
    }

    pub fn set(&mut self, name: &str, value: Json, at: &Span, report: &mut Report) {
        if let Some(character) = unseen(name) {
            let message = format!("this variable's name has the character {character}");
            report.error("bad-name", message, at, PASTED);
        } else if name.contains('=') || name.contains(": ") || name.contains(':') && value.is_null()
        {
            let message = format!("the name {} has a value in it", shown(name));
            report.error(
                "bad-name",
                message,
                at,
                "write `name=value` in INI, `name: value` in YAML",
            );
        } else if RESERVED.contains(&name) {
            let message = format!("Ansible sets `{name}` itself, so this value is not used");
            let warning = Diagnostic::warning("ignored-property", message);
            report.0.push(warning.at(at).help("give the variable another name"));
        } else {
            self.insert(name, value);
        }
    }

    pub fn insert(&mut self, name: &str, value: Json) {
        self.bytes += name.len() as u64 + bytes(&value);
        self.values.insert(name.to_owned(), value);
    }

    /// A later value replaces an earlier one whole, even if both are maps.
    pub fn extend(&mut self, later: Self) {
        self.bytes += later.bytes;
        self.values.extend(later.values);
    }
}

fn bytes(value: &Json) -> u64 {
    const EACH: u64 = 32;
    EACH + match value {
        Json::String(text) => text.len() as u64,
        Json::Array(items) => items.iter().map(bytes).sum(),
        Json::Object(map) => map.iter().map(|(key, it)| key.len() as u64 + bytes(it)).sum(),
        _ => 0,
    }
}
