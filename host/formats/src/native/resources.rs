//! Reads a resource: what it is, and the keys that say how to run it.

use std::sync::Arc;

use mortise_model::blueprint::{Batch, Kind, Repeat, Resource, Tolerance};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Json, Spanned, Value};

use super::expressions::{self, has_expression};
use super::{names, ready};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape};
use crate::reading::Reading;

pub(super) const RESOURCE: Shape = Shape {
    name: "a resource",
    keys: &[
        "type",
        "blueprint",
        "with",
        "on",
        "after",
        "count",
        "for_each",
        "when",
        "target",
        "ready",
        "timeout",
        "retry",
        "protect",
        "retain",
        "was",
        "rolling",
        "batch",
        "tolerate",
        "phase",
        "login",
        "known_as",
    ],
    synonyms: &[
        ("properties", "with"),
        ("config", "with"),
        ("inputs", "with"),
        ("depends_on", "after"),
        ("dependsOn", "after"),
        ("needs", "after"),
        ("if", "when"),
        ("condition", "when"),
        ("module", "blueprint"),
        ("retries", "retry"),
        ("hosts", "on"),
        ("serial", "batch"),
        ("max_fail_percentage", "tolerate"),
    ],
    otherwise: Some("if it is a property of the resource's type, move it under `with`"),
};

pub(super) const ROLLING: Shape = Shape::new("`rolling`", &["batch"]);

pub(super) const LOGIN: Shape = Shape {
    synonyms: &[("become", "sudo"), ("key", "private_key"), ("bastion", "jump")],
    ..Shape::new("`login`", &["password", "private_key", "jump", "sudo", "cloud_init"])
};

/// These are about steps, and a module has none of its own.
const STEP_KEYS: [&str; 5] = ["ready", "timeout", "retry", "tolerate", "login"];

pub(super) fn read(entry: &Entry, folder: &str, reading: &mut Reading) -> Arc<Resource> {
    names::check_resource(entry, &mut reading.report);
    let fields = reading.report.fields(&entry.key, &entry.value, &RESOURCE);
    let kind = kind(entry, &fields, folder, reading);
    // Apart, so that its large stack frame is not held while modules are read.
    resource(entry, &fields, kind, &mut reading.report)
}

fn kind(entry: &Entry, fields: &Fields, folder: &str, reading: &mut Reading) -> Kind {
    let report = &mut reading.report;
    match (fields.get("type"), fields.entry("blueprint")) {
        (Some(node), None) => {
            return spanned("type", node, report).map_or(Kind::Broken, Kind::Type);
        }
        (None, Some(Entry { value: node, .. })) => {
            for misplaced in STEP_KEYS.iter().filter_map(|key| fields.entry(key)) {
                let message = format!("`{}` means nothing on a module", misplaced.key);
                let help = "set it on the resources inside the module";
                report.error("misplaced-key", message, &misplaced.key_span, help);
            }
            let path = report.text("blueprint", node);
            let module = path.and_then(|path| reading.module(folder, path, &node.span));
            return module.map_or(Kind::Broken, Kind::Module);
        }
        (Some(_), Some(second)) => {
            let message = format!("`{}` has both `type` and `blueprint`", entry.key);
            let help = "keep `blueprint` for a module, and `type` for anything else";
            report.error("conflicting-keys", message, &second.key_span, help);
        }
        (None, None) if fields.lacks(&["type", "blueprint"]) => {
            let message = format!("`{}` has no type", entry.key);
            let help = "add `type`, as in `type: instance`, or `blueprint: PATH` for a module";
            report.error("missing-key", message, &entry.key_span, help);
        }
        (None, None) => {}
    }
    Kind::Broken
}

#[inline(never)]
fn resource(entry: &Entry, fields: &Fields, kind: Kind, report: &mut Report) -> Arc<Resource> {
    let written_type = fields.get("type").or(fields.get("blueprint")).and_then(Node::text);
    let on = fields.get("on").and_then(|node| expressions::reference("on", node, report));
    let after = one_or_many(fields.get("after")).iter();
    let seconds = fields.get("timeout").filter(|node| has_expression(node));
    Arc::new(Resource {
        span: entry.key_span.clone(),
        kind,
        source_type: Some(written_type.unwrap_or_default().to_owned()),
        near_type: None,
        with: with(entry, fields, report),
        on,
        after: after.filter_map(|node| expressions::reference("after", node, report)).collect(),
        repeat: repeat(fields, report),
        when: fields.get("when").map(|node| condition("when", node, report)),
        target: fields.get("target").map(|node| expressions::text("target", node, report)),
        ready: fields.entry("ready").and_then(|entry| ready::read(entry, report)),
        timeout: if seconds.is_none() { report.duration(fields, "timeout") } else { None },
        timeout_seconds: seconds.map(|node| expressions::single("timeout", node, report)),
        retry: fields.get("retry").and_then(|node| report.whole("retry", node, 0)).unwrap_or(0),
        protect: report.flag(fields, "protect"),
        retain: report.flag(fields, "retain"),
        was: one_or_many(fields.get("was"))
            .iter()
            .filter_map(|it| spanned("was", it, report))
            .collect(),
        batch: batch(fields, report),
        tolerate: fields.get("tolerate").and_then(|node| tolerance(node, report)),
        phase: fields.get("phase").and_then(|node| report.text("phase", node)).map(str::to_owned),
        login: fields.get("login").and_then(|node| login(node, report)),
    })
}

