//! The values in a YAML inventory or file of variables, by YAML 1.1 as PyYAML reads it.

use mortise_model::Json;

use crate::document::yaml11::{key, plain};
use crate::document::{Content, Node, Style};
use crate::fields::Report;

pub(super) fn value(node: &Node, report: &mut Report) -> Json {
    check_tag(node, report);
    match &node.content {
        Content::List(items) => items.iter().map(|item| value(item, report)).collect(),
        // This is how Ansible writes `!unsafe` in JSON.
        Content::Map(entries) => match node.get("__ansible_unsafe") {
            Some(inner) => value(inner, report),
            None => entries.iter().map(|entry| (key(entry), value(&entry.value, report))).collect(),
        },
        Content::Scalar(scalar) => {
            let typed = match (node.tag.as_deref(), scalar.style) {
                (None, Style::Plain)
                | (Some("!!int" | "!!float" | "!!bool" | "!!timestamp"), _) => plain(&scalar.text),
                (None, Style::Number) => scalar.number().map(Json::Number),
                _ => None,
            };
            typed.unwrap_or_else(|| (*scalar.text).into())
        }
    }
}

pub(super) fn check_tag(node: &Node, report: &mut Report) {
    let in_json = || node.get("__ansible_vault").map(|_| "!vault");
    match node.tag.as_deref().or_else(in_json) {
        None | Some("!unsafe" | "!!int" | "!!float" | "!!bool" | "!!timestamp") => {}
        Some("!vault" | "!vault-encrypted") => {
            let message = "Mortise cannot read a value that Ansible Vault encrypted";
            let help = "take it out, and give the secret to the blueprint with `--inputs FILE`";
            report.error("unsupported", message, &node.span, help);
        }
        // The tag is not named, since it may be a password that starts with `!`.
        Some(_) => {
            let help = "remove the tag, or put text that starts with `!` in quotes";
            report.error("unsupported", "this value has a tag that is not read", &node.span, help);
        }
    }
}

/// Whether Python takes it for false. Ansible accepts any such value in place of an empty map.
pub(super) fn is_nothing(node: &Node) -> bool {
    match &node.content {
        Content::List(items) => items.is_empty(),
        Content::Map(entries) => entries.is_empty(),
        Content::Scalar(_) => {
            let value = value(node, &mut Report::default());
            node.tag.is_none() && (value.is_null() || value == false || value == 0 || value == "")
        }
    }
}
