//! A node's or a relationship's operations, merged from its types and its template.

use indexmap::IndexMap;
use mortise_model::{Json, Span};

use super::types::{Lineage, Properties, Types};
use super::{monitoring, not_applied};
use crate::document::{Entry, Node};
use crate::fields::{Report, Shape};
use crate::foreign::{scalars, unsupported};

const OPERATION: Shape = Shape::new(
    "an operation",
    &[
        "implementation",
        "inputs",
        "executor",
        "max_retries",
        "retry_interval",
        "timeout",
        "timeout_recoverable",
    ],
);
const SCRIPT_RUNNER: &str = "script.script_runner.tasks.run";

/// By full name, such as `cloudify.interfaces.lifecycle.create`.
pub(super) type Operations = IndexMap<String, Operation>;

pub(super) struct Operation {
    pub span: Span,
    pub implementation: Implementation,
    pub inputs: Properties,
    /// Cloudify would run it on its manager.
    pub is_central: bool,
    /// `max_retries` and `retry_interval`, where they are given.
    pub retrying: Vec<(&'static str, Json)>,
}

pub(super) enum Implementation {
    /// It gives only inputs, for an operation of a plugin's type.
    Inherited,
    Script(Node),
    /// A task of the plugin with this name.
    Task(String, Span),
}

impl Operation {
    pub fn script(&self) -> Option<&Node> {
        match &self.implementation {
            Implementation::Script(path) => Some(path),
            _ => None,
        }
    }

    /// Says that it is not run. That is an error if the node would be incomplete without it.
    pub fn refuse(&self, name: &str, is_needed: bool, report: &mut Report) {
        let what = format!("the operation `{name}`");
        match &self.implementation {
            Implementation::Inherited if self.inputs.is_empty() => {}
            Implementation::Inherited => {
                not_applied(&what, &self.span, "it has no `implementation`", report)
            }
            Implementation::Task(plugin, _) if plugin == "diamond" => {
                monitoring::take_over(self, report)
            }
            _ if !is_needed => {
                not_applied(
                    &what,
                    &self.span,
                    "neither installing nor uninstalling runs it here",
                    report,
                );
            }
            Implementation::Task(plugin, at) => {
                let what = format!("running a task of the Cloudify plugin `{plugin}`");
                report.0.push(unsupported(&what, at, "put a script in its place"));
            }
            Implementation::Script(path) => {
                let help = "the provider does that: move the script to `configure` or `stop`";
                report.0.push(unsupported(
                    &format!("a script in place of {what}"),
                    &path.span,
                    help,
                ));
            }
        }
    }
}

/// Those under `key`. A type's operation replaces its parent's, and a template's amends its type's.
pub(super) fn merged(
    key: &str,
    lineage: &Lineage,
    template: &Node,
    types: &mut Types,
) -> Operations {
    let mut written: IndexMap<String, [Option<&Entry>; 2]> = IndexMap::new();
    let inherited = lineage.declared(key).map(|it| (0, it));
    for (layer, interfaces) in inherited.chain(template.get(key).map(|it| (1, it))) {
        for interface in types.report.entries(key, interfaces) {
            for entry in types.report.entries(&interface.key, &interface.value) {
                if entry.value.entries().is_some() || entry.value.items().is_some() {
                    types.report.fields(&entry.key, &entry.value, &OPERATION);
                }
                let name = format!("{}.{}", interface.key, entry.key);
                written.entry(name).or_default()[layer] = Some(entry);
            }
        }
    }
    written
        .into_iter()
        .filter_map(|(name, layers)| Some((name, operation(layers, types)?)))
        .collect()
}

/// None if it is switched off with `{}` or `""`.
fn operation([of_type, own]: [Option<&Entry>; 2], types: &mut Types) -> Option<Operation> {
    let last = own.or(of_type)?;
    let [mut of_type, own] = [of_type, own].map(|it| it.map(|it| &it.value));
    let mapping = own.and_then(mapping_of).or(of_type.and_then(mapping_of));
    if mapping_of(&last.value).is_none() && last.value.entries().is_none_or(<[_]>::is_empty) {
        return None;
    }
    if mapping.and_then(Node::text) != of_type.and_then(mapping_of).and_then(Node::text) {
        of_type = None;
    }
    let setting = |key| own.and_then(|it| it.get(key)).or(of_type.and_then(|it| it.get(key)));
    let [schema, given] = [of_type, own].map(|it| it.and_then(|it| it.get("inputs")));
    let mut inputs = types.inputs(schema, given);
    let implementation =
        mapping.map_or(Implementation::Inherited, |it| implementation(it, &mut inputs, types));
    if let Some(timeout) = setting("timeout") {
        not_applied("`timeout`", &timeout.span, "a step may take 30 minutes", types.report);
    }
    let number = |key| Some((key, scalars::number(key, setting(key)?, types.report)?));
    Some(Operation {
        span: last.key_span.clone(),
        implementation,
        inputs,
        is_central: setting("executor").and_then(Node::text) == Some("central_deployment_agent"),
        retrying: ["max_retries", "retry_interval"].into_iter().filter_map(number).collect(),
    })
}

fn mapping_of(operation: &Node) -> Option<&Node> {
    let mapping = operation.get("implementation").or(operation.scalar().map(|_| operation))?;
    (!mapping.is_null() && mapping.text() != Some("")).then_some(mapping)
}

fn implementation(mapping: &Node, inputs: &mut Properties, types: &mut Types) -> Implementation {
    let Some(text) = types.report.prose("implementation", mapping) else {
        return Implementation::Inherited;
    };
    let plugin = text.split_once('.').map(|(first, _)| first).filter(|_| !text.contains('/'));
    let path = match plugin {
        _ if text == SCRIPT_RUNNER => inputs.shift_remove("script_path").map(|it| it.value),
        Some(plugin) if plugin != "script" && types.definitions.has_plugin(plugin) => {
            return Implementation::Task(plugin.to_owned(), mapping.span.clone());
        }
        _ => Some(mapping.clone()),
    };
    let Some(path) = path else {
        let message = format!("`{SCRIPT_RUNNER}` needs the input `script_path`");
        types.report.error("missing-property", message, &mapping.span, "add it to `inputs`");
        return Implementation::Inherited;
    };
    if path.text().is_some_and(|it| it.contains("://") || it.ends_with(".ps1")) {
        let help = "give the path of a shell or Python script in the blueprint's folder";
        types.report.0.push(unsupported("a script at a URL, or in PowerShell,", &path.span, help));
        inputs.clear();
        return Implementation::Inherited;
    }
    Implementation::Script(path)
}
