//! Errors as RFC 9457 problems, and back.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use mortise_model::Diagnostic;
use mortise_model::store::StoreError;
use mortise_service::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MEDIA_TYPE: &str = "application/problem+json";

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a request was not carried out (RFC 9457).
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// `urn:mortise:problem:` and the code.
    #[serde(rename = "type")]
    pub type_uri: Box<str>,
    pub title: Box<str>,
    pub status: u16,
    pub code: Code,
    pub detail: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The mistakes in the blueprint, as `check` gives them.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ProblemCode")]
pub enum Code {
    Malformed,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooSlow,
    Busy,
    Stale,
    Conflict,
    Gone,
    TooLarge,
    Invalid,
    KeyReused,
    RateLimited,
    Internal,
    Unavailable,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Busy | Self::Stale | Self::Conflict => StatusCode::CONFLICT,
            Self::Gone => StatusCode::GONE,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Invalid | Self::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Malformed => "The request cannot be read",
            Self::Unauthenticated => "A valid token is needed",
            Self::Forbidden => "That is not allowed",
            Self::NotFound => "There is no such thing",
            Self::MethodNotAllowed => "The path does not take that method",
            Self::TooSlow => "The body took too long to arrive",
            Self::Busy => "Another run holds the deployment",
            Self::Stale => "The plan is no longer what would happen",
            Self::Conflict => "The present state does not allow that",
            Self::Gone => "That has expired or ended",
            Self::TooLarge => "The body is too large",
            Self::Invalid => "The blueprint or the request has mistakes",
            Self::KeyReused => "The idempotency key belongs to another request",
            Self::RateLimited => "Too many requests",
            Self::Internal => "The server has a fault",
            Self::Unavailable => "That cannot be done just now",
        }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            type_uri: format!("urn:mortise:problem:{}", code.name()).into(),
            title: code.title().into(),
            status: code.status().as_u16(),
            code,
            detail: detail.into(),
            help: None,
            diagnostics: Vec::new(),
        }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// For a panic, which has already logged its cause.
    pub fn internal() -> Self {
        Self::new(Code::Internal, "the server failed while it handled this request")
            .help("the server's log has the cause; please report it")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), axum::Json(&self)).into_response();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE));
        match self.code {
            Code::Unauthenticated => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            Code::RateLimited | Code::Unavailable => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            _ => {}
        }
        // For a layer that words errors in some other way.
        response.extensions_mut().insert(self);
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::Invalid => Code::Invalid,
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::Forbidden => Code::Forbidden,
            ErrorKind::Busy => Code::Busy,
            ErrorKind::Stale => Code::Stale,
            ErrorKind::Conflict => Code::Conflict,
            ErrorKind::Unavailable => Code::Unavailable,
        };
        Self { help: error.help, diagnostics: error.diagnostics, ..Self::new(code, error.message) }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let kind = match problem.code {
            Code::Malformed
            | Code::MethodNotAllowed
            | Code::TooLarge
            | Code::Invalid
            | Code::KeyReused => ErrorKind::Invalid,
            Code::Unauthenticated | Code::Forbidden => ErrorKind::Forbidden,
            Code::NotFound | Code::Gone => ErrorKind::NotFound,
            Code::Busy => ErrorKind::Busy,
            Code::Stale => ErrorKind::Stale,
            Code::Conflict => ErrorKind::Conflict,
            Code::TooSlow | Code::RateLimited | Code::Internal | Code::Unavailable => {
                ErrorKind::Unavailable
            }
        };
        Self { kind, message: problem.detail, help: problem.help, diagnostics: problem.diagnostics }
    }
}
