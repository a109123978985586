//! The functions of expressions. `f(x, y)` and `x.f(y)` are the same call.
//!
//! A fault holds only fixed text, so no message can show a secret.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use ipnet::IpNet;
use regex::{Regex, RegexBuilder};
use serde_json::Number;

use super::collections::COLLECTIONS;
use super::evaluate::{MAX_SIZE, PART, too_large};
use super::operators::OPERATORS;
use super::text::TEXT;
use crate::{Diagnostic, Json, Span, Value};

pub(super) const BAD_ARGUMENT: &str = "bad-argument";
const MACROS: [&str; 6] = ["has", "map", "filter", "all", "exists", "exists_one"];
const STRING: &str = "a string";
const STRINGS: &str = "two strings";

static FUNCTIONS: [Function; 25] = [
    function("base64", 1..=1, STRING, |it, _| edit(it, |text| BASE64.encode(text))),
    function("bool", 1..=1, "a boolean or a string", |it, _| to_bool(it)),
    function("compact", 1..=1, "a list or a map", |it, _| compact(it)).shallow(),
    function("contains", 2..=2, STRINGS, |it, _| test(it, |text, part| text.contains(part))),
    function("double", 1..=1, "a number or a string", |it, _| to_double(it)),
    function("endsWith", 2..=2, STRINGS, |it, _| test(it, |text, end| text.ends_with(end))),
    function("fromBase64", 1..=1, STRING, |it, _| from_base64(it)),
    function("fromJson", 1..=1, STRING, |it, _| from_json(it)),
    function("int", 1..=1, "a number or a string", |it, _| to_int(it)),
    function("join", 1..=2, "a list and a separator", |it, _| join(it)),
    function("keys", 1..=1, "a map", |it, _| entries(it, |key, _| string(key))).shallow(),
    function("lower", 1..=1, STRING, |it, _| edit(it, str::to_lowercase)),
    function("matches", 2..=2, "a string and a pattern", |it, patterns| patterns.matches(it)),
    function("range", 1..=2, "an end, or a start and an end, as whole numbers", |it, _| range(it)),
    function("replace", 3..=3, "a string, what to find and what to put", |it, _| replace(it)),
    function("secret", 1..=1, "any value", |it, _| Ok(it[0].clone().into_secret())),
    function("size", 1..=1, "a string, a list or a map", |it, _| size(it)).shallow(),
    function("split", 2..=2, "a string and a separator", |it, _| split(it)),
    function("startsWith", 2..=2, STRINGS, |it, _| test(it, |text, it| text.starts_with(it))),
    function("string", 1..=1, "a string, a number or a boolean", |it, _| {
        text(&it[0]).map(string).ok_or(Fault::Types)
    }),
    function("subnets", 3..=3, "a network, a count and a number of host bits", |it, _| subnets(it)),
    function("toJson", 1..=1, "any value", |it, _| Ok(string(it[0].reveal().to_string()))),
    function("trim", 1..=1, STRING, |it, _| edit(it, |text| text.trim().to_owned())),
    function("upper", 1..=1, STRING, |it, _| edit(it, str::to_uppercase)),
    function("values", 1..=1, "a map", |it, _| entries(it, |_, value| value.clone())).shallow(),
];

pub(super) type Outcome = Result<Value, Fault>;
type Compute = fn(&[Value], &mut Patterns) -> Outcome;

#[derive(Debug)]
pub(super) struct Function {
    pub name: &'static str,
    arity: RangeInclusive<usize>,
    takes: &'static str,
    reach: Reach,
    pub compute: Compute,
}

/// How far into its arguments a function looks.
#[derive(Debug)]
enum Reach {
    Parts,
    Shape,
    Compared,
}

pub(super) const fn function(
    name: &'static str,
    arity: RangeInclusive<usize>,
    takes: &'static str,
    compute: Compute,
) -> Function {
    Function { name, arity, takes, reach: Reach::Parts, compute }
}

impl Function {
    /// For one that only counts or moves the items of a list or a map.
    pub const fn shallow(self) -> Self {
        Self { reach: Reach::Shape, ..self }
    }

    /// For one that looks at items only to compare them with each other.
    pub const fn comparing(self) -> Self {
        Self { reach: Reach::Compared, ..self }
    }

    /// Whether an unknown or secret part of an argument bears on the result. It does not in
    /// `size(web)` or `db != null`, which are known before their members' outputs are.
    pub fn reads_parts(&self, arguments: &[Value]) -> bool {
        match (&self.reach, arguments) {
            (Reach::Shape, _)
            | (Reach::Compared, [Value::String(_) | Value::Null, Value::Map(_)])
            | (Reach::Compared, [_, Value::Null]) => false,
            (Reach::Parts | Reach::Compared, _) => true,
        }
    }

    fn usage(&self) -> String {
        format!("`{}` takes {}", self.symbol(), self.takes)
    }

    /// CEL calls its operators `_+_`, `-_` and `@in`.
    fn symbol(&self) -> &str {
        self.name.trim_matches(['_', '@'])
    }
}

