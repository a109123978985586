//! Functions that take lists and maps apart and put them together.
//!
//! Most only move items about, so an unknown or secret item marks no more than itself.

use indexmap::IndexMap;

use super::evaluate::{PART, mark, unmark};
use super::functions::{Fault, Function, Outcome, function, room_for, text};
use crate::Value;

pub(super) static COLLECTIONS: [Function; 7] = [
    function("combinations", 2..=2, "a map of lists, and a boolean", |it, _| combinations(it)),
    function("dig", 3..=3, "a value, a list of keys and a fallback", |it, _| dig(it)).shallow(),
    function("distinct", 1..=1, "a list", |it, _| distinct(it)),
    function("flatten", 1..=1, "a list of lists", |it, _| flatten(it)).shallow(),
    function("merge", 1..=1, "a list of maps", |it, _| merge(it)).shallow(),
    function("toMap", 1..=1, "a list of keys, each in a list with its value", |it, _| to_map(it))
        .shallow(),
    function("type", 1..=1, "any value", |it, _| Ok(Value::String(type_of(&it[0]).into())))
        .shallow(),
];

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::List(_) => "list",
        Value::Map(_) => "map",
        Value::Null | Value::Unknown | Value::Secret(_) => "null",
    }
}

fn dig(arguments: &[Value]) -> Outcome {
    let [whole, Value::List(path), fallback] = arguments else { return Err(Fault::Types) };
    let (mut part, mut secret) = (whole, false);
    for key in path {
        secret |= key.has_secret() || matches!(part, Value::Secret(_));
        let name = text(key.exposed());
        let child = match (part.exposed(), key.exposed()) {
            (Value::Unknown, _) | (_, Value::Unknown) => {
                return Ok(mark(Value::Unknown, secret || part.has_secret()));
            }
            (Value::Map(entries), _) => name.and_then(|name| entries.get(&*name)),
            (Value::List(items), _) => name.and_then(|name| {
                let at: isize = name.parse().ok()?;
                items.get(if at < 0 { items.len().checked_add_signed(at)? } else { at as usize })
            }),
            _ => None,
        };
        let Some(child) = child else { return Ok(mark(fallback.clone(), secret)) };
        part = child;
    }
    Ok(mark(part.clone(), secret))
}

/// Adds each item but null to a whole, which is unknown or secret if any item as a whole is.
fn gather<T: Default>(
    arguments: &[Value],
    add: impl Fn(&mut T, Value) -> Result<(), Fault>,
    finish: fn(T) -> Value,
) -> Outcome {
    let [Value::List(items)] = arguments else { return Err(Fault::Types) };
    let (mut whole, mut known, mut secret) = (T::default(), true, false);
    for (item, marked) in items.iter().cloned().map(unmark) {
        secret |= marked;
        match item {
            Value::Null => {}
            Value::Unknown => known = false,
            item => add(&mut whole, item)?,
        }
    }
    let whole = finish(whole);
    Ok(if known { mark(whole, secret) } else { mark(Value::Unknown, secret || whole.has_secret()) })
}

fn flatten(arguments: &[Value]) -> Outcome {
    let add = |all: &mut Vec<Value>, item| {
        let Value::List(items) = item else { return Err(Fault::Types) };
        all.extend(items);
        Ok(())
    };
    gather(arguments, add, Value::List)
}

fn merge(arguments: &[Value]) -> Outcome {
    let add = |all: &mut IndexMap<String, Value>, item| {
        let Value::Map(entries) = item else { return Err(Fault::Types) };
        all.extend(entries);
        Ok(())
    };
    gather(arguments, add, Value::Map)
}

fn to_map(arguments: &[Value]) -> Outcome {
    let [Value::List(pairs)] = arguments else { return Err(Fault::Types) };
    let (mut entries, mut secret) = (IndexMap::new(), false);
    for pair in pairs {
        let [key, value] = match pair.exposed() {
            Value::List(pair) if pair.len() == 2 => [&pair[0], &pair[1]],
            Value::Unknown => [&Value::Unknown; 2],
            _ => return Err(Fault::Types),
        };
        if key.has_unknown() {
            return Ok(mark(Value::Unknown, arguments[0].has_secret()));
        }
        secret |= key.has_secret() || matches!(pair, Value::Secret(_));
        let key = text(key.exposed()).ok_or(Fault::Types)?;
        if entries.insert(key.into_owned(), value.clone()).is_some() {
            return Err(Fault::Argument("would give the same key twice", "make the keys differ"));
        }
    }
    Ok(mark(Value::Map(entries), secret))
}

fn distinct(arguments: &[Value]) -> Outcome {
    let [Value::List(items)] = arguments else { return Err(Fault::Types) };
    let mut seen = std::collections::HashSet::new();
    let is_new = |item: &&Value| {
        let mut json = item.reveal();
        json.sort_all_objects();
        seen.insert(json.to_string())
    };
    Ok(Value::List(items.iter().filter(is_new).cloned().collect()))
}

fn combinations(arguments: &[Value]) -> Outcome {
    let [Value::Map(lists), Value::Bool(every)] = arguments else { return Err(Fault::Types) };
    let items = |list: &Value| match list {
        Value::List(items) => Ok(items.clone()),
        Value::Map(entries) => Ok(entries.keys().cloned().map(Value::String).collect()),
        Value::Null => Ok(Vec::new()),
        _ => Err(Fault::Types),
    };
    let columns = lists.values().map(items).collect::<Result<Vec<_>, _>>()?;
    let mut lengths = columns.iter().map(Vec::len);
    let count = match every {
        true => lengths.fold(1, usize::saturating_mul),
        false => {
            let first = lengths.next().unwrap_or(0);
            lengths.all(|length| length == first).then_some(first).ok_or(Fault::Argument(
                "cannot pair lists of different lengths",
                "give each list the same number of items",
            ))?
        }
    };
    let widest = |column: &Vec<Value>| column.iter().map(|it| it.reveal().to_string().len()).max();
    let keys: usize = lists.keys().map(|key| key.len() + PART).sum();
    room_for(count, PART + keys + columns.iter().filter_map(widest).sum::<usize>())?;
    let row = |number: usize| {
        // The last list turns fastest, as the innermost of nested loops does.
        let mut stride = count;
        let pick = |column: &Vec<Value>| {
            stride = if *every { stride / column.len() } else { 1 };
            column[number / stride % column.len()].clone()
        };
        Value::Map(lists.keys().cloned().zip(columns.iter().map(pick)).collect())
    };
    Ok(Value::List((0..count).map(row).collect()))
}
