//! Splits a string into its text and its `${{ }}` expressions.

use std::ops::Range;

use super::place::Source;
use super::{Expr, ExprKind, lower, path, tokens};
use crate::{Diagnostic, Value};

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

pub(super) fn parse(source: &mut Source) -> Result<Expr, Box<Diagnostic>> {
    let (text, whole) = (source.text, source.whole);
    let mut parts = Vec::new();
    let mut plain = String::new();
    let mut done = 0;
    while let Some(found) = text[done..].find(OPEN) {
        let open = done + found;
        let start = open + OPEN.len();
        if let Some(before) = text[done..open].strip_suffix('$') {
            plain.extend([before, OPEN]);
            done = start;
            continue;
        }
        plain.push_str(&text[done..open]);
        if !plain.is_empty() {
            parts.push(Expr::literal(Value::String(std::mem::take(&mut plain)), whole));
        }
        let Some(length) = tokens::expression_length(&text[start..]) else {
            let error = Diagnostic::error("bad-expression", "this `${{` is never closed")
                .at(&source.span(open..start))
                .help("end the expression with `}}`, or write `$${{` for the text `${{`");
            return Err(error.into());
        };
        parts.push(expression(source, start..start + length)?);
        done = start + length + CLOSE.len();
    }
    plain.push_str(&text[done..]);
    if !plain.is_empty() || parts.is_empty() {
        parts.push(Expr::literal(Value::String(plain), whole));
    }
    Ok(match <[Expr; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Expr { kind: ExprKind::Template(parts), span: whole.clone() },
    })
}

pub(super) fn expression(
    source: &mut Source,
    range: Range<usize>,
) -> Result<Expr, Box<Diagnostic>> {
    let code = source.text[range.clone()].trim_ascii_start();
    if code.is_empty() {
        let error = Diagnostic::error("bad-expression", "the expression is empty")
            .at(&source.span(range))
            .help("name a value, such as `inputs.size`");
        return Err(error.into());
    }
    let start = range.end - code.len();
    let range = start..start + code.trim_ascii_end().len();
    match path::parse(source, range.clone()) {
        Some(reference) => Ok(reference),
        None => lower::parse(source, range),
    }
}
