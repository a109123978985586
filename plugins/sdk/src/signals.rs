//! Callbacks from machines.

use std::time::Duration;

use serde::Deserialize;

use crate::{Json, Result, host};

/// A signal as the host gives it, in whichever form it was sent.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Signal {
    /// Its sender's own, or else a number that no earlier signal has.
    pub id: String,
    pub status: Status,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub data: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Success,
    Failure,
}

/// The signed URL of this object, which ends when the object is deleted. A further call gives the
/// same URL, and counts its lifetime from then.
pub fn issue(lifetime: Duration) -> Result<String> {
    host::issue(lifetime.as_secs().try_into().unwrap_or(u32::MAX))
}

/// Keeps a document for the deployment's machines to read, until this object is deleted or
/// publishes another.
pub fn publish(document: &Json) -> Result<()> {
    host::publish(&document.to_string())
}

/// The bodies sent so far to a URL of this deployment, oldest first. Wait for the next with
/// [`Wake::Signal`](crate::Wake::Signal).
pub fn received(url: &str) -> Result<Vec<Json>> {
    host::received(url)?.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
}

/// As [`received`], with each body read.
pub fn read(url: &str) -> Result<Vec<Signal>> {
    host::received(url)?.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
}
