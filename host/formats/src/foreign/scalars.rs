//! A template's constants, by YAML 1.1, which both CloudFormation and Heat read.

use mortise_model::{Diagnostic, Json};

use crate::document::yaml11::{self, key};
use crate::document::{Content, Node, Scalar, Style};
use crate::fields::Report;

/// Warns where the spelling is lost, as that of `yes`, `0644` and `1.10` is.
pub(crate) fn scalar(scalar: &Scalar, node: &Node, report: &mut Report) -> Json {
    let value = quietly(scalar);
    let is_respelt = scalar.style == Style::Plain
        && (value.is_number() || value.is_boolean())
        && !value.to_string().eq_ignore_ascii_case(&scalar.text);
    if is_respelt {
        // The value is not quoted, since it may be a password.
        let message = match value {
            Json::Bool(_) => "YAML 1.1 reads this word as a boolean, `true` or `false`",
            _ if scalar.text.contains('.') => "YAML 1.1 reads this as a number, and respells it",
            _ if scalar.text.starts_with("0x") => "YAML 1.1 reads this as a hexadecimal number",
            _ if scalar.text.starts_with('0') => "YAML 1.1 reads this as an octal number",
            _ if scalar.text.contains(':') => "YAML 1.1 reads this as a number in base 60",
            _ => "YAML 1.1 reads this as a number, and respells it",
        };
        let warning = Diagnostic::warning("respelt-value", message).at(&node.span);
        report.0.push(warning.help("if you mean the text, put it in quotes"));
    }
    value
}

/// A date stays text, as it does in both tools.
fn quietly(scalar: &Scalar) -> Json {
    let typed = match scalar.style {
        Style::Plain => yaml11::plain(&scalar.text).filter(|value| !value.is_string()),
        Style::Number => scalar.number().map(Json::Number),
        Style::Text => None,
    };
    typed.unwrap_or_else(|| (*scalar.text).into())
}

/// Data in which no function has a meaning.
pub(crate) fn data(node: &Node, report: &mut Report) -> Json {
    match &node.content {
        Content::Scalar(it) => scalar(it, node, report),
        Content::List(items) => items.iter().map(|item| data(item, report)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|it| (key(it), data(&it.value, report))).collect()
        }
    }
}

/// Where only a boolean makes sense, so that `yes` and `"True"` are booleans too.
pub(crate) fn flag(key: &str, node: &Node, report: &mut Report) -> Option<bool> {
    match node.scalar().map(quietly) {
        Some(Json::Bool(flag)) => Some(flag),
        Some(Json::String(text)) if text.eq_ignore_ascii_case("true") => Some(true),
        Some(Json::String(text)) if text.eq_ignore_ascii_case("false") => Some(false),
        _ => report.mismatch(key, node, "a boolean", "write `true` or `false`"),
    }
}

/// Where only a number makes sense, so that `"8"` is one too.
pub(crate) fn number(key: &str, node: &Node, report: &mut Report) -> Option<Json> {
    let number = node.scalar().and_then(|it| match scalar(it, node, report) {
        Json::String(text) => spelt_number(&text),
        other => Some(other).filter(Json::is_number),
    });
    number.or_else(|| report.mismatch(key, node, "a number", "write digits, such as `1` or `0.5`"))
}

pub(crate) fn spelt_number(text: &str) -> Option<Json> {
    let text = text.trim();
    let whole = text.parse::<i64>().ok().map(Json::from);
    whole.or_else(|| serde_json::Number::from_f64(text.parse().ok()?).map(Json::Number))
}