fn spanned(key: &str, node: &Node, report: &mut Report) -> Option<Spanned<String>> {
    Some(Spanned { value: report.text(key, node)?.to_owned(), span: node.span.clone() })
}

fn one_or_many(node: Option<&Node>) -> &[Node] {
    node.map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
}

fn with(entry: &Entry, fields: &Fields, report: &mut Report) -> Expr {
    let span = entry.key_span.clone();
    match fields.get("with").filter(|node| !node.is_null()) {
        Some(node) if node.entries().is_some() => expressions::value(node, report),
        Some(node) if has_expression(node) => expressions::single("with", node, report),
        Some(node) => {
            report.entries("with", node);
            expressions::unknown(node)
        }
        None if fields.is_mistaken("with") => {
            Expr { kind: ExprKind::Literal(Value::Unknown), span }
        }
        None => Expr { kind: ExprKind::Map(Default::default()), span },
    }
}

pub(super) fn condition(key: &str, node: &Node, report: &mut Report) -> Expr {
    match node.scalar().and_then(|scalar| scalar.typed()) {
        Some(Json::Bool(flag)) => expressions::literal(Value::Bool(flag), node),
        _ => computed(key, node, "`true` or `false`", "inputs.backups", report),
    }
}

fn repeat(fields: &Fields, report: &mut Report) -> Option<Repeat> {
    let count = fields.get("count").map(|node| match node.scalar().and_then(|it| it.number()) {
        Some(_) => match report.whole("count", node, 0) {
            Some(count) => expressions::literal(Value::Number(count.into()), node),
            None => expressions::unknown(node),
        },
        None => computed("count", node, "a whole number", "inputs.replicas", report),
    });
    let Some(for_each) = fields.entry("for_each") else { return count.map(Repeat::Count) };
    if count.is_some() {
        let message = "a resource cannot have both `count` and `for_each`";
        let help = "keep one; to repeat in two ways, repeat a module that repeats";
        report.error("conflicting-keys", message, &for_each.key_span, help);
    }
    let node = &for_each.value;
    Some(Repeat::ForEach(match node.scalar() {
        Some(_) => computed("for_each", node, "a list or a map", "inputs.zones", report),
        None => expressions::value(node, report),
    }))
}

/// For a node that is not the `literal` that `key` takes, and so must be an expression.
fn computed(key: &str, node: &Node, literal: &str, example: &str, report: &mut Report) -> Expr {
    if has_expression(node) {
        return expressions::single(key, node, report);
    }
    let help = format!("an expression goes in `${{{{ }}}}`, as in `{key}: ${{{{ {example} }}}}`");
    report.mismatch::<()>(key, node, &format!("{literal}, or an expression"), &help);
    expressions::unknown(node)
}

fn batch(fields: &Fields, report: &mut Report) -> Option<Batch> {
    let (node, from_the_start) = match (fields.entry("rolling"), fields.entry("batch")) {
        (None, batch) => (&batch?.value, true),
        (Some(rolling), None) => {
            let inner = report.fields("rolling", &rolling.value, &ROLLING);
            if inner.lacks(&["batch"]) {
                let help = "write `rolling: { batch: 1 }`";
                report.error("missing-key", "`rolling` has no `batch`", &rolling.key_span, help);
            }
            (inner.get("batch")?, false)
        }
        (Some(_), Some(batch)) => {
            let message = "a resource cannot have both `rolling` and `batch`";
            let help = "keep `batch` if new members should take turns too, and otherwise `rolling`";
            report.error("conflicting-keys", message, &batch.key_span, help);
            return None;
        }
    };
    Some(Batch { size: report.whole("batch", node, 1)? as usize, from_the_start })
}

fn tolerance(node: &Node, report: &mut Report) -> Option<Tolerance> {
    let tolerance = node.text().and_then(|text| match text.strip_suffix('%') {
        Some(percent) => percent.parse().ok().filter(|it| *it <= 100).map(Tolerance::Percent),
        None => text.parse().ok().map(Tolerance::Members),
    });
    if tolerance.is_none() {
        let message = "`tolerate` must say how many members may fail";
        report.error("bad-value", message, &node.span, "write a number, or a share such as `20%`");
    }
    tolerance
}

fn login(node: &Node, report: &mut Report) -> Option<Expr> {
    let before = report.0.len();
    report.fields("login", node, &LOGIN);
    (report.0.len() == before && !node.is_null()).then(|| expressions::value(node, report))
}
