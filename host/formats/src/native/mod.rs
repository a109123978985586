//! Reads Mortise's own format, which `docs/blueprint.md` describes.

mod expressions;
mod groups;
pub(crate) mod inputs;
pub(crate) mod known_as;
pub(crate) mod locals;
mod names;
pub(crate) mod outputs;
mod plugins;
mod ready;
mod resources;
mod rules;
mod schema;
mod spellings;

use mortise_model::Spanned;
use mortise_model::blueprint::Blueprint;

use self::locals::Locals;
pub use self::schema::schema;
use crate::document::{Node, past_limit};
use crate::fields::{Report, Shape};
use crate::reading::Reading;

const VERSION: u64 = 1;

const TOP: Shape = Shape {
    synonyms: &[("parameters", "inputs"), ("variables", "inputs"), ("version", "mortise")],
    ..Shape::new(
        "a blueprint",
        &[
            "mortise",
            "description",
            "plugins",
            "inputs",
            "locals",
            "rules",
            "resources",
            "policies",
            "outputs",
        ],
    )
};

/// Fills in `blueprint`. None if the file is not one that this release can make sense of.
pub(crate) fn read(root: &Node, blueprint: &mut Blueprint, reading: &mut Reading) -> Option<()> {
    check_version(root, &mut reading.report)?;
    reading.report.refuse_tags(root);
    let top = reading.report.fields("a blueprint", root, &TOP);
    let [plugins, inputs, locals, resources, policies, outputs] =
        ["plugins", "inputs", "locals", "resources", "policies", "outputs"]
            .map(|key| top.get(key).map_or(&[][..], |node| reading.report.entries(key, node)));

    if let Some(first_extra) = resources.get(reading.limits.resources) {
        let what = format!("there are more than {} resources", reading.limits.resources);
        let error = past_limit(what, "split the deployment", "resources");
        reading.report.0.push(error.at(&first_extra.key_span));
        return None;
    }
    blueprint.description = description(top.get("description"), &mut reading.report);
    for entry in plugins {
        blueprint.plugins.insert(entry.key.to_string(), plugins::read(entry, reading));
    }
    for entry in inputs {
        blueprint.inputs.insert(entry.key.to_string(), inputs::read(entry, &mut reading.report));
    }
    blueprint.resources.reserve(resources.len());
    for entry in resources {
        let resource = resources::read(entry, &blueprint.folder, reading);
        blueprint.resources.insert(entry.key.to_string(), resource);
    }
    groups::spread(resources, blueprint, reading);
    for entry in outputs {
        blueprint.outputs.insert(entry.key.to_string(), outputs::read(entry, &mut reading.report));
    }
    let report = &mut reading.report;
    for entry in policies {
        names::check_policy(entry, report);
        let (value, span) = (expressions::value(&entry.value, report), entry.key_span.clone());
        blueprint.policies.insert(entry.key.to_string(), Spanned { value, span });
    }
    blueprint.rules.extend(top.get("rules").into_iter().flat_map(|node| rules::read(node, report)));
    if !locals.is_empty() {
        let mut locals = Locals::read(locals, reading.limits, report);
        blueprint.expressions_mut().for_each(|expr| locals.write_out(expr, report));
    }
    known_as::apply([inputs, resources, outputs], blueprint, report);
    Some(())
}

fn description(node: Option<&Node>, report: &mut Report) -> Option<String> {
    Some(report.prose("description", node?)?.trim_end().to_owned())
}

/// None if reading on would only give mistakes that are none.
fn check_version(root: &Node, report: &mut Report) -> Option<()> {
    let start = format!("start the file with `mortise: {VERSION}`");
    let Some(version) = root.get("mortise") else {
        if !TOP.keys.iter().any(|key| root.get(key).is_some()) {
            let message = match root.is_null() {
                true => "the file is empty",
                false => "the file is in no format that Mortise knows",
            };
            report.error("unknown-format", message, &root.span, start);
            return None;
        }
        report.error("missing-version", "the blueprint has no format version", &root.span, start);
        return Some(());
    };
    match version.scalar().and_then(|scalar| scalar.number()?.as_u64()) {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            let message = format!("the format version is {newer}; this release reads {VERSION}");
            report.error("unsupported-version", message, &version.span, "upgrade Mortise");
            return None;
        }
        _ => report.error("bad-value", "this is not a format version", &version.span, start),
    }
    Some(())
}