pub(super) fn find(
    name: &str,
    arguments: usize,
    span: &Span,
) -> Result<&'static Function, Box<Diagnostic>> {
    let named = || FUNCTIONS.iter().chain(&COLLECTIONS).chain(&TEXT);
    let error = match OPERATORS.iter().chain(named()).find(|function| function.name == name) {
        Some(function) if function.arity.contains(&arguments) => return Ok(function),
        Some(function) => {
            let message = format!("`{name}` has the wrong number of arguments: {arguments}");
            Diagnostic::error("bad-expression", message).help(function.usage())
        }
        None if MACROS.contains(&name) => {
            Diagnostic::error("bad-expression", format!("`{name}` has the wrong arguments"))
                .help("write it like `has(a.b)`, `list.map(x, x.id)` or `list.all(x, x > 0)`")
        }
        None => Diagnostic::error("unknown-function", format!("there is no function `{name}`"))
            .suggest(name, named().map(|function| function.name).chain(MACROS)),
    };
    Err(error.at(span).into())
}

pub(super) enum Fault {
    Types,
    /// What went wrong, after the function's name, and what to do.
    Argument(&'static str, &'static str),
    TooLarge,
}

impl Fault {
    pub fn explain(self, function: &Function, arguments: &[Value]) -> Diagnostic {
        let symbol = function.symbol();
        match self {
            Self::Types => {
                let kinds = arguments.iter().map(Value::kind).collect::<Vec<_>>().join(" and ");
                Diagnostic::error("wrong-type", format!("`{symbol}` cannot take {kinds}"))
                    .help(format!("{}; `string()` and `int()` convert", function.usage()))
            }
            Self::Argument(why, help) => {
                Diagnostic::error(BAD_ARGUMENT, format!("`{symbol}` {why}")).help(help)
            }
            Self::TooLarge => too_large(),
        }
    }
}

/// Keeps the last pattern compiled, since a loop uses one many times.
#[derive(Default)]
pub(super) struct Patterns {
    last: Option<Regex>,
    cost: usize,
}

impl Patterns {
    const MAX_COMPILED: usize = 1 << 20;

    /// The work done since this was last asked.
    pub fn take_cost(&mut self) -> usize {
        std::mem::take(&mut self.cost)
    }

    fn matches(&mut self, arguments: &[Value]) -> Outcome {
        let [Value::String(text), Value::String(pattern)] = arguments else {
            return Err(Fault::Types);
        };
        if self.last.as_ref().is_none_or(|last| last.as_str() != pattern) {
            self.cost += Self::MAX_COMPILED / 4;
            self.last = RegexBuilder::new(pattern).size_limit(Self::MAX_COMPILED).build().ok();
        }
        let regex = self.last.as_ref().ok_or(Fault::Argument(
            "cannot use the pattern",
            "write a small regular expression in RE2 syntax, with no look-around",
        ))?;
        Ok(Value::Bool(regex.is_match(text)))
    }
}

/// How a value reads inside text, if it can.
pub(super) fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => Some(number.to_string().into()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}

fn string(text: impl Into<String>) -> Value {
    Value::String(text.into())
}

/// Refuses a result before it is made.
pub(super) fn room_for(count: usize, each: usize) -> Result<(), Fault> {
    if count.saturating_mul(each) > MAX_SIZE { Err(Fault::TooLarge) } else { Ok(()) }
}

fn edit(arguments: &[Value], edit: fn(&str) -> String) -> Outcome {
    arguments[0].as_str().map(edit).map(string).ok_or(Fault::Types)
}

fn test(arguments: &[Value], test: fn(&str, &str) -> bool) -> Outcome {
    let [Value::String(text), Value::String(part)] = arguments else { return Err(Fault::Types) };
    Ok(Value::Bool(test(text, part)))
}

fn entries(arguments: &[Value], pick: fn(&str, &Value) -> Value) -> Outcome {
    let [Value::Map(entries)] = arguments else { return Err(Fault::Types) };
    Ok(Value::List(entries.iter().map(|(key, value)| pick(key, value)).collect()))
}

fn size(arguments: &[Value]) -> Outcome {
    let size = match arguments {
        [Value::String(text)] => text.chars().count(),
        [Value::List(items)] => items.len(),
        [Value::Map(entries)] => entries.len(),
        _ => return Err(Fault::Types),
    };
    Ok(Value::Number(size.into()))
}

fn compact(arguments: &[Value]) -> Outcome {
    let is_set = |value: &Value| *value.exposed() != Value::Null;
    match arguments {
        [Value::List(items)] => {
            Ok(Value::List(items.iter().filter(|it| is_set(it)).cloned().collect()))
        }
        [Value::Map(entries)] => {
            let mut entries = entries.clone();
            entries.retain(|_, value| is_set(value));
            Ok(Value::Map(entries))
        }
        _ => Err(Fault::Types),
    }
}

