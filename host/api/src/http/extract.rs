//! A handler's arguments that come from the request's head. Each refuses with a problem, and
//! describes itself for the OpenAPI document.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts, State};
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::access::scope::Token;
use crate::app::Shared;
use crate::openapi::operation::{Documented, Operation};
use crate::problem::{Code, Problem, Result};

impl Documented for State<Shared> {}

impl Documented for ConnectInfo<SocketAddr> {}

impl Documented for Token {}

impl FromRequestParts<Shared> for Token {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        Ok(parts.extensions.get::<Self>().expect("the route is guarded").clone())
    }
}

/// The path's parameters, in order.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<Shared> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, app).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => Err(Problem::new(Code::Malformed, rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> Documented for Path<T> {
    fn describe(operation: &mut Operation) {
        operation.path_parameters::<T>();
        operation.problems.extend([Code::Malformed, Code::NotFound]);
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Shared> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(rejection) => Err(Problem::new(Code::Malformed, rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> Documented for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query_parameters::<T>();
        operation.problems.push(Code::Malformed);
    }
}

pub struct LastEventId(pub Option<u64>);

impl FromRequestParts<Shared> for LastEventId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        let Some(value) = parts.headers.get("last-event-id") else { return Ok(Self(None)) };
        match value.to_str().ok().and_then(|text| text.parse().ok()) {
            Some(number) => Ok(Self(Some(number))),
            None => Err(Problem::new(Code::Malformed, "Last-Event-ID is not an event's number")),
        }
    }
}

impl Documented for LastEventId {
    fn describe(operation: &mut Operation) {
        let about = "The number of the last event received. It overrides `after`.";
        operation.header("Last-Event-ID", about, json!({ "type": "integer", "minimum": 0 }));
    }
}
