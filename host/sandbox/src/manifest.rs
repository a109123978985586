//! Checks what a component says of itself.

use mortise_model::manifest::Manifest;
use mortise_model::{Failure, Json};

use crate::code::invalid;
use crate::grant;

pub(crate) fn parse(text: &str) -> Result<Manifest, Failure> {
    let manifest = serde_json::from_str(text).map_err(|error| error.to_string());
    manifest.and_then(|manifest| check(&manifest).map(|()| manifest)).map_err(|fault| {
        invalid(format!("its manifest is wrong: {fault}"))
            .hint("`describe` must return what `manifest.schema.json` describes")
    })
}

fn check(manifest: &Manifest) -> Result<(), String> {
    let Manifest { name, version, types, capabilities, description } = manifest;
    if !is_name(name, "-") || name.contains(|c: char| c.is_ascii_uppercase()) {
        return Err(format!(
            "the name `{name}` must be up to 64 lower-case letters, digits and `-`, starting with a letter"
        ));
    }
    semver::Version::parse(version).map_err(|error| {
        format!("`{version}` is not a semantic version such as 1.0.0 ({error})")
    })?;
    let mut descriptions = types.values().map(|spec| &spec.description).chain([description]);
    if descriptions.any(|text| text.contains(|c: char| c.is_control() && !c.is_whitespace())) {
        return Err("a description holds a control character".into());
    }
    for (name, spec) in types {
        if !is_name(name, "-_.") {
            return Err(format!(
                "the type name `{name}` must be up to 64 letters, digits, `_`, `.` and `-`, starting with a letter"
            ));
        }
        if let Some(action) = spec.actions.keys().find(|action| !is_name(action, "-_")) {
            return Err(format!(
                "the action `{action}` must be up to 64 letters, digits, `_` and `-`"
            ));
        }
        for (part, schema) in [("config", &spec.config), ("outputs", &spec.outputs)] {
            check_schema(schema)
                .map_err(|fault| format!("`{part}` of type `{name}` is no JSON Schema: {fault}"))?;
        }
    }
    grant::check(capabilities)
}

/// Building a validator also finds patterns that do not compile and references that lead nowhere.
fn check_schema(schema: &Json) -> Result<(), String> {
    if !schema.is_object() {
        return Err("it must be an object".into());
    }
    jsonschema::validator_for(schema).map(drop).map_err(|error| error.to_string())
}

/// A letter, and then letters, digits and the given marks.
pub(crate) fn is_name(text: &str, marks: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_fault_in_a_manifest_is_named() {
        let good = json!({
            "name": "my-dns", "version": "1.0.0", "description": "", "capabilities": {},
            "types": { "record": { "config": {}, "outputs": {}, "steps": ["create"] } },
        });
        parse(&good.to_string()).unwrap();
        let faults = [
            ("/name", json!("MyDns"), "the name `MyDns`"),
            ("/version", json!("1.0"), "not a semantic version"),
            ("/description", json!("\u{1b}[2J"), "control character"),
            ("/types/record/steps", json!(["make"]), "unknown variant `make`"),
            ("/types/record/config", json!({ "type": "text" }), "`config` of type `record`"),
            ("/types/record/config", json!({ "pattern": "(" }), "`config` of type `record`"),
            ("/types/record/outputs", json!({ "$ref": "#/$defs/x" }), "`outputs` of type `record`"),
            ("/capabilities", json!({ "hosts": ["a.example/path"] }), "is not a host"),
        ];
        for (pointer, value, words) in faults {
            let mut manifest = good.clone();
            *manifest.pointer_mut(pointer).unwrap() = value;
            let failure = parse(&manifest.to_string()).unwrap_err();
            assert!(failure.message.contains(words), "{failure:?}");
        }
    }
}
