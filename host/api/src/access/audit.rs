//! The record of each change. An entry is written before its change is tried, so a crash can
//! lose an outcome but never hide an attempt.

use std::net::IpAddr;
use std::sync::Arc;

use mortise_model::store::Store;
use mortise_service::{Result, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paging::{Page, Paging};
use crate::problem::Problem;
use crate::records::Records;

/// One attempt to change something, or to see a secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: String,
    pub at: Time,
    /// A token's name, or the user who ran a command on the store itself.
    pub who: String,
    /// The address that the request came from.
    pub from: Option<String>,
    /// The operation's ID in the OpenAPI document.
    pub action: String,
    pub path: String,
    /// The answer's status. Null if it is under way, or the server stopped first.
    pub status: Option<u16>,
    /// The path of the run, plan, version, token or webhook that it made.
    pub made: Option<String>,
}

pub struct Audit(Records<AuditEntry>);

impl Audit {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self(Records::new(store, "audit"))
    }

    pub async fn open(
        &self,
        who: &str,
        from: Option<IpAddr>,
        action: &str,
        path: String,
    ) -> Result<AuditEntry> {
        let at = Time::now();
        // Keys fall as time passes, so that a scan gives the newest first.
        let countdown = i128::from(i64::MAX) - at.0.as_nanosecond();
        let entry = AuditEntry {
            id: format!("{countdown:016x}{:08x}", rand::random::<u32>()),
            at,
            who: who.to_owned(),
            from: from.map(|address| address.to_string()),
            action: action.to_owned(),
            path,
            status: None,
            made: None,
        };
        self.0.put(&entry.id, &entry).await?;
        Ok(entry)
    }

    /// The change has happened by now, so a failure here must not hide its answer.
    pub async fn close(&self, entry: AuditEntry, status: u16, made: Option<String>) {
        let entry = AuditEntry { status: Some(status), made, ..entry };
        if let Err(error) = self.0.put(&entry.id, &entry).await {
            tracing::error!(entry = entry.id, status, %error, "an outcome is missing from the audit");
        }
    }

    /// Audits what the guard does not, with the status that it would have over HTTP.
    pub async fn around<T>(
        &self,
        who: &str,
        from: Option<IpAddr>,
        action: &str,
        path: String,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let entry = self.open(who, from, action, path).await?;
        let outcome = work.await;
        let status =
            outcome.as_ref().err().map_or(200, |error| Problem::from(error.clone()).status);
        self.close(entry, status, None).await;
        outcome
    }

    pub async fn page(&self, paging: &Paging) -> Result<Page<AuditEntry>> {
        self.0.page("", paging, |_| true).await
    }
}
