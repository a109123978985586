//! Errors in the form that Heat's clients read.

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use mortise_model::Diagnostic;
use mortise_service::Error;
use serde_json::json;

use crate::problem::{Code, Problem};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

pub struct Fault {
    status: StatusCode,
    /// The exception that Heat would raise.
    kind: &'static str,
    message: String,
}

impl Fault {
    pub fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> Self {
        Self { status, kind, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "HTTPBadRequest", message)
    }

    /// In Heat's own words, which scripts look for.
    pub fn not_found(entity: &str, name: &str) -> Self {
        let message = format!("The {entity} ({name}) could not be found.");
        Self::new(StatusCode::NOT_FOUND, "EntityNotFound", message)
    }

    pub fn unsupported(what: &str, help: &str) -> Self {
        let message = format!("{what} is not supported\nhelp: {help}");
        Self::new(StatusCode::BAD_REQUEST, "NotSupported", message)
    }

    /// The errors among `found`, each as `describe` words it.
    pub fn invalid(found: &[Diagnostic], describe: impl FnMut(&Diagnostic) -> String) -> Self {
        const LISTED: usize = 20;
        let errors: Vec<_> = found.iter().filter(|it| it.is_error()).collect();
        let kind = match errors.first().map(|it| it.code.as_str()) {
            Some("missing-input") => "UserParameterMissing",
            Some("unknown-input") => "UnknownUserParameter",
            _ => "StackValidationFailed",
        };
        let mut lines: Vec<_> = errors.iter().copied().take(LISTED).map(describe).collect();
        if errors.len() > LISTED {
            lines.push(format!("and {} more", errors.len() - LISTED));
        }
        Self::new(StatusCode::BAD_REQUEST, kind, lines.join("\n"))
    }
}

pub fn with_help(message: &str, help: Option<&str>) -> String {
    help.map_or_else(|| message.to_owned(), |help| format!("{message}\nhelp: {help}"))
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let Self { status, kind, message } = self;
        let body = json!({
            "code": status.as_u16(),
            "title": status.canonical_reason(),
            "explanation": message.lines().next(),
            "error": { "type": kind, "message": message, "traceback": null },
        });
        let mut response = (status, Json(body)).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "X-Auth-Token"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        response.headers_mut().insert(advice.0, HeaderValue::from_static(advice.1));
        response
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        if problem.diagnostics.iter().any(Diagnostic::is_error) {
            let describe = |it: &Diagnostic| with_help(&it.message, it.help.as_deref());
            return Self::invalid(&problem.diagnostics, describe);
        }
        let kind = match problem.code {
            Code::Malformed | Code::Invalid | Code::KeyReused => "HTTPBadRequest",
            Code::Unauthenticated => "NotAuthenticated",
            Code::Forbidden => "Forbidden",
            Code::NotFound | Code::Gone => "NotFound",
            Code::MethodNotAllowed => "HTTPMethodNotAllowed",
            Code::TooSlow => "HTTPRequestTimeout",
            Code::Busy => "ActionInProgress",
            Code::Stale | Code::Conflict => "HTTPConflict",
            Code::TooLarge | Code::RateLimited => "RequestLimitExceeded",
            Code::Internal => "HTTPInternalServerError",
            Code::Unavailable => "HTTPServiceUnavailable",
        };
        let status = match problem.code.status() {
            StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
            status => status,
        };
        Self::new(status, kind, with_help(&problem.detail, problem.help.as_deref()))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Problem::from(error).into()
    }
}

/// The guard, the extractors and the router are those of the rest of the API, and refuse with
/// problems. On Heat's paths this turns each into a fault.
pub async fn restate(request: Request, next: Next) -> Response {
    let is_heat = super::owns(request.uri().path());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Problem>() {
        Some(problem) if is_heat => Fault::from(problem).into_response(),
        _ => response,
    }
}
