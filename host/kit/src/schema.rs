//! Questions put to a JSON Schema.

use mortise_model::Json;

/// The first way in which `value` does not fit. It quotes no value, since one may be a secret.
pub fn misfit(schema: &Json, value: &Json) -> Option<String> {
    let validator = match jsonschema::validator_for(schema) {
        Ok(validator) => validator,
        Err(error) => return Some(format!("the schema is not usable: {error}")),
    };
    let error = validator.validate(value).err()?;
    Some(match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        pointer => format!("at `{pointer}`, {}", error.masked()),
    })
}

/// The top-level properties that it lists.
pub fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub fn lists(schema: &Json, property: &str) -> bool {
    schema["properties"].get(property).is_some()
}

pub fn required(schema: &Json) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str)
}

pub fn is_secret(property: &Json) -> bool {
    property["x-secret"] == true
}
