//! What unquoted text means in YAML 1.1, as PyYAML reads it.

use std::sync::LazyLock;

use mortise_model::Json;
use regex::Regex;
use serde_json::Number;

use super::Entry;
use crate::regex;

/// A key that is not quoted is resolved too, so `yes` becomes `true`.
pub(crate) fn key(entry: &Entry) -> String {
    let is_quoted = entry.key_span.length as usize != entry.key.chars().count();
    let typed = if is_quoted { None } else { plain(&entry.key) };
    typed.map_or_else(|| entry.key.to_string(), key_text)
}

pub(crate) fn key_text(key: Json) -> String {
    match key {
        Json::String(text) => text,
        other => other.to_string(),
    }
}

/// None if it needs more than 64 bits.
pub(crate) fn whole(negative: bool, digits: &str, radix: u32) -> Option<Json> {
    let size = i128::from_str_radix(digits, radix).ok()?;
    Number::from_i128(if negative { -size } else { size }).map(Json::Number)
}

/// None for text, and for a number that JSON cannot hold.
pub(crate) fn plain(text: &str) -> Option<Json> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Json::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            integer(text).or_else(|| float(text)).or_else(|| timestamp(text))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Json> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        regex("^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$")
    });
    let (negative, digits) = FORM.is_match(text).then(|| unsigned(text))?;
    match digits.split_at_checked(2) {
        Some(("0b", digits)) => whole(negative, digits, 2),
        Some(("0x", digits)) => whole(negative, digits, 16),
        _ if digits.starts_with('0') => whole(negative, &digits, 8),
        _ => {
            let add = |sum: u64, part: &str| sum.checked_mul(60)?.checked_add(part.parse().ok()?);
            whole(negative, &digits.split(':').try_fold(0, add)?.to_string(), 10)
        }
    }
}

fn float(text: &str) -> Option<Json> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let decimal = r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?";
        regex(&format!(r"^({decimal}|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$"))
    });
    let (negative, digits) = FORM.is_match(text).then(|| unsigned(text))?;
    let add = |sum: f64, part: &str| Some(sum * 60.0 + part.parse::<f64>().ok()?);
    let size = digits.split(':').try_fold(0.0, add)?;
    Number::from_f64(if negative { -size } else { size }).map(Json::Number)
}

fn unsigned(text: &str) -> (bool, String) {
    (text.starts_with('-'), text.trim_start_matches(['-', '+']).replace('_', ""))
}

/// As Python's `isoformat` writes it. A date alone is written that way already.
fn timestamp(text: &str) -> Option<Json> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let date = "([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})";
        let time = r"([0-9]{1,2})(:[0-9]{2}:[0-9]{2})(?:\.([0-9]*))?";
        let zone = r"(?:[ \t]*(?:(Z)|([-+])([0-9]{1,2})(:[0-9]{2})?))?";
        regex(&format!(r"^{date}(?:[Tt]|[ \t]+){time}{zone}$"))
    });
    let parts = text.contains(':').then(|| FORM.captures(text))??;
    let [_, year, month, day, hour, clock, fraction, utc, sign, hours, minutes] =
        std::array::from_fn(|at| parts.get(at).map_or("", |part| part.as_str()));
    let fraction = match format!(".{fraction:0<6.6}") {
        zero if zero == ".000000" => String::new(),
        fraction => fraction,
    };
    let zone = match (utc, sign, minutes) {
        ("", "", _) => String::new(),
        ("", _, "") => format!("{sign}{hours:0>2}:00"),
        ("", ..) => format!("{sign}{hours:0>2}{minutes}"),
        _ => "+00:00".to_owned(),
    };
    Some(format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}{clock}{fraction}{zone}").into())
}
