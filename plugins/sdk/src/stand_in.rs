//! Stand-ins for unknown values, which arrive as null and would not fit a typed config.

use crate::Json;
use crate::schema::CHOICES;

/// Puts a value that fits the schema at each of the JSON pointers.
pub(crate) fn fill(config: &mut Json, unknown: &[String], schema: &Json) {
    for place in unknown {
        let mut keys =
            place.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let expected = keys.try_fold(schema, |parent, key| child(schema, parent, &key));
        if let (Some(value), Some(expected)) = (config.pointer_mut(place), expected) {
            *value = sample(schema, expected);
        }
    }
}

fn child<'a>(root: &'a Json, schema: &'a Json, key: &str) -> Option<&'a Json> {
    let schema = resolve(root, schema);
    let item = key
        .parse::<usize>()
        .ok()
        .and_then(|index| schema["prefixItems"].get(index).or_else(|| schema.get("items")));
    item.or_else(|| schema["properties"].get(key))
        .or_else(|| schema.get("additionalProperties").filter(|rest| rest.is_object()))
        .or_else(|| choices(schema).find_map(|choice| child(root, choice, key)))
}

fn sample(root: &Json, schema: &Json) -> Json {
    let schema = resolve(root, schema);
    let stated = [&schema["examples"][0], &schema["const"], &schema["enum"][0]];
    if let Some(value) = stated.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => "".into(),
        Some("boolean") => false.into(),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(0.into()),
        Some("array") => items(&schema["prefixItems"]).map(|item| sample(root, item)).collect(),
        Some("object") => items(&schema["required"])
            .filter_map(Json::as_str)
            .map(|name| (name, sample(root, &schema["properties"][name])))
            .collect(),
        _ => choices(schema).next().map_or(Json::Null, |choice| sample(root, choice)),
    }
}

/// Only a recursive type is left as a reference.
fn resolve<'a>(root: &'a Json, schema: &'a Json) -> &'a Json {
    let place = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    place.and_then(|place| root.pointer(place)).unwrap_or(schema)
}

fn choices(schema: &Json) -> impl Iterator<Item = &Json> {
    CHOICES.iter().flat_map(|keyword| items(&schema[keyword]))
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
