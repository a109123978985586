//! Inventories in YAML or JSON: a map of groups, each with `hosts`, `children` and `vars`.

use mortise_model::{Diagnostic, Json, Span};

use super::graph::{Graph, GroupId};
use super::source::CONVERT;
use super::variables::Variables;
use super::{PASTED, shown, unseen, values};
use crate::document::{Entry, Node};
use crate::fields::Report;

const KEYS: [&str; 3] = ["hosts", "children", "vars"];

pub(super) fn read(root: &Node, graph: &mut Graph, report: &mut Report) {
    if let Some(plugin) = root.get("plugin").filter(|plugin| !values::is_nothing(plugin)) {
        let message = "this file sets up an inventory plugin, and Mortise runs none";
        return report.error("unsupported", message, &plugin.span, CONVERT);
    }
    if let Some(hostvars) = root.get("_meta").and_then(|meta| meta.get("hostvars")) {
        let message = "this is what a dynamic inventory prints, and not an inventory file";
        return report.error("unsupported", message, &hostvars.span, CONVERT);
    }
    if !is_group(root) {
        let message = format!("an inventory must be a map of groups, not {}", root.kind());
        let help = "start with `all:`, and put `hosts:` under it";
        return report.error("wrong-type", message, &root.span, help);
    }
    let mut reader = Reader { graph, report };
    for Entry { key, key_span, value } in root.entries().unwrap_or_default() {
        if is_group(value) {
            reader.group(key, key_span, Some(value));
        } else {
            reader.report.0.push(not_a_group(Diagnostic::warning, key, value).at(key_span));
        }
    }
}

struct Reader<'a, 'l> {
    graph: &'a mut Graph<'l>,
    report: &'a mut Report,
}

impl Reader<'_, '_> {
    fn group(&mut self, name: &str, at: &Span, body: Option<&Node>) -> GroupId {
        if let Some(character) = unseen(name) {
            let message = format!("this group's name has the character {character}");
            self.report.error("bad-name", message, at, PASTED);
        } else if name.is_empty() || name.contains('=') {
            let help = "a group's variables go under its `vars`, as `name: value`";
            self.report.error("bad-name", "this is not a group's name", at, help);
        }
        let group = self.graph.add_group(name);
        for Entry { key, key_span, value } in body.and_then(Node::entries).unwrap_or_default() {
            match &**key {
                "hosts" | "children" | "vars" => self.section(group, key, value),
                _ => {
                    let message = format!("a group has no key {}, so it is not read", shown(key));
                    let warning = Diagnostic::warning("ignored-property", message).at(key_span);
                    self.report.0.push(warning.suggest(key, KEYS));
                }
            }
        }
        group
    }

    fn section(&mut self, group: GroupId, key: &str, node: &Node) {
        values::check_tag(node, self.report);
        if let Some(entries) = node.entries() {
            for entry in entries {
                self.member(group, key, &entry.key, &entry.key_span, Some(&entry.value));
            }
            return;
        }
        match values::value(node, self.report) {
            Json::Null => {}
            // One name may stand for a map that has only that key.
            Json::String(name) => self.member(group, key, &name, &node.span, None),
            _ => {
                let help = "write each name on a line of its own, with `:` after it and no `-`";
                self.report.mismatch::<()>(key, node, "a map", help);
            }
        }
    }

    fn member(&mut self, group: GroupId, key: &str, name: &str, at: &Span, body: Option<&Node>) {
        match (key, body) {
            ("hosts", _) => {
                let what = format!("the variables of the host {}", shown(name));
                let variables = body.map(|body| Variables::from_yaml(&what, body, self.report));
                self.graph.add_pattern(group, name, variables.unwrap_or_default(), at, self.report);
            }
            ("children", Some(body)) if !is_group(body) => {
                self.report.0.push(not_a_group(Diagnostic::error, name, body).at(at));
            }
            ("children", _) => {
                let child = self.group(name, at, body);
                self.graph.add_child(group, child, at, self.report);
            }
            _ => {
                let value = body.map(|body| values::value(body, self.report)).unwrap_or_default();
                let mut variables = Variables::default();
                variables.set(name, value, at, self.report);
                self.graph.add_variables(group, variables, at, self.report);
            }
        }
    }
}

fn is_group(node: &Node) -> bool {
    node.entries().is_some() || node.is_null()
}

fn not_a_group(level: fn(&str, String) -> Diagnostic, name: &str, body: &Node) -> Diagnostic {
    level("wrong-type", format!("{} is {}, so it is not read as a group", shown(name), body.kind()))
        .help("a group is a map with `hosts`, `children` or `vars`")
}
