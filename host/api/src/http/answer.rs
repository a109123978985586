//! What a handler can answer. Each describes itself for the OpenAPI document.

use std::convert::Infallible;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, NoContent, Response};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use mortise_service::Event;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::launcher::Launched;
use crate::openapi::operation::{Operation, Reply};
use crate::problem::{Code, Result};

impl<T: Reply> Reply for Result<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
        operation.problems.push(Code::Unavailable);
    }
}

impl<T: JsonSchema> Reply for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.json_answer::<T>(StatusCode::OK);
    }
}

impl Reply for NoContent {
    fn describe(operation: &mut Operation) {
        operation.empty_answer(StatusCode::NO_CONTENT);
    }
}

/// Something new, and its path.
pub struct Created<T>(pub String, pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, [(header::LOCATION, self.0)], Json(self.1)).into_response()
    }
}

impl<T: JsonSchema> Reply for Created<T> {
    fn describe(operation: &mut Operation) {
        operation.json_answer::<T>(StatusCode::CREATED);
        operation.location(StatusCode::CREATED, "The path of what was made.");
    }
}

impl IntoResponse for Launched {
    fn into_response(self) -> Response {
        let path = format!("/v1/deployments/{}/runs/{}", self.run.deployment, self.run.number);
        (StatusCode::ACCEPTED, [(header::LOCATION, path)], Json(self)).into_response()
    }
}

impl Reply for Launched {
    fn describe(operation: &mut Operation) {
        operation.json_answer::<Self>(StatusCode::ACCEPTED);
        operation.location(StatusCode::ACCEPTED, "The path of the run to follow.");
        operation.problems.extend([Code::Busy, Code::Stale, Code::Conflict]);
    }
}

/// Something that was asked for, and has yet to happen.
pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: JsonSchema> Reply for Accepted<T> {
    fn describe(operation: &mut Operation) {
        operation.json_answer::<T>(StatusCode::ACCEPTED);
    }
}

/// Someone's file, of a type that no browser will show or run.
pub struct Download(pub Bytes);

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/octet-stream")], self.0).into_response()
    }
}

impl Reply for Download {
    fn describe(operation: &mut Operation) {
        let schema = json!({ "type": "string", "format": "binary" });
        operation.answer(StatusCode::OK, "application/octet-stream", json!({ "schema": schema }));
    }
}

impl Reply for String {
    fn describe(operation: &mut Operation) {
        operation.answer(StatusCode::OK, "text/plain", json!({ "schema": { "type": "string" } }));
    }
}

/// A page of the server's own.
pub struct Html {
    pub text: &'static str,
    pub content_security_policy: &'static str,
}

impl IntoResponse for Html {
    fn into_response(self) -> Response {
        let policy = [(header::CONTENT_SECURITY_POLICY, self.content_security_policy)];
        (policy, axum::response::Html(self.text)).into_response()
    }
}

impl Reply for Html {
    fn describe(operation: &mut Operation) {
        operation.answer(StatusCode::OK, "text/html", json!({ "schema": { "type": "string" } }));
    }
}

pub struct EventStream(pub BoxStream<'static, Event>);

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        let messages = self.0.map(|event| {
            let data = json!(event).to_string();
            Ok::<_, Infallible>(sse::Event::default().id(event.number.to_string()).data(data))
        });
        // Without this header, nginx holds events back until its buffer is full.
        let unbuffered = [("x-accel-buffering", "no")];
        (unbuffered, Sse::new(messages).keep_alive(KeepAlive::default())).into_response()
    }
}

impl Reply for EventStream {
    fn describe(operation: &mut Operation) {
        let event = operation.answer_schema::<Event>();
        let data = json!({ "type": "string", "contentMediaType": "application/json", "contentSchema": event });
        let message = json!({
            "description": "One message of the stream.",
            "type": "object",
            "properties": { "id": { "type": "string" }, "data": data },
            "required": ["id", "data"],
        });
        operation.answer(StatusCode::OK, "text/event-stream", json!({ "schema": message }));
    }
}
