//! A blocking HTTP client, for the hosts and clouds that the plugin was granted.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Failure, FailureKind, Result, host};

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn json(mut self, body: &impl Serialize) -> Result<Self> {
        self.body = serde_json::to_vec(body)?;
        Ok(self.header("content-type", "application/json"))
    }

    /// Fails only if there is no response. See [`Response::success`].
    pub fn send(self) -> Result<Response> {
        host::send(self)
    }
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Turns any status but 2xx into a failure of the kind that it stands for.
    pub fn success(self) -> Result<Self> {
        let kind = match self.status {
            200..300 => return Ok(self),
            400 | 422 => FailureKind::Invalid,
            401 | 403 => FailureKind::Denied,
            404 | 410 => FailureKind::NotFound,
            409 | 423 => FailureKind::Conflict,
            429 => FailureKind::Throttled,
            408 | 500 | 502..=504 => FailureKind::Transient,
            _ => FailureKind::Fatal,
        };
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(2048)]);
        Err(Failure::new(kind, format!("the server answered {}", self.status)).detail(start))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Failure::fatal(format!(
                "the server's answer is not the JSON that was expected: {error}"
            ))
        })
    }
}
