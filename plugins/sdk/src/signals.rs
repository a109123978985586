//! Callbacks from machines.

use std::time::Duration;

use crate::{Json, Result, host};

/// A signed URL that belongs to this resource.
pub fn issue(lifetime: Duration) -> Result<String> {
    host::issue(lifetime.as_secs().try_into().unwrap_or(u32::MAX))
}

/// The bodies sent so far to a URL of this deployment, oldest first. Wait for the next with
/// [`Wake::Signal`](crate::Wake::Signal).
pub fn received(url: &str) -> Result<Vec<Json>> {
    host::received(url)?.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
}
