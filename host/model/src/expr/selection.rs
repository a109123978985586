//! Follows paths into values.

use super::Key;
use super::path::is_identifier;
use crate::{Diagnostic, Span, Value};

pub(super) const OUT_OF_RANGE: &str = "index-out-of-range";
/// Stands for a value that is written out or worked out, and so has no name to quote.
pub(super) const UNNAMED: &str = "(...)";

/// Follows a path into a value. `what` names the value in an error, such as `db_host`.
pub fn select(
    value: &Value,
    path: &[Key],
    what: &str,
    span: &Span,
) -> Result<Value, Box<Diagnostic>> {
    let (mut part, mut secret) = (value, false);
    for (at, key) in path.iter().enumerate() {
        secret |= matches!(part, Value::Secret(_));
        part = part.exposed();
        let child = match (part, key) {
            (Value::Unknown, _) => break,
            (Value::Map(entries), Key::Name(name)) => entries.get(name),
            (Value::List(items), Key::Index(index)) => items.get(*index),
            _ => None,
        };
        part =
            child.ok_or_else(|| absent(part, secret, &spell(what, &path[..at]), key).at(span))?;
    }
    Ok(if secret { part.clone().into_secret() } else { part.clone() })
}

/// The step that a known value stands for, or else what is wrong with it.
pub(super) fn key(value: Value) -> Result<Key, Box<Diagnostic>> {
    let wrong = |kind: &str| {
        Diagnostic::error("wrong-type", format!("{kind} cannot be an index"))
            .help("index a list with a whole number, and a map with a string")
    };
    Err(Box::new(match value {
        Value::String(name) => return Ok(Key::Name(name)),
        Value::Number(number) => match number.as_u64().and_then(|at| at.try_into().ok()) {
            Some(index) => return Ok(Key::Index(index)),
            None if number.is_f64() => wrong("a fraction"),
            None => Diagnostic::error(OUT_OF_RANGE, "the index is negative")
                .help("indexes start at 0; guard it, as in `index > 0 ? web[index - 1].id : null`"),
        },
        other => wrong(other.kind()),
    }))
}

fn spell(what: &str, path: &[Key]) -> String {
    path.iter().fold(what.to_owned(), |so_far, key| match key {
        Key::Name(name) if is_identifier(name) => format!("{so_far}.{name}"),
        Key::Name(name) => format!("{so_far}[{name:?}]"),
        Key::Index(index) => format!("{so_far}[{index}]"),
    })
}

/// A secret's keys and length are as secret as the rest of it.
fn absent(value: &Value, secret: bool, what: &str, key: &Key) -> Diagnostic {
    let wanted = match key {
        Key::Name(name) => format!("`{name}`"),
        Key::Index(index) => format!("item {index}"),
    };
    let subject = match what.strip_prefix(UNNAMED) {
        Some("") => value.kind().replacen("a ", "the ", 1),
        Some(path) => format!("`{}`", path.trim_start_matches('.')),
        None => format!("`{what}`"),
    };
    let lacks = |code| Diagnostic::error(code, format!("{subject} has no {wanted}"));
    let help = match (value, key) {
        (Value::Map(_), Key::Name(_)) if secret => {
            return lacks("unknown-reference").help("it is secret, so its keys are not listed");
        }
        (Value::Map(entries), Key::Name(name)) => {
            return lacks("unknown-reference").suggest(name, entries.keys().map(String::as_str));
        }
        (Value::List(_), Key::Index(_)) if secret => {
            return lacks(OUT_OF_RANGE).help("indexes start at 0");
        }
        (Value::List(items), Key::Index(_)) => {
            let help = format!("its size is {}, and indexes start at 0", items.len());
            return lacks(OUT_OF_RANGE).help(help);
        }
        (Value::List(_), Key::Name(name)) => format!(
            "pick one item with `{}`, or all with `{what}.map(item, {})`",
            spell(what, &[Key::Index(0), key.clone()]),
            spell("item", &[Key::Name(name.clone())]),
        ),
        (Value::Map(_), Key::Index(_)) => "a map's keys are strings: use `string()`".to_owned(),
        (Value::Null, _) => format!("test it first, with `{what} != null`"),
        _ => format!("end the path at `{what}`"),
    };
    let message = format!("`{what}` is {}, so it has no {wanted}", value.kind());
    Diagnostic::error("wrong-type", message).help(help)
}
