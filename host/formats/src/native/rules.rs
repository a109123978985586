//! Reads `rules`: what the inputs must meet together.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Value};

use super::resources::condition;
use crate::document::Node;
use crate::fields::{Report, Shape};

pub(super) const RULE: Shape = Shape {
    synonyms: &[("assert", "require"), ("condition", "require"), ("description", "message")],
    ..Shape::new("a rule", &["require", "message", "help", "warn"])
};

pub(super) fn read(node: &Node, report: &mut Report) -> Vec<Expr> {
    match node.items() {
        Some(items) => items.iter().filter_map(|item| rule(item, report)).collect(),
        None if node.is_null() => Vec::new(),
        None => {
            let help = "start each with `- require: ${{ CONDITION }}`";
            report.mismatch("rules", node, "a list", help).unwrap_or_default()
        }
    }
}

fn rule(node: &Node, report: &mut Report) -> Option<Expr> {
    let fields = report.fields("a rule", node, &RULE);
    if fields.lacks(&["require"]) {
        let help = "add `require: ${{ CONDITION }}`";
        report.error("missing-key", "this rule requires nothing", &node.span, help);
    }
    let [message, help] = ["message", "help"].map(|key| report.prose(key, fields.get(key)?));
    let written = fields.get("require")?;
    let at = &written.span;
    let message = message.unwrap_or("the inputs break this rule");
    let error = match report.flag(&fields, "warn") {
        true => Diagnostic::warning("broken-rule", message),
        false => Diagnostic::error("invalid-input", message),
    };
    let error = error.at(at).help(help.unwrap_or("give values that meet it"));
    let (test, holds) =
        (condition("require", written, report), Expr::literal(Value::Bool(true), at));
    Some(Expr::conditional(test, holds, Expr::refusal(error, at), at))
}
