//! A blueprint's inputs, and the secrets that stand among them.

use mortise_model::blueprint::Input;
use mortise_model::{Json, Span, Spanned, Value};
use serde_json::json;

use super::description;
use super::functions::call;
use crate::document::{Entry, Node};
use crate::fields::{Report, Shape};
use crate::foreign::{scalars, unsupported};

const INPUT: Shape = Shape::new(
    "an input",
    &["type", "default", "description", "required", "constraints", "display_label", "hidden"],
);

pub(super) fn read(entry: &Entry, report: &mut Report) -> Input {
    let fields = report.fields(&entry.key, &entry.value, &INPUT);
    let (default, span) = (fields.get("default"), &entry.key_span);
    let mut input = Input { secret: false, ..secret(span) };
    input.description = description(fields.get("description"), report);
    match default.map(|node| (node, first_call(node))) {
        Some((node, None)) => {
            let value = scalars::data(node, report).into();
            input.default = Some(Spanned { value, span: node.span.clone() });
        }
        Some((node, _)) if call(node).is_some_and(|it| &*it.key == "get_secret") => {
            input.secret = true
        }
        Some((_, Some(function))) => {
            let help = "write the value out, or call the function where the input is used";
            report.0.push(unsupported("a function in a default", &function.key_span, help));
        }
        None if fields.get("required").and_then(|it| scalars::flag("required", it, report))
            == Some(false) =>
        {
            input.default = Some(Spanned { value: Value::Null, span: span.clone() });
        }
        None => {}
    }
    // Cloudify lets a `string` be anything, so a default of another type stays as it is.
    let is_text = input.default.as_ref().is_none_or(|it| it.value.as_str().is_some());
    input.schema = match fields.get("type").and_then(Node::text) {
        Some("string" | "regex" | "textarea") if is_text => json!({ "type": "string" }),
        Some("integer") => json!({ "type": "integer" }),
        Some("float") => json!({ "type": "number" }),
        Some("boolean") => json!({ "type": "boolean" }),
        Some("list") => json!({ "type": "array" }),
        Some("dict") => json!({ "type": "object" }),
        _ => json!({}),
    };
    if let Some(list) = fields.get("constraints") {
        let help = "write each on a line that starts with `- `";
        let items = list.items().or_else(|| report.mismatch("constraints", list, "a list", help));
        let mut all = Vec::new();
        for item in items.unwrap_or_default() {
            let entries = report.entries("constraints", item).iter();
            all.extend(entries.filter_map(|it| constraint(it, report)));
        }
        if !all.is_empty() {
            input.schema["allOf"] = all.into();
        }
    }
    input
}

/// With no manager to keep secrets, each is an input.
pub(super) fn secret(span: &Span) -> Input {
    Input {
        span: span.clone(),
        schema: json!({}),
        default: None,
        secret: true,
        description: None,
        constraint_description: None,
    }
}

fn first_call(node: &Node) -> Option<&Entry> {
    let values = node.entries().unwrap_or_default().iter().map(|it| &it.value);
    call(node).or_else(|| values.chain(node.items().unwrap_or_default()).find_map(first_call))
}

fn constraint(entry: &Entry, report: &mut Report) -> Option<Json> {
    let it = scalars::data(&entry.value, report);
    Some(match &*entry.key {
        "equal" => json!({ "const": it }),
        "valid_values" => json!({ "enum": it }),
        "greater_than" => json!({ "exclusiveMinimum": it }),
        "greater_or_equal" => json!({ "minimum": it }),
        "less_than" => json!({ "exclusiveMaximum": it }),
        "less_or_equal" => json!({ "maximum": it }),
        "in_range" => json!({ "minimum": it[0], "maximum": it[1] }),
        "length" => json!({ "minLength": it, "maxLength": it, "minItems": it, "maxItems": it }),
        "min_length" => json!({ "minLength": it, "minItems": it }),
        "max_length" => json!({ "maxLength": it, "maxItems": it }),
        "pattern" => {
            json!({ "pattern": format!("^(?:{})", report.prose("pattern", &entry.value)?) })
        }
        other => {
            report.0.push(unsupported(
                &format!("the constraint `{other}`"),
                &entry.key_span,
                "remove it",
            ));
            return None;
        }
    })
}
