//! The native format as a JSON Schema, for editors. Its keys are those that the reader takes.

use std::collections::BTreeMap;

use mortise_model::manifest::Manifest;
use mortise_model::{Json, policy};
use serde_json::{Map, json};

use super::{TOP, VERSION, inputs, outputs, plugins, ready, resources, rules};
use crate::fields::Shape;

const EXPRESSION: &str = "#/definitions/expression";

/// With the types of these plugins. It takes all that `check` takes, and finds less.
pub fn schema<'a>(installed: impl IntoIterator<Item = &'a Manifest>) -> Json {
    let mut definitions = Map::new();
    let expression = json!({ "type": "string", "pattern": "\\$\\{\\{" });
    definitions.insert("expression".into(), expression);
    let mut by_name: BTreeMap<String, Vec<Json>> = BTreeMap::new();
    for plugin in installed {
        for (name, spec) in &plugin.types {
            let full = format!("{}.{name}", plugin.name);
            let place = format!("#/definitions/{full}");
            let mut config = spec.config.clone();
            if let Some(config) = config.as_object_mut().filter(|it| it.contains_key("properties"))
            {
                config.entry("additionalProperties").or_insert(false.into());
            }
            loosen(&mut config, &place);
            for name in [name, &full].into_iter().chain(&spec.aliases) {
                by_name.entry(name.clone()).or_default().push(json!({ "$ref": place }));
            }
            definitions.insert(full, config);
        }
    }
    let named = |value: Json| json!({ "type": ["object", "null"], "additionalProperties": value });
    let types: Vec<_> = inputs::TYPES.iter().map(|(name, ..)| name).collect();
    let input =
        map(&inputs::INPUT, json!({ "type": { "enum": types }, "secret": { "type": "boolean" } }));
    let mut long_output = map(&outputs::OUTPUT, json!({ "secret": { "type": "boolean" } }));
    long_output["required"] = json!(["value"]);
    let mut policies = policy::KINDS.map(policy::schema);
    policies.iter_mut().for_each(|schema| loosen(schema, "#"));
    let mut top = map(
        &TOP,
        json!({
            "mortise": { "const": VERSION, "description": "The format's version." },
            "description": { "type": "string" },
            "plugins": named(json!({ "anyOf": [{ "type": "string" }, map(&plugins::PLUGIN, json!({}))] })),
            "inputs": named(input),
            "locals": named(json!({})),
            "rules": { "type": "array", "items": map(&rules::RULE, json!({})) },
            "resources": named(resource(by_name)),
            "policies": named(json!({ "anyOf": policies })),
            "outputs": named(json!({
                "if": { "type": "object", "required": ["value"] },
                "then": long_output,
            })),
        }),
    );
    top["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    top["title"] = "A Mortise blueprint".into();
    top["required"] = json!(["mortise"]);
    top["definitions"] = definitions.into();
    top
}

fn resource(by_name: BTreeMap<String, Vec<Json>>) -> Json {
    let says = |text: &str| json!({ "description": text });
    let computed = |shape| json!({ "anyOf": [map(shape, json!({})), { "$ref": EXPRESSION }] });
    let mut resource = map(
        &resources::RESOURCE,
        json!({
            "type": { "enum": by_name.keys().collect::<Vec<_>>(), "description": "What it is." },
            "blueprint": { "type": "string", "description": "In place of `type`, a module's path." },
            "with": says("The type's properties, or the module's inputs."),
            "on": says("The machine that it is on, a resource that is on one, or a group."),
            "after": says("A resource, or a list of them, that must be ready first."),
            "count": says("How many members to make."),
            "for_each": says("A list of strings or a map: one member for each key."),
            "when": says("It is made only if this is true."),
            "ready": map(&ready::READY, json!({})),
            "rolling": map(&resources::ROLLING, json!({})),
            "login": computed(&resources::LOGIN),
            "protect": { "type": "boolean", "description": "Refuses a plan that deletes it." },
            "retain": { "type": "boolean", "description": "It is forgotten, and not deleted." },
        }),
    );
    let case = |(name, mut configs): (String, Vec<Json>)| {
        configs.push(json!({ "$ref": EXPRESSION }));
        json!({
            "if": { "properties": { "type": { "const": name } }, "required": ["type"] },
            "then": { "properties": { "with": { "anyOf": configs } } },
        })
    };
    resource["allOf"] = by_name.into_iter().map(case).collect();
    resource
}

/// A map with just the shape's keys, of which `known` says more about some.
fn map(shape: &Shape, known: Json) -> Json {
    let key = |key: &&'static str| (*key, known.get(*key).cloned().unwrap_or_else(|| json!({})));
    let properties: Json = shape.keys.iter().map(key).collect();
    json!({ "type": ["object", "null"], "properties": properties, "additionalProperties": false })
}

/// Lets an expression stand for any part, and a number or a boolean for a string. `home` is where
/// the schema will be, for the references in it.
fn loosen(schema: &mut Json, home: &str) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$schema" | "$id" | "format"));
    let or_expression = |part: &mut Json| {
        loosen(part, home);
        if part.is_object() {
            let description = part.get("description").cloned();
            *part = json!({ "anyOf": [part.take(), { "$ref": EXPRESSION }] });
            description.into_iter().for_each(|text| part["description"] = text);
        }
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(parts)) => parts.values_mut().for_each(or_expression),
            ("items" | "additionalProperties", part) => or_expression(part),
            ("$defs" | "definitions", Json::Object(parts)) => {
                parts.values_mut().for_each(|part| loosen(part, home));
            }
            ("anyOf" | "oneOf" | "allOf", Json::Array(parts)) => {
                parts.iter_mut().for_each(|part| loosen(part, home));
            }
            ("$ref", Json::String(place)) => *place = place.replacen('#', home, 1),
            ("type", kind) => {
                let mut kinds = kind.as_array().cloned().unwrap_or_else(|| vec![kind.clone()]);
                if kinds.contains(&"string".into()) {
                    let more = ["number", "boolean"].map(Json::from);
                    kinds.retain(|it| !more.contains(it));
                    *kind = [kinds, more.into()].concat().into();
                }
            }
            _ => {}
        }
    }
}
