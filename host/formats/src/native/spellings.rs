//! Reads `split` and `spellings`: the ways in which text may stand for an input's value.

use mortise_model::Json;
use serde_json::json;

use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape};

const SPLIT: Shape = Shape::new("`split`", &["on", "trim", "empty"]);
const SPELLINGS: Shape = Shape::new("`spellings`", &["true", "false"]);

/// As keywords of the input's schema.
pub(super) fn read(kind: &str, fields: &Fields, report: &mut Report) -> Vec<(String, Json)> {
    let split = fields.entry("split").and_then(|entry| split(kind, entry, report));
    let spellings = fields.entry("spellings").and_then(|entry| spellings(kind, entry, report));
    let keywords = [("x-split", split), ("x-spellings", spellings)].into_iter();
    keywords.filter_map(|(keyword, value)| Some((keyword.to_owned(), value?))).collect()
}

fn split(kind: &str, entry: &Entry, report: &mut Report) -> Option<Json> {
    check_type(kind, "list", entry, report)?;
    let fields = report.fields("split", &entry.value, &SPLIT);
    if fields.lacks(&["on"]) || fields.get("on").and_then(Node::text) == Some("") {
        let help = "write `split: { on: \",\" }`";
        report.error("missing-key", "`split` does not say what to split on", &entry.key_span, help);
    }
    let empty = fields.get("empty").map_or(json!([]), Node::to_json);
    let on = report.prose("on", fields.get("on")?)?;
    Some(json!({ "on": on, "trim": report.flag(&fields, "trim"), "empty": empty }))
}

fn spellings(kind: &str, entry: &Entry, report: &mut Report) -> Option<Json> {
    check_type(kind, "boolean", entry, report)?;
    let (fields, mut meanings) = (report.fields("spellings", &entry.value, &SPELLINGS), json!({}));
    for (key, flag) in [("true", true), ("false", false)] {
        let Some(node) = fields.get(key) else { continue };
        let words =
            node.items().or_else(|| report.mismatch(key, node, "a list", "write `[yes, y]`"));
        for word in words.unwrap_or_default().iter().filter_map(|word| report.prose(key, word)) {
            meanings[word.to_lowercase()] = flag.into();
        }
    }
    Some(meanings)
}

fn check_type(kind: &str, wanted: &str, entry: &Entry, report: &mut Report) -> Option<()> {
    if kind != wanted {
        let message = format!("`{}` means nothing for an input of type `{kind}`", entry.key);
        let help = format!("remove it, or set `type` to `{wanted}`");
        report.error("misplaced-key", message, &entry.key_span, help);
    }
    (kind == wanted).then_some(())
}
