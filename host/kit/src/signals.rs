//! Stands in for the machines that would signal: whatever waits is sent a success.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use mortise_model::signals::Signals;
use mortise_model::{Failure, FailureKind, Json, ObjectId, locked};
use serde_json::json;

/// A step that wants more than this is taken to want something other than successes.
const MOST: usize = 100;

/// How many signals each object has been sent at each URL. It takes any URL, since a config
/// under test cannot refer to a handle.
#[derive(Clone, Default)]
pub struct Sender(Arc<Mutex<HashMap<(ObjectId, String), usize>>>);

impl Sender {
    pub fn signals(&self, owner: &ObjectId) -> Arc<dyn Signals> {
        Arc::new(ObjectSignals { sender: self.clone(), owner: owner.clone() })
    }

    fn sent(&self) -> MutexGuard<'_, HashMap<(ObjectId, String), usize>> {
        locked(&self.0)
    }
}

struct ObjectSignals {
    sender: Sender,
    owner: ObjectId,
}

#[async_trait]
impl Signals for ObjectSignals {
    async fn issue(&self, _: Duration) -> Result<String, Failure> {
        Ok(format!("http://mortise.invalid/v1/signals/{}", self.owner))
    }

    async fn publish(&self, _: Json) -> Result<(), Failure> {
        Ok(())
    }

    async fn received(&self, url: &str) -> Result<Vec<Json>, Failure> {
        let sent = self.sender.sent().get(&(self.owner.clone(), url.to_owned())).copied();
        let success = |id: usize| json!({ "id": id.to_string(), "status": "SUCCESS", "reason": "", "data": null });
        Ok((1..=sent.unwrap_or_default()).map(success).collect())
    }

    async fn next(&self, url: &str) -> Result<(), Failure> {
        let mut sent = self.sender.sent();
        let sent = sent.entry((self.owner.clone(), url.to_owned())).or_default();
        if *sent == MOST {
            let message = format!("it still waits after {MOST} successes");
            return Err(Failure::new(FailureKind::Fatal, message)
                .hint("test it with a config that the IDs `1`, `2` and so on satisfy"));
        }
        *sent += 1;
        Ok(())
    }
}
