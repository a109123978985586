//! Reads Cloudify blueprints. See `docs/cloudify.md`.
//!
//! ```text
//! imports -> types, operations -> topology -> stages -> resources
//! ```

mod attributes;
mod cloud;
mod functions;
mod imports;
mod inputs;
mod instances;
mod monitoring;
mod operations;
mod policies;
mod resources;
mod stages;
mod topology;
mod types;

use mortise_model::blueprint::{Blueprint, Output};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span};

use self::functions::{Scope, Translator};
use self::imports::Definitions;
use self::topology::Topology;
use crate::document::{Entry, Node, past_limit};
use crate::fields::{Report, Shape};
use crate::foreign::unsupported;
use crate::reading::Reading;

const OUTPUT: Shape = Shape::new("an output", &["value", "description"]);

/// Fills in `blueprint`. None if it is past a limit.
pub(crate) fn read(root: &Node, blueprint: &mut Blueprint, reading: &mut Reading) -> Option<()> {
    let definitions = imports::gather(root, &blueprint.folder, reading);
    let (report, limits) = (&mut reading.report, reading.limits);
    if let Some(first_extra) = definitions.section("node_templates").nth(limits.resources) {
        let what = format!("there are more than {} nodes", limits.resources);
        report
            .0
            .push(past_limit(what, "split the blueprint", "resources").at(&first_extra.key_span));
        return None;
    }
    blueprint.description = description(root.get("description"), report);
    refuse_management(&definitions, report);
    for entry in definitions.section("inputs") {
        blueprint.inputs.insert(entry.key.to_string(), inputs::read(entry, report));
    }
    let mut topology = Topology::read(&definitions, limits, report);
    policies::read(&definitions, &mut topology, blueprint, report);
    let plan = stages::plan(&topology);

    let mut translator = Translator::new(&topology, &plan, blueprint, limits, report);
    resources::add(&mut translator);
    for entry in definitions.section("outputs") {
        let output = output(entry, &mut translator);
        translator.blueprint.outputs.insert(entry.key.to_string(), output);
    }
    Some(())
}

fn output(entry: &Entry, translator: &mut Translator) -> Output {
    let fields = translator.report.fields(&entry.key, &entry.value, &OUTPUT);
    let span = &entry.key_span;
    if fields.lacks(&["value"]) {
        let message = format!("the output `{}` has no value", entry.key);
        translator.report.error("missing-key", message, span, "add `value`");
    }
    let value = fields.get("value").map(|it| translator.value(it, &Scope::default()));
    let description = description(fields.get("description"), translator.report);
    Output { value: value.unwrap_or(Expr::unknown(span)), description, secret: false }
}

fn description(node: Option<&Node>, report: &mut Report) -> Option<String> {
    let node = node.filter(|node| !node.is_null())?;
    Some(report.prose("description", node)?.trim_end().to_owned())
}

/// What only a manager can do. It is an error where it would change what is installed.
fn refuse_management(definitions: &Definitions, report: &mut Report) {
    for Entry { key, key_span, value } in definitions.section("workflows") {
        let mapping = value.get("mapping").unwrap_or(value).text().unwrap_or_default();
        let what = format!("the workflow `{key}`");
        match &**key {
            _ if mapping.starts_with("default_workflows.") => {}
            "install" | "uninstall" => {
                report.0.push(unsupported(&format!("replacing {what}"), key_span, "remove it"));
            }
            _ => not_applied(&what, key_span, "`up` installs, and `down` uninstalls", report),
        }
    }
    for Entry { key, key_span, .. } in definitions.section("capabilities") {
        not_applied(&format!("the capability `{key}`"), key_span, "make it an output", report);
    }
}

fn not_applied(what: &str, at: &Span, help: &str, report: &mut Report) {
    let warning = Diagnostic::warning("not-applied", format!("{what} is not applied"));
    report.0.push(warning.at(at).help(help));
}
