//! Describes one route from its handler's signature.

use axum::http::StatusCode;
use mortise_model::Json;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, json};

use crate::problem::Code;

/// A handler's argument. One that says nothing to a client describes nothing.
pub trait Documented {
    fn describe(_: &mut Operation) {}
}

/// What a handler returns.
pub trait Reply {
    fn describe(operation: &mut Operation);
}

/// A handler whose arguments and answer all describe themselves. No other can be routed.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($argument:ident)*) => {
        impl<F, Answer, $($argument: Documented),*> Signature<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> Answer,
            Answer: Future<Output: Reply>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                <Answer::Output as Reply>::describe(operation);
            }
        }
    };
}

signature!();
signature!(A);
signature!(A B);
signature!(A B C);
signature!(A B C D);
signature!(A B C D E);

/// A field that a request may leave out is always there in an answer, so each has its generator.
pub struct Schemas {
    pub requests: SchemaGenerator,
    pub answers: SchemaGenerator,
}

impl Default for Schemas {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            requests: settings.clone().for_deserialize().into_generator(),
            answers: settings.for_serialize().into_generator(),
        }
    }
}

pub struct Operation<'a> {
    path: &'static str,
    schemas: &'a mut Schemas,
    pub parameters: Vec<Json>,
    pub body: Option<Json>,
    pub responses: Map<String, Json>,
    pub problems: Vec<Code>,
}

impl<'a> Operation<'a> {
    pub fn new(path: &'static str, schemas: &'a mut Schemas) -> Self {
        let (parameters, problems) = (Vec::new(), Vec::new());
        Self { path, schemas, parameters, body: None, responses: Map::new(), problems }
    }

    /// `T` is the one parameter's type, or a tuple of each one's.
    pub fn path_parameters<T: JsonSchema>(&mut self) {
        let schema = self.schemas.requests.subschema_for::<T>().to_value();
        let schemas = schema["prefixItems"].as_array().cloned().unwrap_or_else(|| vec![schema]);
        let names = self.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
        for (name, schema) in names.zip(schemas) {
            let parameter =
                json!({ "name": name, "in": "path", "required": true, "schema": schema });
            self.parameters.push(parameter);
        }
    }

    pub fn query_parameters<T: JsonSchema>(&mut self) {
        let query = T::json_schema(&mut self.schemas.requests).to_value();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let required =
                query["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let mut schema = schema.as_object().cloned().unwrap_or_default();
            let description = schema.shift_remove("description").unwrap_or_else(|| json!(""));
            // A query has no null: the parameter is left out instead.
            if let Some(Json::Array(types)) = schema.get("type") {
                schema.insert("type".to_owned(), types[0].clone());
                schema.shift_remove("default");
            }
            self.parameters.push(json!({
                "name": name,
                "in": "query",
                "description": description,
                "required": required,
                "schema": schema,
            }));
        }
    }

    pub fn header(&mut self, name: &str, about: &str, schema: Json) {
        let header =
            json!({ "name": name, "in": "header", "description": about, "schema": schema });
        self.parameters.push(header);
    }

    pub fn json_body<T: JsonSchema>(&mut self, required: bool) {
        let schema = self.schemas.requests.subschema_for::<T>();
        let content = json!({ "application/json": { "schema": schema } });
        self.body = Some(json!({ "required": required, "content": content }));
    }

    pub fn binary_body(&mut self) {
        let schema = json!({ "type": "string", "format": "binary" });
        let content = json!({ "application/octet-stream": { "schema": schema } });
        self.body = Some(json!({ "required": true, "content": content }));
    }

    pub fn answer_schema<T: JsonSchema>(&mut self) -> Json {
        self.schemas.answers.subschema_for::<T>().to_value()
    }

    pub fn empty_answer(&mut self, status: StatusCode) {
        let response = json!({ "description": status.canonical_reason() });
        self.responses.insert(status.as_str().to_owned(), response);
    }

    pub fn answer(&mut self, status: StatusCode, media_type: &str, media: Json) {
        self.empty_answer(status);
        self.responses[status.as_str()]["content"] = json!({ media_type: media });
    }

    pub fn json_answer<T: JsonSchema>(&mut self, status: StatusCode) {
        let schema = self.answer_schema::<T>();
        self.answer(status, "application/json", json!({ "schema": schema }));
    }

    pub fn location(&mut self, status: StatusCode, about: &str) {
        let header =
            json!({ "description": about, "required": true, "schema": { "type": "string" } });
        self.responses[status.as_str()]["headers"] = json!({ "Location": header });
    }
}
