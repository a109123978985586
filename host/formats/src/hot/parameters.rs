//! Reads a parameter, with its type and its constraints.

use std::collections::HashSet;

use mortise_model::blueprint::{Blueprint, Input};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Spanned};
use serde_json::json;

use super::{description, not_applied};
use crate::document::{Entry, Node};
use crate::fields::{Report, Shape};
use crate::foreign::parameters::{Kind, Parameter};
use crate::foreign::scalars;

const PARAMETER: Shape = Shape::new(
    "a parameter",
    &["type", "default", "description", "label", "hidden", "constraints", "immutable", "tags"],
);
const CONSTRAINT: Shape = Shape::new(
    "a constraint",
    &[
        "description",
        "length",
        "range",
        "modulo",
        "allowed_values",
        "allowed_pattern",
        "custom_constraint",
    ],
);
const BOUNDS: Shape = Shape::new("this constraint", &["min", "max"]);
const MODULO: Shape = Shape::new("`modulo`", &["step", "offset"]);
const GROUP: Shape = Shape::new("a parameter group", &["label", "description", "parameters"]);

const TYPES: [(&str, Kind); 5] = [
    ("string", Kind::String),
    ("number", Kind::Number),
    ("boolean", Kind::Boolean),
    ("comma_delimited_list", Kind::List),
    ("json", Kind::Json),
];

/// Custom constraints that the provider checks before anything is made, where the value is used.
const LOOKED_UP: [&str; 7] = [
    "glance.image",
    "neutron.network",
    "neutron.security_group",
    "neutron.subnet",
    "nova.flavor",
    "nova.keypair",
    "nova.network",
];

/// Custom constraints on a value's form. An IPv6 address is held only to its characters.
const FORMS: [(&str, &str); 3] = [
    (
        "ip_addr",
        r"((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)|[\da-fA-F]*:[\da-fA-F:.]+",
    ),
    (
        "net_cidr",
        r"((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)/(3[0-2]|[12]?\d)|[\da-fA-F]*:[\da-fA-F:.]+/\d{1,3}",
    ),
    ("mac_addr", r"([\da-fA-F]{2}[:-]){5}[\da-fA-F]{2}"),
];

