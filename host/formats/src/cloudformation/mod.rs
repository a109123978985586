//! Reads CloudFormation templates, and Heat's dialect of them. See `docs/cloudformation.md`.

pub(crate) mod borrowed;
mod calls;
mod conditions;
mod declarations;
mod folding;
mod functions;
mod init;
mod mappings;
mod parameter_files;
mod parameters;
mod patterns;
mod references;
mod resources;
mod routing;
mod substitution;
mod types;

use std::collections::HashMap;

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Output};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Value};

use self::declarations::Declaration;
use self::functions::Translator;
pub(crate) use self::parameter_files::read_parameter_file;
use self::parameters::Reads;
use crate::document::{Entry, Node, past_limit};
use crate::fields::{Report, Shape};
use crate::foreign::parameters::yaml_text;
use crate::foreign::{scalars, unsupported};
use crate::reading::Reading;

const HEAT_VERSION: &str = "HeatTemplateFormatVersion";
const VERSIONS: [(&str, &str); 2] =
    [("AWSTemplateFormatVersion", "2010-09-09"), (HEAT_VERSION, "2012-12-12")];

const TOP: Shape = Shape::new(
    "a template",
    &[
        "AWSTemplateFormatVersion",
        HEAT_VERSION,
        "Description",
        "Metadata",
        "Parameters",
        "Rules",
        "Mappings",
        "Conditions",
        "Transform",
        "Globals",
        "Hooks",
        "Resources",
        "Outputs",
    ],
);

const OUTPUT: Shape = Shape::new("an output", &["Value", "Description", "Condition", "Export"]);

/// What a template's functions can name.
#[derive(Default)]
struct Template<'a> {
    is_heat: bool,
    /// Whether it names the transform that adds a few functions.
    is_extended: bool,
    parameters: IndexMap<&'a str, Reads>,
    mappings: IndexMap<String, Value>,
    conditions: IndexMap<&'a str, &'a Node>,
    resources: IndexMap<&'a str, Declaration<'a>>,
    /// The address that is sure to lead to an instance in the end, by the instance's name.
    addresses: HashMap<&'a str, &'a str>,
}

/// Fills in `blueprint`. None if it is past a limit.
pub(crate) fn read(root: &Node, blueprint: &mut Blueprint, reading: &mut Reading) -> Option<()> {
    let report = &mut reading.report;
    let top = report.fields("a template", root, &TOP);
    check_versions(root, report);
    let is_extended = top.get("Transform").is_some_and(|node| {
        let names = node.items().unwrap_or(std::slice::from_ref(node));
        names.iter().all(|name| name.text() == Some("AWS::LanguageExtensions"))
    });
    let refused = &["Transform", "Globals", "Hooks"][usize::from(is_extended)..];
    for entry in refused.iter().filter_map(|key| top.entry(key)) {
        let help = "only AWS can run a transform: use the processed template, which \
                    `aws cloudformation get-template --template-stage Processed` gives";
        report.0.push(unsupported(&format!("`{}`", entry.key), &entry.key_span, help));
    }
    let [parameters, rules, mappings, conditions, resources, outputs] =
        ["Parameters", "Rules", "Mappings", "Conditions", "Resources", "Outputs"].map(|key| {
            top.get(key).map_or_else(Vec::new, |node| calls::section(key, node, report))
        });
    if let Some(first_extra) = resources.get(reading.limits.resources) {
        let what = format!("there are more than {} resources", reading.limits.resources);
        report.0.push(past_limit(what, "split the stack", "resources").at(&first_extra.key_span));
        return None;
    }
    let is_heat = top.get(HEAT_VERSION).is_some();
    if !is_heat && top.lacks(&["Resources"]) {
        report.error("missing-key", "the template has no `Resources`", &root.span, "add them");
    }
    blueprint.description = description(top.get("Description"), report);
    let mut template = Template {
        is_heat,
        is_extended,
        parameters: IndexMap::new(),
        mappings: mappings.iter().map(|it| (it.key.to_string(), mapping(it, report))).collect(),
        conditions: conditions.iter().map(|entry| (&*entry.key, &entry.value)).collect(),
        resources: IndexMap::new(),
        addresses: HashMap::new(),
    };
    for entry in parameters {
        let (input, reads) = parameters::read(entry, report);
        blueprint.inputs.insert(entry.key.to_string(), input);
        template.parameters.insert(&entry.key, reads);
    }
    for entry in resources {
        template
            .resources
            .insert(&entry.key, declarations::read(entry, &blueprint.folder, reading));
    }
    types::init_keys::decide(&mut template, &mut reading.report);
    folding::decide(&mut template, &outputs, &mut reading.report);

    let mut translator = Translator::new(&template, reading.limits, &mut reading.report);
    for entry in conditions {
        translator.named_condition(&entry.key, &entry.key_span);
    }
    blueprint.rules = rules.iter().flat_map(|entry| translator.rule(entry)).collect();
    for entry in outputs {
        blueprint.outputs.insert(entry.key.to_string(), output(entry, &mut translator));
    }
    resources::read(translator, blueprint);
    Some(())
}

fn check_versions(root: &Node, report: &mut Report) {
    for (key, version) in VERSIONS {
        if let Some(node) = root.get(key).filter(|node| node.text() != Some(version)) {
            let message = format!("`{key}` has only one version, and this is not it");
            report.error("unsupported-version", message, &node.span, format!("write `{version}`"));
        }
    }
}

fn description(node: Option<&Node>, report: &mut Report) -> Option<String> {
    let node = node.filter(|node| !node.is_null() && calls::is_constant(node, report))?;
    Some(report.prose("Description", node)?.trim_end().to_owned())
}

/// Every value in one is text, or a list of text.
fn mapping(entry: &Entry, report: &mut Report) -> Value {
    fn textual(data: Json) -> Json {
        match data {
            Json::Array(items) => items.into_iter().map(textual).collect(),
            Json::Object(entries) => {
                entries.into_iter().map(|(key, it)| (key, textual(it))).collect()
            }
            scalar => yaml_text(scalar),
        }
    }
    let before = report.0.len();
    if calls::is_constant(&entry.value, report) {
        for row in report.entries(&entry.key, &entry.value) {
            report.entries(&row.key, &row.value);
        }
    }
    if report.0.len() > before {
        return Value::Unknown;
    }
    textual(scalars::data(&entry.value, report)).into()
}

fn output(entry: &Entry, translator: &mut Translator) -> Output {
    let fields = translator.report.fields(&entry.key, &entry.value, &OUTPUT);
    let span = &entry.key_span;
    if fields.lacks(&["Value"]) {
        let message = format!("the output `{}` has no value", entry.key);
        translator.report.error("missing-key", message, span, "add `Value`");
    }
    if let Some(export) = fields.entry("Export") {
        translator.value(&export.value);
        let warning = Diagnostic::warning("not-applied", "`Export` is not applied");
        let help =
            "to import it, copy it from `mortise outputs` to the target's `settings.exports`";
        translator.report.0.push(warning.at(&export.key_span).help(help));
    }
    let mut value = fields.get("Value").map_or(Expr::unknown(span), |it| translator.output(it));
    if let Some(name) = fields.get("Condition") {
        let none = Expr::literal(Value::Null, span);
        value = Expr::conditional(translator.condition_called(name), value, none, span);
    }
    let description = description(fields.get("Description"), translator.report);
    Output { value, description, secret: false }
}
