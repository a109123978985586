//! Functions that fill in, encode and digest text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt::Write as _;

use ipnet::IpNet;
use sha2::Digest;

use super::functions::{Fault, Function, Outcome, function, room_for, text};
use crate::{Json, Value};

pub(super) static TEXT: [Function; 6] = [
    function("digest", 2..=2, "an algorithm's name and a string", |it, _| digest(it)),
    function("pythonText", 1..=1, "any value", |it, _| Ok(Value::String(python_text(&it[0])))),
    function("replaceIn", 2..=2, "a value, and a map of what to replace", |it, _| replace_in(it))
        .shallow(),
    function("substitute", 2..=3, "a string, a map and a boolean", |it, _| substitute(it)),
    function("supernet", 2..=2, "a list of networks and a prefix length", |it, _| supernet(it)),
    function("urlEncode", 2..=2, "a string, and the signs to leave", |it, _| url_encode(it)),
];

fn python_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::String(text) => text.clone(),
        other => {
            let mut json = other.reveal();
            json.sort_all_objects();
            python_json(&json)
        }
    }
}

/// As `json.dumps` writes it: spaced, and in ASCII.
fn python_json(json: &Json) -> String {
    let entry = |(key, value): (&String, _)| {
        format!("{}: {}", python_json(&key.as_str().into()), python_json(value))
    };
    match json {
        Json::Array(items) => {
            format!("[{}]", items.iter().map(python_json).collect::<Vec<_>>().join(", "))
        }
        Json::Object(entries) => {
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string().encode_utf16().fold(String::new(), |mut ascii, unit| {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => ascii.push(byte.into()),
                _ => _ = write!(ascii, "\\u{unit:04x}"),
            }
            ascii
        }),
    }
}

/// Longer keys go first, and what has been put in is not searched again.
fn substitute(arguments: &[Value]) -> Outcome {
    let [Value::String(template), Value::Map(values), strict @ ..] = arguments else {
        return Err(Fault::Types);
    };
    let mut values: Vec<_> = values.iter().map(|(key, it)| (key, python_text(it))).collect();
    values.sort_by_key(|(key, _)| (Reverse(key.chars().count()), *key));
    room_for(values.len(), template.len() / 16)?;
    // Each piece of the template, with what is put in after it.
    let mut pieces = vec![(template.as_str(), "")];
    for (key, value) in &values {
        if key.is_empty() {
            return Err(Fault::Argument("cannot look for an empty key", "remove it"));
        }
        let before = pieces.len();
        for (mut piece, after) in std::mem::take(&mut pieces) {
            while let Some((head, rest)) = piece.split_once(key.as_str()) {
                pieces.push((head, value));
                piece = rest;
            }
            pieces.push((piece, after));
        }
        if pieces.len() == before && *strict == [Value::Bool(true)] {
            let help = "remove that key, or spell it as the text does";
            return Err(Fault::Argument("was given a key that is not in the text", help));
        }
    }
    room_for(pieces.iter().map(|(piece, after)| piece.len() + after.len()).sum(), 1)?;
    Ok(Value::String(pieces.into_iter().flat_map(<[_; 2]>::from).collect()))
}

fn replace_in(arguments: &[Value]) -> Outcome {
    let [whole, with @ Value::Map(pairs)] = arguments else { return Err(Fault::Types) };
    let secret = with.has_secret();
    let replaced = if with.has_unknown() {
        super::evaluate::mark(Value::Unknown, whole.has_secret())
    } else {
        let pairs = pairs.iter().map(|(old, new)| Some((old.as_str(), text(new.exposed())?)));
        replace_all(whole, &pairs.collect::<Option<Vec<_>>>().ok_or(Fault::Types)?, &mut 0)?
    };
    Ok(super::evaluate::mark(replaced, secret))
}

fn replace_all(value: &Value, pairs: &[(&str, Cow<str>)], added: &mut usize) -> Outcome {
    let edit = |text: &str, added: &mut usize| {
        pairs.iter().try_fold(text.to_owned(), |text, (old, new)| {
            *added = added.saturating_add(text.matches(old).count().saturating_mul(new.len()));
            room_for(*added, 1).map(|()| text.replace(old, new))
        })
    };
    Ok(match value {
        Value::String(text) => Value::String(edit(text, added)?),
        Value::List(items) => Value::List(
            items.iter().map(|it| replace_all(it, pairs, added)).collect::<Result<_, _>>()?,
        ),
        Value::Map(entries) => {
            let entry =
                |(key, it): (&String, _)| Ok((edit(key, added)?, replace_all(it, pairs, added)?));
            Value::Map(entries.iter().map(entry).collect::<Result<_, Fault>>()?)
        }
        Value::Secret(inner) => replace_all(inner, pairs, added)?.into_secret(),
        other => other.clone(),
    })
}

fn digest(arguments: &[Value]) -> Outcome {
    let [Value::String(algorithm), Value::String(text)] = arguments else {
        return Err(Fault::Types);
    };
    Ok(Value::String(match &*algorithm.to_lowercase() {
        "md5" => hex::encode(md5::compute(text).0),
        "sha1" => hex::encode(sha1::Sha1::digest(text)),
        "sha224" => hex::encode(sha2::Sha224::digest(text)),
        "sha256" => hex::encode(sha2::Sha256::digest(text)),
        "sha384" => hex::encode(sha2::Sha384::digest(text)),
        "sha512" => hex::encode(sha2::Sha512::digest(text)),
        _ => {
            let help = "choose from `md5`, `sha1`, `sha224`, `sha256`, `sha384` and `sha512`";
            return Err(Fault::Argument("has no such algorithm", help));
        }
    }))
}

fn url_encode(arguments: &[Value]) -> Outcome {
    let [Value::String(text), Value::String(safe)] = arguments else { return Err(Fault::Types) };
    let is_kept = |it: char| it.is_ascii_alphanumeric() || "_.-~".contains(it) || safe.contains(it);
    let encode = |byte: u8| match char::from(byte) {
        character if byte.is_ascii() && is_kept(character) => character.to_string(),
        _ => format!("%{byte:02X}"),
    };
    Ok(Value::String(text.bytes().map(encode).collect()))
}

/// The narrowest network that holds them all and has at most the given prefix length.
fn supernet(arguments: &[Value]) -> Outcome {
    let [Value::List(parts), Value::Number(longest)] = arguments else { return Err(Fault::Types) };
    let fault = || Fault::Argument("needs networks of one family", "write each like `10.0.1.0/24`");
    let parts = parts.iter().map(|part| part.as_str()?.parse().ok());
    let parts: Vec<IpNet> = parts.collect::<Option<_>>().ok_or_else(fault)?;
    let Some(first) = parts.first() else { return Ok(Value::Null) };
    let mut wider = std::iter::successors(Some(first.trunc()), IpNet::supernet);
    let found = wider.find(|whole| {
        longest.as_u64() >= Some(whole.prefix_len().into())
            && parts.iter().all(|part| whole.contains(part))
    });
    found.map(|whole| Value::String(whole.to_string())).ok_or_else(fault)
}
