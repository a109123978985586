//! Reads a parameter, with its type and its constraints.

use mortise_model::Diagnostic;
use mortise_model::blueprint::Input;
use serde_json::json;

use super::{calls, description, patterns};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape};
use crate::foreign::parameters::{Kind, Parameter};
use crate::foreign::{scalars, unsupported};

const PARAMETER: Shape = Shape::new(
    "a parameter",
    &[
        "Type",
        "Default",
        "Description",
        "Label",
        "NoEcho",
        "AllowedValues",
        "AllowedPattern",
        "MinLength",
        "MaxLength",
        "MinValue",
        "MaxValue",
        "ConstraintDescription",
    ],
);

/// The last two are Heat's.
const TYPES: [(&str, Kind); 7] = [
    ("String", Kind::String),
    ("Number", Kind::Number),
    ("CommaDelimitedList", Kind::List),
    ("List<String>", Kind::List),
    (NUMBERS, Kind::List),
    ("Boolean", Kind::Boolean),
    ("Json", Kind::Json),
];
const NUMBERS: &str = "List<Number>";

/// Text that names something in an account. Each also comes as `List<...>`.
const IDS: [&str; 11] = [
    "AWS::EC2::AvailabilityZone::Name",
    IMAGE,
    "AWS::EC2::Instance::Id",
    "AWS::EC2::KeyPair::KeyName",
    "AWS::EC2::SecurityGroup::GroupName",
    "AWS::EC2::SecurityGroup::Id",
    "AWS::EC2::Subnet::Id",
    "AWS::EC2::Volume::Id",
    "AWS::EC2::VPC::Id",
    "AWS::Route53::HostedZone::Id",
    "AWS::SSM::Parameter::Name",
];
const IMAGE: &str = "AWS::EC2::Image::Id";

/// How `Ref` reads it: a number or a boolean is text there.
#[derive(Clone, Copy)]
pub(super) enum Reads {
    Unchanged,
    Text,
    Texts,
}

pub(super) fn read(entry: &Entry, report: &mut Report) -> (Input, Reads) {
    let fields = report.fields(&entry.key, &entry.value, &PARAMETER);
    let is_constant = calls::is_constant(&entry.value, report);
    if fields.lacks(&["Type"]) {
        let message = format!("the parameter `{}` has no type", entry.key);
        report.error("missing-key", message, &entry.key_span, "add one, as in `Type: String`");
    }
    let kind = fields.get("Type").filter(|_| is_constant).and_then(|node| kind(node, report));
    let has_numbers = fields.get("Type").and_then(Node::text) == Some(NUMBERS);
    let mut parameter = Parameter::new(kind.unwrap_or(Kind::String), &entry.key_span);
    let schema = &mut parameter.input.schema;
    match kind {
        None => *schema = json!({}),
        Some(Kind::List) => {
            schema["x-split"] = json!({ "on": ",", "trim": true, "empty": [""] });
            schema["items"] = json!({ "type": if has_numbers { "number" } else { "string" } });
        }
        Some(Kind::Boolean) => schema["x-spellings"] = json!({ "true": true, "false": false }),
        Some(_) => {}
    }
    if kind.is_some() {
        constrain(&mut parameter, &fields, has_numbers, report);
    }
    if let Some(default) = fields.get("Default").filter(|node| is_constant && !node.is_null()) {
        parameter.default(default, report);
    }
    let secret = fields.get("NoEcho").and_then(|node| scalars::flag("NoEcho", node, report));
    let input = Input {
        secret: secret.unwrap_or(false),
        description: description(fields.get("Description").or(fields.get("Label")), report),
        constraint_description: description(fields.get("ConstraintDescription"), report),
        ..parameter.input
    };
    let reads = match kind {
        Some(Kind::Number | Kind::Boolean) => Reads::Text,
        Some(Kind::List) if has_numbers => Reads::Texts,
        _ => Reads::Unchanged,
    };
    (input, reads)
}

fn kind(node: &Node, report: &mut Report) -> Option<Kind> {
    let name = report.prose("Type", node)?;
    let inside = |outer: &str| name.strip_prefix(outer)?.strip_prefix('<')?.strip_suffix('>');
    match inside("AWS::SSM::Parameter::Value") {
        // The provider takes the path for the image's name.
        Some(IMAGE) => return Some(Kind::String),
        Some(_) => {
            let help = "change the type to `String`, and give the value itself";
            report.0.push(unsupported("reading a value from Systems Manager", &node.span, help));
            return None;
        }
        None if IDS.contains(&name) => return Some(Kind::String),
        None if inside("List").is_some_and(|item| IDS.contains(&item)) => return Some(Kind::List),
        None => {}
    }
    let found = TYPES.iter().find(|(known, _)| *known == name);
    if found.is_none() {
        let error = Diagnostic::error("bad-value", format!("`{name}` is not a type of parameter"));
        let known = TYPES.iter().map(|(known, _)| *known).chain(IDS);
        report.0.push(error.at(&node.span).suggest(name, known));
    }
    found.map(|(_, kind)| *kind)
}

fn constrain(parameter: &mut Parameter, fields: &Fields, has_numbers: bool, report: &mut Report) {
    let texts: &[_] = if has_numbers { &[] } else { &[Kind::String, Kind::List] };
    let numbers: &[_] = if has_numbers { &[Kind::List] } else { &[Kind::Number] };
    let sized: &[_] = &[Kind::String, Kind::List, Kind::Json];
    let keys = ["AllowedPattern", "MinValue", "MaxValue", "MinLength", "MaxLength"];
    let kinds = [texts, numbers, numbers, sized, sized];
    let [pattern, min, max, shortest, longest] = std::array::from_fn(|at| {
        let entry = fields.entry(keys[at])?;
        parameter.suits(keys[at], &entry.key_span, kinds[at], report).then_some(entry)
    });
    match fields.get("AllowedValues").map(|node| (node, node.items())) {
        Some((_, Some(items))) if has_numbers => {
            let values = items.iter().filter_map(|it| scalars::number("AllowedValues", it, report));
            parameter.constrain(json!({ "items": { "enum": values.collect::<Vec<_>>() } }), None);
        }
        Some((node, _)) => parameter.allowed("AllowedValues", node, None, report),
        None => {}
    }
    if let Some(pattern) = pattern.and_then(|entry| report.prose(&entry.key, &entry.value)) {
        parameter.pattern(&patterns::from_java(pattern), None);
    }
    let [min, max] = [min, max].map(|it| scalars::number(&it?.key, &it?.value, report));
    if min.is_some() || max.is_some() {
        parameter.range(min, max, None);
    }
    let [shortest, longest] =
        [shortest, longest].map(|it| report.whole(&it?.key, &it?.value, 0).map(Into::into));
    parameter.length(shortest, longest, None);
}
