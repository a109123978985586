//! Reads a plain path, such as `web[index].id`, without CEL. Most expressions are no more.

use std::ops::Range;

use super::place::Source;
use super::{Expr, ExprKind, Reference};
use crate::Value;

/// Words that CEL keeps for itself, so that no reference can start with one.
pub const KEYWORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// Brackets inside brackets. Anything deeper is left to CEL, which has its own bound.
const DEPTH: usize = 4;

/// Whether `name` can follow a `.` in an expression.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(is_name_byte)
        && !matches!(name, "true" | "false" | "null" | "in")
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// None if the text is anything but a plain path.
pub(super) fn parse(source: &mut Source, range: Range<usize>) -> Option<Expr> {
    let mut rest = &source.text[range.clone()];
    let reference = reference(source, &mut rest, range.end, 0)?;
    rest.is_empty().then_some(reference)
}

/// Takes a path from the front of `rest`, which ends at byte `end` of the source.
fn reference(source: &mut Source, rest: &mut &str, end: usize, depth: usize) -> Option<Expr> {
    let start = end - rest.len();
    let root = Some(word(rest)).filter(|root| is_identifier(root) && !KEYWORDS.contains(root))?;
    let mut span = source.span(start..start);
    let mut path = Vec::new();
    loop {
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            let name = Some(word(rest)).filter(|name| is_identifier(name))?;
            path.push(Expr::literal(Value::String(name.to_owned()), &span));
        } else if let Some(after) = rest.strip_prefix('[').filter(|_| depth < DEPTH) {
            *rest = after;
            path.push(if rest.starts_with(['"', '\'']) {
                Expr::literal(Value::String(quoted(rest)?.to_owned()), &span)
            } else if rest.starts_with(|first: char| first.is_ascii_digit()) {
                Expr::literal(Value::Number(word(rest).parse::<u32>().ok()?.into()), &span)
            } else {
                reference(source, rest, end, depth + 1)?
            });
            *rest = rest.strip_prefix(']')?;
        } else {
            break;
        }
    }
    span.length = source.text[start..end - rest.len()].chars().count() as u32;
    Some(Expr { kind: ExprKind::Reference(Reference { root: root.to_owned(), path }), span })
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let word;
    (word, *rest) = rest.split_at(rest.bytes().take_while(|&byte| is_name_byte(byte)).count());
    word
}

/// A string with no escapes in it.
fn quoted<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (quote, inside) = rest.split_at(1);
    let text;
    (text, *rest) = inside.split_once(quote)?;
    (!text.contains(['\\', '\n', '\r'])).then_some(text)
}
