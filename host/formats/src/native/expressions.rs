//! Turns nodes into expressions. What cannot be read is unknown, so that it causes no more errors.

use mortise_model::expr::{Entry, Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use crate::document::{self, Content, Node, Scalar, Style, unquoted_expression};
use crate::fields::Report;

pub(super) fn literal(value: Value, node: &Node) -> Expr {
    Expr { kind: ExprKind::Literal(value), span: node.span.clone() }
}

pub(super) fn unknown(node: &Node) -> Expr {
    literal(Value::Unknown, node)
}

pub(super) fn has_expression(node: &Node) -> bool {
    node.scalar().is_some_and(|scalar| scalar.text.contains("${{"))
}

pub(super) fn value(node: &Node, report: &mut Report) -> Expr {
    let kind = match &node.content {
        _ if node.tag.is_some() => return unknown(node),
        Content::Scalar(scalar) => return self::scalar(scalar, node, report),
        Content::List(items) => ExprKind::List(items.iter().map(|it| value(it, report)).collect()),
        Content::Map(entries) => {
            let entries: Vec<_> = entries.iter().map(|it| entry(it, report)).collect();
            match entries.into_iter().collect() {
                Some(entries) => ExprKind::Map(entries),
                None => return unknown(node),
            }
        }
    };
    Expr { kind, span: node.span.clone() }
}

fn entry(entry: &document::Entry, report: &mut Report) -> Option<(String, Entry)> {
    let (key_span, value) = (entry.key_span.clone(), value(&entry.value, report));
    if !entry.key.contains("${{") {
        return Some((entry.key.to_string(), Entry { key_span, value }));
    }
    match Expr::parse_template(&entry.key, &key_span).map(|key| key.kind) {
        Ok(ExprKind::Literal(Value::String(key))) if entry.key.contains("$${{") => {
            return Some((key, Entry { key_span, value }));
        }
        // YAML reads `- ${{ a ? b : c }}` as a map with the key `${{ a ? b`.
        _ if !entry.key.contains("}}") => report.0.push(*unquoted_expression(&key_span)),
        _ => {
            let help = "compute the whole map, as in `\"${{ {inputs.name: 1} }}\"`";
            report.error("misplaced-expression", "a key cannot be an expression", &key_span, help);
        }
    }
    None
}

fn scalar(scalar: &Scalar, node: &Node, report: &mut Report) -> Expr {
    if let Some(typed) = scalar.typed() {
        return literal(typed.into(), node);
    }
    let anchors = scalar.anchors.as_deref().unwrap_or_default();
    settle(Expr::parse_template_at(&scalar.text, &node.span, anchors), node, report)
}

fn settle(parsed: Result<Expr, Box<Diagnostic>>, node: &Node, report: &mut Report) -> Expr {
    parsed.unwrap_or_else(|error| {
        report.0.push(*error);
        unknown(node)
    })
}

/// Text as it was spelt, with any expressions in it.
pub(super) fn text(key: &str, node: &Node, report: &mut Report) -> Expr {
    if has_expression(node) {
        return value(node, report);
    }
    literal(report.text(key, node).map_or(Value::Unknown, |it| Value::String(it.into())), node)
}

/// A string that must be one expression, though a block scalar ends it with a line break.
pub(super) fn single(key: &str, node: &Node, report: &mut Report) -> Expr {
    let expr = value(node, report);
    let ExprKind::Template(mut parts) = expr.kind else { return expr };
    parts.retain(|part| {
        !matches!(&part.kind, ExprKind::Literal(Value::String(text)) if text.trim().is_empty())
    });
    <[Expr; 1]>::try_from(parts).map(|[only]| only).unwrap_or_else(|_| {
        let message = format!("`{key}` must be one expression, with no text around it");
        report.error("wrong-type", message, &node.span, "put all of it inside one `${{ }}`");
        unknown(node)
    })
}

/// A reference to a resource, with or without `${{ }}`.
pub(super) fn reference(key: &str, node: &Node, report: &mut Report) -> Option<Expr> {
    let help = "write a name such as `db` or `web[index]`; `after` takes a list, `[db, cache]`";
    let expr = match node.scalar().filter(|scalar| scalar.typed().is_none()) {
        None => return report.mismatch(key, node, "a resource's name", help),
        Some(_) if has_expression(node) => single(key, node, report),
        Some(scalar) => {
            let mut span = node.span.clone();
            span.column += u32::from(scalar.style == Style::Text);
            Expr::parse_bare(&scalar.text, &span).unwrap_or_else(|_| literal(Value::Null, node))
        }
    };
    match expr.kind {
        ExprKind::Reference(_) => return Some(expr),
        ExprKind::Literal(Value::Unknown) => {}
        _ => report.error("bad-value", format!("`{key}` must name a resource"), &node.span, help),
    }
    None
}

/// A value in which no expression may be. None if there is one.
pub(super) fn constant(key: &str, node: &Node, report: &mut Report) -> Option<Value> {
    fn fold(expr: Expr) -> Result<Value, Box<Expr>> {
        match expr.kind {
            ExprKind::Literal(value) => Ok(value),
            ExprKind::List(items) => {
                items.into_iter().map(fold).collect::<Result<_, _>>().map(Value::List)
            }
            ExprKind::Map(entries) => {
                let entries = entries.into_iter().map(|(key, it)| Ok((key, fold(it.value)?)));
                entries.collect::<Result<_, _>>().map(Value::Map)
            }
            _ => Err(expr.into()),
        }
    }
    let report_it = |expr: Box<Expr>| {
        let help = "compute it where the input is used, or write `$${{` for the text `${{`";
        let message = format!("`{key}` cannot hold an expression");
        Diagnostic::error("misplaced-expression", message).at(&expr.span).help(help)
    };
    fold(value(node, report)).map_err(|expr| report.0.push(report_it(expr))).ok()
}
