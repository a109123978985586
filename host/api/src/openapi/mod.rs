//! The OpenAPI 3.1 document, made from the table of routes.

pub mod operation;
pub mod page;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use mortise_model::Json;
use serde_json::{Map, json};

use self::operation::{Operation, Schemas};
use crate::http::route::{Access, Route};
use crate::problem::{self, Code, Problem};
use crate::routes;
use crate::webhooks::Message;

const ABOUT: &str = "Check, plan and deploy blueprints, and follow their runs. Send a token as \
`Authorization: Bearer TOKEN`. Every error is an RFC 9457 problem. Later releases may add routes, \
fields and kinds of event, which a client should pass over.";

pub static DOCUMENT: LazyLock<Json> = LazyLock::new(|| {
    let mut schemas = Schemas::default();
    let (mut tags, mut paths) = (Vec::new(), json!({}));
    for section in routes::table() {
        tags.push(json!({ "name": section.name }));
        for route in section.routes {
            let method = route.method.as_str().to_lowercase();
            paths[route.path][method] = describe(&route, section.name, &mut schemas);
        }
    }
    let message = schemas.answers.subschema_for::<Message>();
    let version = env!("CARGO_PKG_VERSION");
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Mortise", "version": version, "description": ABOUT },
        "tags": tags,
        "paths": paths,
        "webhooks": { "run.ended": { "post": {
            "summary": "A run has ended",
            "description": "Signed as Standard Webhooks describes.",
            "requestBody": { "content": { "application/json": { "schema": message } } },
            "responses": { "2XX": { "description": "Any other answer is tried again" } },
        } } },
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": definitions(schemas),
        },
    })
});

fn describe(route: &Route, tag: &str, schemas: &mut Schemas) -> Json {
    let mut operation = Operation::new(route.path, schemas);
    (route.describe)(&mut operation);
    operation.problems.extend(&route.problems);

    let (summary, more) = route.about.split_once('\n').unwrap_or((route.about, ""));
    let mut described = json!({ "operationId": route.id, "tags": [tag], "summary": summary });
    if !more.is_empty() {
        described["description"] = json!(more);
    }
    described["security"] = match route.access {
        Access::Anyone => json!([]),
        Access::Needs(role) => {
            described["x-role"] = json!(role);
            operation.problems.extend([
                Code::Unauthenticated,
                Code::Forbidden,
                Code::RateLimited,
                Code::Unavailable,
            ]);
            json!([{ "token": [] }])
        }
    };
    add_problems(&mut operation);
    if !operation.parameters.is_empty() {
        described["parameters"] = json!(operation.parameters);
    }
    if let Some(body) = operation.body {
        described["requestBody"] = body;
    }
    described["responses"] = json!(operation.responses);
    described
}

fn add_problems(operation: &mut Operation) {
    let mut by_status = BTreeMap::<_, Vec<String>>::new();
    for code in &operation.problems {
        let (line, lines) =
            (format!("`{}`", code.name()), by_status.entry(code.status()).or_default());
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    let media = json!({ "schema": operation.answer_schema::<Problem>() });
    for (status, codes) in by_status {
        operation.answer(status, problem::MEDIA_TYPE, media.clone());
        operation.responses[status.as_str()]["description"] = json!(codes.join(", "));
    }
}

fn definitions(mut schemas: Schemas) -> Map<String, Json> {
    let mut all = schemas.answers.take_definitions(true);
    for (name, schema) in schemas.requests.take_definitions(true) {
        let kept = all.entry(&name).or_insert_with(|| schema.clone());
        assert_eq!(*kept, schema, "`{name}` differs between requests and answers");
    }
    all.sort_keys();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_document_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
        let generated = format!("{:#}\n", *DOCUMENT);
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).is_ok_and(|committed| committed == generated),
            "docs/openapi.json is stale: run `UPDATE_OPENAPI=1 cargo test -p mortise-api`"
        );
    }

    #[test]
    fn every_parameter_in_a_path_is_described() {
        for (path, operations) in DOCUMENT["paths"].as_object().unwrap() {
            for operation in operations.as_object().unwrap().values() {
                let parameters = operation["parameters"].as_array().into_iter().flatten();
                let described = parameters.filter(|parameter| parameter["in"] == "path").count();
                assert_eq!(described, path.matches('{').count(), "{path}");
            }
        }
    }
}
