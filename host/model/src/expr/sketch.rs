//! Text of which only some parts are known, so that the rest can be checked before apply.
//!
//! In a sketch an unknown value is a hole: a string that no user writes, and that may carry a
//! number for where it came from. What only joins text takes a hole as it is. Whatever would look
//! into one gives an unknown value, as it does outside a sketch.

use super::functions::Function;
use crate::Value;

/// What a plugin sees of a hole. Both are private-use characters.
pub const HOLE: char = '\u{e000}';
const END: char = '\u{e001}';

/// The hole for an output of `origin`.
pub fn hole(origin: usize) -> Value {
    Value::String(format!("{HOLE}{origin}{END}"))
}

pub(super) fn blank() -> String {
    format!("{HOLE}{END}")
}

/// The text before the first hole, and then each hole's origin with the text that follows it.
pub fn pieces(text: &str) -> (&str, impl Iterator<Item = (Option<usize>, &str)>) {
    let mut pieces = text.split(HOLE);
    let start = pieces.next().unwrap_or_default();
    let holes = pieces.map(|piece| match piece.split_once(END) {
        Some((origin, rest)) => (origin.parse().ok(), rest),
        None => (None, piece),
    });
    (start, holes)
}

/// With a bare [`HOLE`] for each hole.
pub fn anonymous(text: &str) -> String {
    let (start, holes) = pieces(text);
    holes.fold(start.to_owned(), |mut text, (_, rest)| {
        text.push(HOLE);
        text + rest
    })
}

pub(super) fn is_holed(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(HOLE))
}

/// Whether the function can work on these, once it has holes for the unknown text that it joins.
pub(super) fn prepare(function: &Function, arguments: &mut [Value]) -> bool {
    match (function.name, arguments) {
        ("join", [Value::List(items), ..]) => items.iter_mut().for_each(fill),
        ("substitute" | "replaceIn", [_, Value::Map(values), ..]) => {
            values.values_mut().for_each(fill);
        }
        ("replace", [_, _, new]) => fill(new),
        ("_+_", [Value::String(_), other] | [other, Value::String(_)]) => fill(other),
        ("distinct" | "string" | "trim", _) | ("pythonText", [Value::String(_)]) => {}
        (_, arguments) => {
            let looks_inside = function.reads_parts(arguments);
            let has_hole = |it: &Value| if looks_inside { it.any(&is_holed) } else { is_holed(it) };
            return !arguments.iter().any(has_hole);
        }
    }
    true
}

fn fill(value: &mut Value) {
    match value {
        Value::Unknown => *value = Value::String(blank()),
        Value::Secret(inner) => fill(inner),
        _ => {}
    }
}
