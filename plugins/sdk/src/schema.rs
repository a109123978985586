//! JSON Schemas from structs.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};

use crate::Json;

pub(crate) const CHOICES: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// What `with` may hold. A property that the struct does not have is refused, at any depth.
pub(crate) fn of_config<T: JsonSchema>() -> Json {
    generate::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

pub(crate) fn of_outputs<T: JsonSchema>() -> Json {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Json {
    let mut schema = settings
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<T>();
    schema.remove("title");
    if schema.get("type").is_some_and(|kind| kind == "object") {
        schema.ensure_object().entry("properties").or_insert(Json::Object(<_>::default()));
    }
    close(&mut schema);
    schema.to_value()
}

fn close(schema: &mut Schema) {
    if let Some(object) = schema.as_object_mut().filter(|it| it.contains_key("properties")) {
        // The variants of a flattened enum share one object, so none of them can be closed.
        if CHOICES.iter().any(|keyword| object.contains_key(*keyword)) {
            object.entry("unevaluatedProperties").or_insert(false.into());
            return;
        }
        object.entry("additionalProperties").or_insert(false.into());
    }
    transform_subschemas(&mut close, schema);
}
