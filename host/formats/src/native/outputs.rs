//! Reads an output: a value, or a map that has one under `value`.

use mortise_model::blueprint::Output;
use mortise_model::diagnostic::nearest;

use super::{description, expressions};
use crate::document::{Entry, Node};
use crate::fields::{Report, Shape, pasted};

pub(super) const OUTPUT: Shape = Shape {
    synonyms: &[("sensitive", "secret")],
    otherwise: Some("to give a map that has the key `value`, put the whole map under `value`"),
    ..Shape::new("an output", &["value", "description", "secret", "known_as"])
};

pub(super) fn read(entry: &Entry, report: &mut Report) -> Output {
    let Entry { key: name, key_span, value: node } = entry;
    if !suits_output(name) {
        let help = pasted(name).unwrap_or("use letters, digits, `_` and `-`".to_owned());
        report.error("bad-name", format!("`{name}` cannot name an output"), key_span, help);
    }
    if !is_long_form(node) && !node.is_null() {
        return Output {
            value: expressions::value(node, report),
            description: None,
            secret: false,
        };
    }
    let fields = report.fields(name, node, &OUTPUT);
    if fields.lacks(&["value"]) {
        let message = format!("the output `{name}` has no value");
        report.error("missing-key", message, key_span, "add one, as in `value: ${{ web.id }}`");
    }
    Output {
        value: match fields.get("value") {
            Some(value) => expressions::value(value, report),
            None => expressions::unknown(node),
        },
        description: description(fields.get("description"), report),
        secret: report.flag(&fields, "secret"),
    }
}

pub(crate) fn suits_output(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

/// Also true where `value` is misspelt or left out, which must not make `secret: true` mere data.
fn is_long_form(node: &Node) -> bool {
    let is_own = |entry: &Entry| nearest(&entry.key, OUTPUT.keys.iter().copied()).is_some();
    let has_option = node.get("description").or(node.get("secret")).is_some();
    node.get("value").is_some() || (has_option && node.entries().into_iter().flatten().all(is_own))
}