/// What JSON Schema cannot say is added to `rules`.
pub(super) fn read(entry: &Entry, rules: &mut Vec<Expr>, report: &mut Report) -> Input {
    let fields = report.fields(&entry.key, &entry.value, &PARAMETER);
    if fields.lacks(&["type"]) {
        let message = format!("the parameter `{}` has no type", entry.key);
        report.error("missing-key", message, &entry.key_span, "add one, as in `type: string`");
    }
    let kind = fields.get("type").and_then(|node| kind(node, report));
    let mut parameter = Parameter::new(kind.unwrap_or(Kind::String), &entry.key_span);
    let schema = &mut parameter.input.schema;
    match kind {
        None => *schema = json!({}),
        Some(Kind::List) => {
            schema["x-split"] = json!({ "on": ",", "trim": false, "empty": [] });
            schema["items"] = json!({ "type": "string" });
        }
        Some(Kind::Boolean) => {
            let words = [("1 t true on y yes", true), ("0 f false off n no", false)];
            let each =
                |(words, flag): (&'static str, bool)| words.split(' ').map(move |it| (it, flag));
            schema["x-spellings"] = words.into_iter().flat_map(each).collect();
        }
        Some(Kind::Json) => schema["x-spellings"] = json!({ "": {} }),
        Some(Kind::String | Kind::Number) => {}
    }
    if let Some(node) = fields.get("constraints").filter(|it| kind.is_some() && !it.is_null()) {
        let list = node
            .items()
            .or_else(|| report.mismatch("constraints", node, "a list", "start each with `- `"));
        for constraint in list.unwrap_or_default() {
            rules.extend(constrain(&mut parameter, &entry.key, constraint, report));
        }
    }
    let mut flag = |key| fields.get(key).and_then(|node| scalars::flag(key, node, report));
    let (secret, is_immutable) = (flag("hidden") == Some(true), flag("immutable") == Some(true));
    if let Some(immutable) = fields.entry("immutable").filter(|_| is_immutable) {
        let why = "a later `up` may change the value, and its plan shows what follows";
        report.0.push(not_applied("`immutable`", &immutable.key_span, why));
    }
    let description = description(fields.get("description").or(fields.get("label")), report);
    let mut input = Input { secret, description, ..parameter.input };
    if let Some(default) = fields.get("default") {
        set_default(&mut input, default, report);
    }
    input
}

/// Null is no default at all.
pub(super) fn set_default(input: &mut Input, node: &Node, report: &mut Report) {
    let value = as_python_spells(scalars::data(node, report), &input.schema);
    if !value.is_null() {
        input.default = Some(Spanned { value: value.into(), span: node.span.clone() });
    }
}

/// Where text is wanted, Heat makes `True` and `False` of a boolean.
fn as_python_spells(value: Json, schema: &Json) -> Json {
    match value {
        Json::Bool(flag) if schema["type"] == "string" => {
            if flag { "True" } else { "False" }.into()
        }
        Json::Array(items) => {
            items.into_iter().map(|it| as_python_spells(it, &schema["items"])).collect()
        }
        other => other,
    }
}

fn kind(node: &Node, report: &mut Report) -> Option<Kind> {
    let name = report.prose("type", node)?;
    let found = TYPES.iter().find(|(known, _)| *known == name);
    if found.is_none() {
        let error = Diagnostic::error("bad-value", format!("`{name}` is not a type of parameter"));
        report.0.push(error.at(&node.span).suggest(name, TYPES.map(|(known, _)| known)));
    }
    found.map(|(_, kind)| *kind)
}

fn constrain(
    parameter: &mut Parameter,
    name: &str,
    node: &Node,
    report: &mut Report,
) -> Option<Expr> {
    let fields = report.fields("a constraint", node, &CONSTRAINT);
    let help = description(fields.get("description"), report);
    let help = help.as_deref();
    let kinds = &CONSTRAINT.keys[1..];
    if fields.lacks(kinds) {
        let fix = format!("add one of `{}`", kinds.join("`, `"));
        report.error("missing-key", "this constraint asks for nothing", &node.span, fix);
    }
    let mut rule = None;
    for entry @ Entry { key, key_span, value } in kinds.iter().filter_map(|key| fields.entry(key)) {
        let suited: &[_] = match &**key {
            "length" => &[Kind::String, Kind::List, Kind::Json],
            "range" | "modulo" => &[Kind::Number],
            "allowed_pattern" => &[Kind::String],
            _ => &TYPES.map(|(_, kind)| kind),
        };
        match &**key {
            _ if !parameter.suits(key, key_span, suited, report) => {}
            "length" => {
                let [min, max] = numbers(entry, &BOUNDS, report);
                parameter.length(min, max, help);
            }
            "range" => {
                let [min, max] = numbers(entry, &BOUNDS, report);
                parameter.range(min, max, help);
            }
            "modulo" => rule = modulo(name, entry, help, report),
            "allowed_values" => allow(parameter, entry, help, report),
            "allowed_pattern" => {
                if let Some(pattern) = report.prose(key, value) {
                    parameter.pattern(&from_python(pattern), help);
                }
            }
            _ => custom(parameter, entry, help, report),
        }
    }
    rule
}

fn allow(parameter: &mut Parameter, entry: &Entry, help: Option<&str>, report: &mut Report) {
    let (Some(items @ [_, ..]), true) =
        (entry.value.items(), parameter.input.schema["type"] == "string")
    else {
        return parameter.allowed(&entry.key, &entry.value, help, report);
    };
    let text = |item| match as_python_spells(scalars::data(item, report), &parameter.input.schema) {
        Json::Number(number) => Json::from(number.to_string()),
        other => other,
    };
    let allowed: Vec<_> = items.iter().map(text).collect();
    parameter.constrain(json!({ "enum": allowed }), help);
}

fn custom(parameter: &mut Parameter, entry: &Entry, help: Option<&str>, report: &mut Report) {
    let Some(name) = report.prose(&entry.key, &entry.value) else { return };
    match FORMS.iter().find(|(known, _)| *known == name) {
        Some((_, pattern)) => {
            parameter
                .pattern(pattern, help.or(Some(&format!("give a value of the form `{name}`"))));
        }
        None if LOOKED_UP.contains(&name) => {}
        None => {
            let why = "a value that breaks it is refused only by what it is given to";
            report.0.push(not_applied(&format!("the constraint `{name}`"), &entry.value.span, why));
        }
    }
}

fn numbers(entry: &Entry, shape: &'static Shape, report: &mut Report) -> [Option<Json>; 2] {
    let fields = report.fields(&entry.key, &entry.value, shape);
    if fields.lacks(shape.keys) {
        let help = format!("give it `{}`", shape.keys.join("` and `"));
        report.error("missing-key", format!("`{}` is empty", entry.key), &entry.key_span, help);
    }
    std::array::from_fn(|at| {
        let node = fields.get(shape.keys[at]).filter(|node| !node.is_null())?;
        scalars::number(shape.keys[at], node, report)
    })
}

fn modulo(name: &str, entry: &Entry, help: Option<&str>, report: &mut Report) -> Option<Expr> {
    let span = &entry.key_span;
    let [step, offset] = numbers(entry, &MODULO, report).map(|it| it?.as_i64());
    let Some((step, offset)) = step.filter(|step| *step != 0).zip(offset) else {
        let fix = "give whole numbers for `step` and `offset`, and a step other than 0";
        report.error("bad-value", "this `modulo` cannot be used", span, fix);
        return None;
    };
    let message = format!("the input `{name}` is not {offset} more than a multiple of {step}");
    let error = Diagnostic::error("invalid-input", message).at(span);
    let refusal = Expr::refusal(error.help(help.unwrap_or("give a value that is")), span);
    let [step, offset] = [step, offset].map(|it| Expr::literal(Json::from(it).into(), span));
    let input = Expr::reference("inputs", &[name], span);
    let holes = [("it", &input), ("step", &step), ("offset", &offset), ("refusal", &refusal)];
    Some(Expr::formula(
        "it == int(it) && (int(it) - offset) % step == 0 ? true : refusal",
        &holes,
        span,
    ))
}

/// Rewrites what Python's regular expressions spell otherwise than JSON Schema's.
fn from_python(pattern: &str) -> String {
    let escape = crate::regex(r"(?s)\\.|\(\?P<");
    let rewrite = |found: &regex::Captures| match &found[0] {
        r"\A" => "^".to_owned(),
        r"\Z" => "$".to_owned(),
        r"\<" | r"\>" => found[0][1..].to_owned(),
        "(?P<" => "(?<".to_owned(),
        other => other.to_owned(),
    };
    escape.replace_all(pattern, rewrite).into_owned()
}

/// The groups only arrange a form, but Heat refuses a template whose groups are wrong.
pub(super) fn check_groups(node: &Node, blueprint: &Blueprint, report: &mut Report) {
    let mut seen = HashSet::new();
    for group in node.items().unwrap_or_default() {
        let members = report.fields("a parameter group", group, &GROUP).get("parameters");
        for member in members.and_then(Node::items).unwrap_or_default() {
            let Some(name) = report.prose("parameters", member) else { continue };
            if !blueprint.inputs.contains_key(name) {
                let error = Diagnostic::error(
                    "unknown-reference",
                    format!("there is no parameter `{name}`"),
                );
                report.0.push(
                    error
                        .at(&member.span)
                        .suggest(name, blueprint.inputs.keys().map(String::as_str)),
                );
            } else if !seen.insert(name) {
                let message = format!("`{name}` is in two parameter groups");
                report.error("duplicate-key", message, &member.span, "remove it from one");
            }
        }
    }
}
