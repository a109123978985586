//! Reads the probe that says when a resource can be used.

use mortise_model::Value;
use mortise_model::blueprint::{ProbeKind, Ready};
use mortise_model::expr::Expr;
use regex::{Regex, RegexBuilder};

use super::expressions;
use crate::document::{Entry, Node};
use crate::fields::{Report, Shape};

pub(super) const READY: Shape = Shape {
    synonyms: &[("port", "tcp"), ("url", "http"), ("exec", "command")],
    ..Shape::new("`ready`", &["tcp", "http", "command", "timeout", "hopeless"])
};

const PROBES: [(&str, ProbeKind); 3] =
    [("tcp", ProbeKind::Tcp), ("http", ProbeKind::Http), ("command", ProbeKind::Command)];

pub(super) fn read(entry: &Entry, report: &mut Report) -> Option<Ready> {
    let fields = report.fields("ready", &entry.value, &READY);
    let timeout = report.duration(&fields, "timeout");
    let hopeless = fields.get("hopeless").and_then(|node| pattern(node, report));
    if fields.lacks(&PROBES.map(|(key, _)| key)) {
        let help = "add `tcp`, `http` or `command`";
        report.error("missing-key", "`ready` does not say what to wait for", &entry.key_span, help);
    }
    let mut probes = PROBES.into_iter().filter_map(|(key, it)| Some((fields.entry(key)?, it)));
    let (first, probe) = probes.next()?;
    for (extra, _) in probes {
        let message = format!("`ready` has both `{}` and `{}`", first.key, extra.key);
        let help = "keep one; a `command` can test several things";
        report.error("conflicting-keys", message, &extra.key_span, help);
    }
    let subject = match probe {
        _ if expressions::has_expression(&first.value) => expressions::value(&first.value, report),
        ProbeKind::Tcp => port(&first.value, report),
        ProbeKind::Http => url(&first.value, report),
        ProbeKind::Command => expressions::text("command", &first.value, report),
    };
    Some(Ready { probe, subject, timeout, hopeless })
}

fn pattern(node: &Node, report: &mut Report) -> Option<Regex> {
    let pattern = RegexBuilder::new(report.text("hopeless", node)?).multi_line(true).build();
    let refuse = |why: regex::Error| {
        let why = why.to_string();
        let why = why.rsplit("error: ").next().unwrap_or_default();
        let message = format!("`hopeless` is not a regular expression: {why}");
        report.error(
            "bad-value",
            message,
            &node.span,
            "put `\\` before a sign to match it as text",
        );
    };
    pattern.map_err(refuse).ok()
}

fn port(node: &Node, report: &mut Report) -> Expr {
    match node.text().and_then(|text| text.parse::<u16>().ok()).filter(|&port| port > 0) {
        Some(port) => expressions::literal(Value::Number(port.into()), node),
        None => refuse(node, "`tcp` must be a port", "write a number from 1 to 65535", report),
    }
}

fn url(node: &Node, report: &mut Report) -> Expr {
    match node.text().filter(|url| url.starts_with("http://") || url.starts_with("https://")) {
        Some(url) => expressions::literal(Value::String(url.to_owned()), node),
        None => {
            let help = "write `http://:8080/health` for the machine that the resource is on";
            refuse(node, "`http` must be a URL", help, report)
        }
    }
}

fn refuse(node: &Node, message: &str, help: &str, report: &mut Report) -> Expr {
    report.error("bad-value", message, &node.span, help);
    expressions::unknown(node)
}
