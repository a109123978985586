//! A blueprint with its values computed, as text for snapshots. Inputs have their defaults, and a
//! resource's output is its own name in angle brackets.

use mortise_model::blueprint::{Blueprint, Input, Kind};
use mortise_model::expr::{Expr, Key, Scope, select};
use mortise_model::{Diagnostic, Span, Value};
use serde_json::json;

struct Pretence<'a>(&'a Blueprint);

impl Scope for Pretence<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Result<Value, Box<Diagnostic>> {
        let whole = match root {
            "inputs" => {
                let inputs = self.0.inputs.iter();
                let default = |it: &Input| it.default.clone().map_or(Value::Unknown, |it| it.value);
                Value::Map(inputs.map(|(name, it)| (name.clone(), default(it))).collect())
            }
            "deployment" => {
                json!({ "name": "shop", "provider": "aws", "region": "eu-west-1", "account": 7 })
                    .into()
            }
            _ => {
                let step = |text, key: &Key| match key {
                    Key::Name(name) => format!("{text}.{name}"),
                    Key::Index(index) => format!("{text}[{index}]"),
                };
                return Ok(Value::String(path.iter().fold(format!("<{root}"), step) + ">"));
            }
        };
        select(&whole, path, root, span)
    }
}

/// The lines, and the errors met in computing them.
pub fn blueprint(it: &Blueprint, errors: &mut Vec<Diagnostic>) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, input) in &it.inputs {
        let default = input.default.as_ref().map(|default| &default.value);
        let words = [&input.description, &input.constraint_description];
        let secret = if input.secret { " secret" } else { "" };
        lines.push(format!("input {name}{secret}: {} {default:?} {words:?}", input.schema));
    }
    for (name, resource) in &it.resources {
        let (ours, inner) = match &resource.kind {
            Kind::Type(ours) => (&*ours.value, Vec::new()),
            Kind::Module(module) => ("module", blueprint(module, errors)),
            Kind::Broken => ("broken", Vec::new()),
        };
        let mut show =
            |key: &str, expr: &Expr| format!("  {key} {:?}", expr.evaluate(&Pretence(it), errors));
        let retained = if resource.retain { ", retained" } else { "" };
        lines.push(format!(
            "{name}: {} as {ours}{retained}",
            resource.source_type.as_deref().unwrap_or("-")
        ));
        lines.push(show("with", &resource.with));
        lines.extend(resource.when.iter().map(|when| show("when", when)));
        lines.extend(resource.timeout_seconds.iter().map(|seconds| show("timeout", seconds)));
        lines.extend(resource.after.iter().map(|after| show("after", after)));
        lines.extend(inner.iter().map(|line| format!("  | {line}")));
    }
    for (name, output) in &it.outputs {
        lines.push(format!("output {name}: {:?}", output.value.evaluate(&Pretence(it), errors)));
    }
    it.rules.iter().for_each(|rule| drop(rule.evaluate(&Pretence(it), errors)));
    lines
}
