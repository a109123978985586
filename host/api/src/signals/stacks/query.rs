//! AWS's query protocol: parameters in a form, and answers in XML or JSON.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use mortise_model::Json;
use reqwest::Url;
use serde_json::json;

pub struct Refusal(pub StatusCode, pub &'static str, pub String);

impl Refusal {
    pub fn denied(code: &'static str, message: &str) -> Self {
        Self(StatusCode::FORBIDDEN, code, message.to_owned())
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, "ValidationError", message.into())
    }
}

/// Anyone may ask, so the store's own words stay in the log.
impl From<mortise_service::Error> for Refusal {
    fn from(error: mortise_service::Error) -> Self {
        tracing::error!(%error, "cannot answer for a stack");
        Self(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable", "ask again".into())
    }
}

pub struct Parameters(pub Vec<(String, String)>);

impl Parameters {
    pub fn get(&self, name: &str) -> Result<&str, Refusal> {
        let found = self.0.iter().find(|(key, value)| key == name && !value.is_empty());
        found.map(|(_, it)| it.as_str()).ok_or_else(|| Refusal::invalid(format!("give `{name}`")))
    }

    pub fn answer(&self, outcome: Result<Json, Refusal>) -> Response {
        let in_json = self.get("ContentType").is_ok_and(|it| it == "JSON");
        let (status, body) = match outcome {
            Ok(result) => {
                let action = self.get("Action").unwrap_or_default();
                let result = json!({ format!("{action}Result"): result });
                (StatusCode::OK, json!({ format!("{action}Response"): result }))
            }
            Err(Refusal(status, code, message)) => {
                let side = if status.is_client_error() { "Sender" } else { "Receiver" };
                let error = json!({ "Error": { "Type": side, "Code": code, "Message": message } });
                (status, if in_json { error } else { json!({ "ErrorResponse": error }) })
            }
        };
        match in_json {
            true => (status, axum::Json(body)).into_response(),
            false => (status, [(header::CONTENT_TYPE, "text/xml")], xml(&body)).into_response(),
        }
    }
}

pub fn pairs(form: &str) -> Vec<(String, String)> {
    let mut url = Url::parse("http://form.invalid").expect("a URL");
    url.set_query(Some(form));
    url.query_pairs().into_owned().collect()
}

fn xml(value: &Json) -> String {
    let element = |(name, it): (&String, &Json)| format!("<{name}>{}</{name}>", xml(it));
    match value {
        Json::Object(entries) => entries.iter().map(element).collect(),
        Json::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        other => other.to_string(),
    }
}
