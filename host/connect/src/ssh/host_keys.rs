//! Host keys, pinned on first use to the machine and not to its address, which clouds reuse.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use mortise_model::store::{Record, Store, StoreError};
use mortise_model::{Failure, FailureKind, ObjectId};
use russh::keys::{HashAlg, PublicKey};
use serde::{Deserialize, Serialize};

use super::Endpoint;

const COLLECTION: &str = "host-keys";

/// How long after sshd first answers cloud-init may still be making the user and its keys.
const BOOT_SECONDS: u64 = 90;

#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    pub algorithm: String,
    fingerprint: String,
    /// In seconds since 1970.
    first_seen: u64,
    logged_in: bool,
}

impl Pin {
    /// Whether a boot can still explain a rejected login.
    pub fn may_be_booting(&self) -> bool {
        !self.logged_in && now().abs_diff(self.first_seen) < BOOT_SECONDS
    }

    fn record(&self, machine: &ObjectId) -> Record {
        let value = serde_json::to_vec(self).expect("a pin is plain data");
        Record { key: machine.to_string(), value }
    }

    fn parse(value: &[u8]) -> Result<Self, Failure> {
        serde_json::from_slice(value).map_err(|error| {
            Failure::new(FailureKind::Fatal, format!("a stored host key is unreadable: {error}"))
                .hint("restore the store from a backup, or replace the machine")
        })
    }
}

#[derive(Clone)]
pub(crate) struct HostKeys(Arc<dyn Store>);

impl HostKeys {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(store)
    }

    pub(super) async fn get(&self, machine: &ObjectId) -> Result<Option<Pin>, Failure> {
        let value = self.0.get(COLLECTION, machine.as_str()).await.map_err(unavailable)?;
        value.as_deref().map(Pin::parse).transpose()
    }

    /// Pins `key` if the machine has no pin, and otherwise requires it to be the pinned one.
    pub(super) async fn check(
        &self,
        machine: &ObjectId,
        at: &Endpoint,
        pin: Option<Pin>,
        key: &PublicKey,
    ) -> Result<Pin, Failure> {
        let seen = Pin {
            algorithm: key.algorithm().as_str().to_owned(),
            fingerprint: key.fingerprint(HashAlg::Sha256).to_string(),
            first_seen: now(),
            logged_in: false,
        };
        let pin = match pin {
            Some(pin) => pin,
            None => match self.0.put_new(COLLECTION, seen.record(machine)).await {
                Ok(None) => return Ok(seen),
                Ok(Some(earlier)) => Pin::parse(&earlier)?,
                Err(error) => return Err(unavailable(error)),
            },
        };
        if pin.fingerprint == seen.fingerprint {
            return Ok(pin);
        }
        let message = format!("the host key of {at} has changed, though it was not replaced");
        Err(Failure::new(FailureKind::Denied, message)
            .hint(
                "another machine may have its address, or someone is intercepting the connection; \
                 if it was reinstalled, restore its old host key or replace the machine",
            )
            .detail(format!(
                "pinned:  {} {}\noffered: {} {}",
                pin.algorithm, pin.fingerprint, seen.algorithm, seen.fingerprint
            )))
    }

    pub(super) async fn note_login(&self, machine: &ObjectId, pin: Pin) -> Result<(), Failure> {
        if pin.logged_in {
            return Ok(());
        }
        let record = Pin { logged_in: true, ..pin }.record(machine);
        self.0.put(COLLECTION, record).await.map_err(unavailable)
    }

    pub async fn forget(&self, machine: &ObjectId) -> Result<(), Failure> {
        self.0.delete(COLLECTION, machine.as_str()).await.map_err(unavailable)
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn unavailable(error: StoreError) -> Failure {
    Failure::new(FailureKind::Fatal, format!("the store cannot keep host keys: {error}"))
}