fn subnets(arguments: &[Value]) -> Outcome {
    let [Value::String(network), Value::Number(count), Value::Number(bits)] = arguments else {
        return Err(Fault::Types);
    };
    let (count, bits) = count.as_u64().zip(bits.as_u64()).ok_or(Fault::Types)?;
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    room_for(count, 2 * PART)?;
    let network: IpNet = network.parse().map_err(|_| {
        Fault::Argument("was not given a network", "write one such as `10.0.0.0/16`")
    })?;
    let prefix =
        u8::try_from(bits).ok().and_then(|bits| network.max_prefix_len().checked_sub(bits));
    let parts =
        prefix.and_then(|prefix| network.trunc().subnets(prefix).ok()).into_iter().flatten();
    let parts: Vec<_> = parts.take(count).map(|part| string(part.to_string())).collect();
    (parts.len() == count).then_some(Value::List(parts)).ok_or(Fault::Argument(
        "cannot fit that many in the network",
        "ask for fewer, or for fewer host bits",
    ))
}

fn join(arguments: &[Value]) -> Outcome {
    let (items, separator) = match arguments {
        [Value::List(items)] => (items, ""),
        [Value::List(items), Value::String(separator)] => (items, separator.as_str()),
        _ => return Err(Fault::Types),
    };
    room_for(items.len(), separator.len())?;
    let pieces = items.iter().map(text).collect::<Option<Vec<_>>>().ok_or(Fault::Argument(
        "can join only strings, numbers and booleans",
        "pick a part of each item first, as in `web.map(w, w.id)`",
    ))?;
    Ok(string(pieces.join(separator)))
}

fn split(arguments: &[Value]) -> Outcome {
    let [Value::String(text), Value::String(separator)] = arguments else {
        return Err(Fault::Types);
    };
    let pieces = text.split(separator.as_str());
    let pieces = pieces.filter(|piece| !(piece.is_empty() && separator.is_empty()));
    room_for(pieces.clone().count(), PART)?;
    Ok(Value::List(pieces.map(string).collect()))
}

fn replace(arguments: &[Value]) -> Outcome {
    let [Value::String(text), Value::String(old), Value::String(new)] = arguments else {
        return Err(Fault::Types);
    };
    room_for(text.matches(old.as_str()).count(), new.len())?;
    Ok(string(text.replace(old.as_str(), new)))
}

fn range(arguments: &[Value]) -> Outcome {
    let (start, end) = match arguments {
        [Value::Number(end)] => Some(0).zip(end.as_i64()),
        [Value::Number(start), Value::Number(end)] => start.as_i64().zip(end.as_i64()),
        _ => None,
    }
    .ok_or(Fault::Types)?;
    room_for(usize::try_from(end.saturating_sub(start).max(0)).unwrap_or(usize::MAX), PART)?;
    Ok(Value::List((start..end).map(|number| Value::Number(number.into())).collect()))
}

fn from_json(arguments: &[Value]) -> Outcome {
    let text = arguments[0].as_str().ok_or(Fault::Types)?;
    room_for(text.matches([',', '[', '{']).count(), PART)?;
    serde_json::from_str::<Json>(text).map(Value::from).map_err(|_| {
        Fault::Argument("was given text that is not JSON", "JSON's strings have double quotes")
    })
}

fn from_base64(arguments: &[Value]) -> Outcome {
    let bytes = BASE64.decode(arguments[0].as_str().ok_or(Fault::Types)?.trim()).ok();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(string).ok_or(Fault::Argument(
        "was given something other than encoded text",
        "give UTF-8 text in standard base64, with its padding",
    ))
}

fn to_int(arguments: &[Value]) -> Outcome {
    let number = match arguments {
        [Value::String(text)] => text.parse().ok(),
        [Value::Number(number)] => number.as_i64().or_else(|| {
            number.as_f64().filter(|it| it.abs() < i64::MAX as f64).map(|it| it as i64)
        }),
        _ => return Err(Fault::Types),
    };
    number.map(|number| Value::Number(number.into())).ok_or(Fault::Argument(
        "cannot make a whole number of this",
        "give digits alone; `trim()` removes spaces and line ends",
    ))
}

fn to_double(arguments: &[Value]) -> Outcome {
    let number = match arguments {
        [Value::String(text)] => text.parse().ok(),
        [Value::Number(number)] => number.as_f64(),
        _ => return Err(Fault::Types),
    };
    let number = number.and_then(Number::from_f64).map(Value::Number);
    number.ok_or(Fault::Argument("cannot make a number of this", "give text such as `1.5`"))
}

fn to_bool(arguments: &[Value]) -> Outcome {
    match arguments {
        [Value::Bool(flag)] => Ok(Value::Bool(*flag)),
        [Value::String(text)] => text.to_ascii_lowercase().parse().map(Value::Bool).map_err(|_| {
            Fault::Argument("cannot make a boolean of this", "give `true` or `false`")
        }),
        _ => Err(Fault::Types),
    }
}
