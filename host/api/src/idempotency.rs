//! `Idempotency-Key`: a request that is sent again gets its first answer, and does nothing more.
//!
//! Only success is remembered, since a refusal changed nothing and may be tried again.

use std::sync::Arc;

use jiff::SignedDuration;
use mortise_model::store::Store;
use mortise_model::{Digest, Json};
use mortise_service::Time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::problem::{Code, Problem, Result};
use crate::records::Records;
use crate::turns::Turns;

/// A key, and the request that it came with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Starts with the token's name, so that no one is given another's answer.
    pub key: String,
    pub request: Digest,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    request: Digest,
    at: Time,
    answer: Json,
}

pub struct Answers {
    records: Records<Remembered>,
    turns: Turns,
    life: SignedDuration,
}

impl Answers {
    pub fn new(store: &Arc<dyn Store>, hours: u16) -> Self {
        Self {
            records: Records::new(store, "idempotency"),
            turns: Turns::new(store, "answer"),
            life: SignedDuration::from_hours(hours.into()),
        }
    }

    /// The answer that `claim` has had, or else that of `work`. A second request with the same
    /// key waits for the first.
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        claim: Option<&Claim>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(claim) = claim else { return work.await };
        let _turn = self.turns.take(&claim.key).await?;
        if let Some(first) = self.records.get(&claim.key).await? {
            if first.request != claim.request {
                let detail = "this Idempotency-Key was first sent with another path or body";
                return Err(Problem::new(Code::KeyReused, detail)
                    .help("send a new key with each new request"));
            }
            return serde_json::from_value(first.answer).map_err(|_| {
                Problem::new(Code::Conflict, "that was done, but its answer can no longer be read")
            });
        }
        let answer = work.await?;
        self.remember(claim, &answer).await?;
        Ok(answer)
    }

    /// Keeps the first answer that a claim is given.
    pub async fn remember(&self, claim: &Claim, answer: &impl Serialize) -> Result<()> {
        let answer = serde_json::json!(answer);
        let record = Remembered { request: claim.request.clone(), at: Time::now(), answer };
        self.records.put_new(&claim.key, &record).await?;
        Ok(())
    }

    pub async fn forget_old(&self) -> Result<()> {
        let oldest = Time(Time::now().0 - self.life);
        let mut after = String::new();
        loop {
            let batch = self.records.scan("", &after, 50).await?;
            if batch.is_empty() {
                return Ok(());
            }
            for (key, record) in batch {
                if record.at < oldest {
                    self.records.delete(&key).await?;
                }
                after = key;
            }
        }
    }
}
