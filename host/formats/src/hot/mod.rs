//! Reads Heat Orchestration Templates, and their environments. See `docs/hot.md`.

mod attributes;
mod conditions;
mod declarations;
mod environment;
mod environments;
mod functions;
mod links;
mod locations;
mod metadata;
mod parameters;
mod references;
mod resources;
mod translator;
mod types;
mod versions;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use mortise_model::blueprint::{Blueprint, Output};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span, Value};

use self::declarations::Declaration;
pub(crate) use self::environment::{Environment, apply_defaults};
pub use self::environments::{Environments, Place};
pub use self::locations::path_of_location;
use self::translator::{Context, Translator};
use self::versions::Version;
use crate::document::{Entry, Node, past_limit};
use crate::fields::{Report, Shape};
use crate::reading::Reading;

const TOP: Shape = Shape::new(
    "a template",
    &[
        "heat_template_version",
        "description",
        "parameter_groups",
        "parameters",
        "conditions",
        "resources",
        "outputs",
    ],
);

const OUTPUT: Shape = Shape::new("an output", &["value", "description", "condition"]);

/// What a template's functions can name.
struct Template {
    version: Version,
    folder: String,
    /// The file's path, if another template uses it.
    nested_as: Option<Arc<str>>,
    parameters: IndexSet<String>,
    conditions: IndexMap<String, Node>,
    resources: IndexMap<String, Declaration>,
    links: links::Links,
}

/// Fills in `blueprint`. None if it is past a limit.
pub(crate) fn read(root: &Node, blueprint: &mut Blueprint, reading: &mut Reading) -> Option<()> {
    let report = &mut reading.report;
    report.refuse_tags(root);
    let top = report.fields("a template", root, &TOP);
    let version = Version::read(top.get("heat_template_version")?, report);
    let [parameters, conditions, resources, outputs] =
        ["parameters", "conditions", "resources", "outputs"]
            .map(|key| top.get(key).map_or(&[][..], |node| report.entries(key, node)));
    if let Some(first_extra) = resources.get(reading.limits.resources) {
        let what = format!("there are more than {} resources", reading.limits.resources);
        report.0.push(past_limit(what, "split the stack", "resources").at(&first_extra.key_span));
        return None;
    }
    if let Some(section) = top.entry("conditions") {
        version.require(Version::NEWTON, section, report);
    }
    blueprint.description = description(top.get("description"), report);
    for entry in parameters {
        let input = parameters::read(entry, &mut blueprint.rules, report);
        blueprint.inputs.insert(entry.key.to_string(), input);
    }
    if let Some(groups) = top.get("parameter_groups") {
        parameters::check_groups(groups, blueprint, report);
    }

    let mut template = Template {
        version,
        folder: blueprint.folder.clone(),
        nested_as: (!reading.is_at_top()).then(|| root.span.file.clone()),
        parameters: blueprint.inputs.keys().cloned().collect(),
        conditions: conditions.iter().map(|it| (it.key.to_string(), it.value.clone())).collect(),
        resources: IndexMap::new(),
        links: links::Links::default(),
    };
    for entry in resources {
        let declaration = declarations::read(entry, &template, reading);
        template.resources.insert(entry.key.to_string(), declaration);
    }
    template.link();

    let mut translator = Translator::new(&template, reading);
    for entry in conditions {
        translator.named_condition(&entry.key, &entry.key_span);
    }
    for (name, declaration) in &template.resources {
        let mut resource = resources::read(declaration, &mut translator);
        let added = metadata::deliver(declaration, &mut resource, &mut translator);
        let both = [(name.clone(), resource)].into_iter().chain(added);
        blueprint.resources.extend(both.map(|(name, it)| (name, Arc::new(it))));
    }
    for entry in outputs {
        blueprint.outputs.insert(entry.key.to_string(), output(entry, &mut translator));
    }
    if let Some(at) = &translator.facade {
        blueprint.inputs.insert(metadata::FACADE.into(), metadata::facade_input(at));
    }
    blueprint.rules.append(&mut translator.rules);
    Some(())
}

fn description(node: Option<&Node>, report: &mut Report) -> Option<String> {
    let node = node.filter(|node| !node.is_null())?;
    Some(report.prose("description", node)?.trim_end().to_owned())
}

fn output(entry: &Entry, translator: &mut Translator) -> Output {
    let fields = translator.report.fields(&entry.key, &entry.value, &OUTPUT);
    let span = &entry.key_span;
    if fields.lacks(&["value"]) {
        let message = format!("the output `{}` has no value", entry.key);
        translator.report.error("missing-key", message, span, "add `value`");
    }
    let mut value = match fields.get("value") {
        Some(node) => translator.within(Context::Output, |this| this.value(node)),
        None => Expr::unknown(span),
    };
    if let Some(condition) = fields.entry("condition") {
        translator.template.version.require(Version::NEWTON, condition, translator.report);
        value = Expr::conditional(translator.condition(&condition.value), value, null(span), span);
    }
    let description = description(fields.get("description"), translator.report);
    Output { value, description, secret: false }
}

fn null(span: &Span) -> Expr {
    Expr::literal(Value::Null, span)
}

fn not_applied(what: &str, at: &Span, why: &str) -> Diagnostic {
    Diagnostic::warning("not-applied", format!("{what} is not applied")).at(at).help(why)
}
