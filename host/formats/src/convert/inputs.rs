//! Writes an input, with its JSON Schema as the format's own keys wherever they say the same.

use mortise_model::Json;
use mortise_model::blueprint::Input;
use mortise_model::expr::escape;
use serde_json::{Map, json};

use super::yaml::Yaml;
use crate::native::inputs::{TYPES, suits};

type Schema = Map<String, Json>;
type Keys = Vec<(String, Yaml)>;

pub(super) fn write(input: &Input) -> Keys {
    let mut schema = input.schema.as_object().cloned().unwrap_or_default();
    let known = TYPES.into_iter().find(|it| it.1 == input.schema["type"].as_str());
    let (kind, json_type, measure) = known.unwrap_or(("any", None, None));
    take(&mut schema, "type", |_| json_type.is_some());
    let mut keys = Keys::new();
    let mut add =
        |key: &str, value: Option<Yaml>| keys.extend(value.map(|it| (key.to_owned(), it)));
    add("type", (kind != "any").then(|| Yaml::text(kind)));
    add("description", input.description.clone().map(Yaml::Text));
    let default = input.default.as_ref().map(|default| match default.value.reveal() {
        Json::String(text) if matches!(kind, "integer" | "number") => {
            text.parse().map_or(Json::String(text), Json::Number)
        }
        other => other,
    });
    add("default", default.map(|value| Yaml::data(&value, escape)));
    add("secret", input.secret.then(|| Yaml::word(true)));
    add("split", take(&mut schema, "x-split", |_| kind == "list").map(split));
    add(
        "spellings",
        take(&mut schema, "x-spellings", |_| kind == "boolean").map(|it| spellings(&it)),
    );
    let more = schema
        .get("allOf")
        .and_then(Json::as_array)
        .and_then(|all| all.iter().map(|it| it.as_object().cloned()).collect::<Option<Vec<_>>>());
    if more.is_some() {
        schema.shift_remove("allOf");
    }
    keys.extend(constraints(schema, kind, measure));
    let described = |mut schema: Schema| {
        let help =
            schema.shift_remove("x-help").map(|help| ("description".to_owned(), plain(&help)));
        Yaml::Map(constraints(schema, kind, measure).into_iter().chain(help).collect())
    };
    let more = more.map(|more| Yaml::List(more.into_iter().map(described).collect()));
    keys.extend(more.map(|more| ("constraints".to_owned(), more)));
    let words = input.constraint_description.clone();
    keys.extend(words.map(|words| ("constraint_description".to_owned(), Yaml::Text(words))));
    keys
}

/// Without what is so by default.
fn split(mut split: Json) -> Yaml {
    if let Json::Object(keys) = &mut split {
        keys.retain(|_, value| *value != false && *value != json!([]));
    }
    plain(&split)
}

fn spellings(meanings: &Json) -> Yaml {
    let words_for = |flag: bool| {
        let words = meanings.as_object().into_iter().flatten().filter(|(_, meant)| **meant == flag);
        (flag.to_string(), Yaml::List(words.map(|(word, _)| Yaml::text(word)).collect()))
    };
    Yaml::Map([true, false].map(words_for).into())
}

/// For where `${{` is only text.
fn plain(json: &Json) -> Yaml {
    Yaml::data(json, str::to_owned)
}

fn constraints(mut schema: Schema, kind: &str, measure: Option<&str>) -> Keys {
    let mut keys = Keys::new();
    let fits = |values: &Json| {
        values.as_array().is_some_and(|it| !it.is_empty() && it.iter().all(|it| suits(kind, it)))
    };
    let allowed = match schema.get_mut("items").and_then(Json::as_object_mut) {
        Some(items) if kind == "list" => take(items, "enum", fits),
        _ => take(&mut schema, "enum", |values| kind != "list" && fits(values)),
    };
    keys.extend(allowed.map(|values| ("allowed".to_owned(), Yaml::data(&values, escape))));
    take(&mut schema, "items", |items| *items == json!({}));
    let is_re2 = |it: &Json| it.as_str().is_some_and(|it| regex::Regex::new(it).is_ok());
    let pattern = take(&mut schema, "pattern", |it| kind == "string" && is_re2(it));
    keys.extend(pattern.map(|pattern| ("pattern".to_owned(), plain(&pattern))));
    if matches!(kind, "integer" | "number") {
        keys.extend(bounds(&mut schema, ["min", "max"], ["minimum", "maximum"], Json::is_number));
    }
    if let Some(measure) = measure {
        let keywords = ["min", "max"].map(|end| format!("{end}{measure}"));
        let is_length = |it: &Json| it.as_u64().is_some_and(|it| u32::try_from(it).is_ok());
        let keywords = keywords.each_ref().map(String::as_str);
        keys.extend(bounds(&mut schema, ["min_length", "max_length"], keywords, is_length));
    }
    keys.extend((!schema.is_empty()).then(|| ("schema".to_owned(), plain(&schema.into()))));
    keys
}

/// Those that no value can meet stay in the schema, since the format's own keys refuse them.
fn bounds(
    schema: &mut Schema,
    keys: [&str; 2],
    keywords: [&str; 2],
    fits: fn(&Json) -> bool,
) -> Keys {
    let [least, most] = keywords.map(|keyword| schema.get(keyword).and_then(Json::as_f64));
    let is_sound = least.zip(most).is_none_or(|(least, most)| least <= most);
    let bound = |(key, keyword): (&str, &str)| {
        Some((key.to_owned(), plain(&take(schema, keyword, |it| is_sound && fits(it))?)))
    };
    keys.into_iter().zip(keywords).filter_map(bound).collect()
}

fn take(schema: &mut Schema, keyword: &str, fits: impl Fn(&Json) -> bool) -> Option<Json> {
    schema.get(keyword).filter(|value| fits(value))?;
    schema.shift_remove(keyword)
}
