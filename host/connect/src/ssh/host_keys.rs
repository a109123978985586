//! Host keys, pinned on first use to the machine and not to its address, which clouds reuse.
//!
//! A jump host has only its address. For it and for an existing host, an entry in the user's
//! `known_hosts` outranks the pin, which is also how the user accepts a new key.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use mortise_model::store::{Record, Store, StoreError};
use mortise_model::{Failure, FailureKind};
use russh::keys::{HashAlg, PublicKey};
use serde::{Deserialize, Serialize};

use super::endpoint::{Endpoint, Role};
use super::known_hosts::{self, KnownKeys};

const COLLECTION: &str = "host-keys";
const PAGE: usize = 64;

/// How long after sshd first answers cloud-init may still be making the user and its keys.
const BOOT_SECONDS: u64 = 90;

#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    algorithm: String,
    fingerprint: String,
    /// In seconds since 1970.
    first_seen: u64,
    logged_in: bool,
    /// The pins of the jump hosts in its `login.jump`. The blueprint may have made those, so each
    /// is kept only for as long as a machine is behind it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    jumps: Vec<String>,
}

impl Pin {
    fn new(at: &Endpoint, key: &PublicKey) -> Self {
        Self {
            algorithm: key.algorithm().as_str().to_owned(),
            fingerprint: key.fingerprint(HashAlg::Sha256).to_string(),
            first_seen: now(),
            logged_in: false,
            jumps: own_jumps(at),
        }
    }

    /// Whether a boot can still explain a rejected login.
    pub fn may_be_booting(&self) -> bool {
        !self.logged_in && now().abs_diff(self.first_seen) < BOOT_SECONDS
    }

    fn record(&self, name: &str) -> Record {
        let value = serde_json::to_vec(self).expect("a pin is plain data");
        Record { key: name.to_owned(), value }
    }

    fn parse(value: &[u8]) -> Result<Self, Failure> {
        serde_json::from_slice(value).map_err(|error| {
            Failure::new(FailureKind::Fatal, format!("a stored host key is unreadable: {error}"))
                .hint("restore the store from a backup, or replace the machine")
        })
    }
}

/// It holds the whole way there, since a private address means another host in each network.
pub(super) fn jump_name(jump: &Endpoint) -> String {
    let way: Vec<_> = [jump].into_iter().chain(jump.jumps()).map(known_hosts::name).collect();
    format!("jump host {}", way.join(" behind "))
}

fn own_jumps(at: &Endpoint) -> Vec<String> {
    let jumps = at.jumps().filter(|jump| !at.role.is_jump() && jump.role != Role::TargetJump);
    jumps.map(jump_name).collect()
}

/// What is known of a host's key before it shows one.
pub(super) struct Expected {
    pin: Option<Pin>,
    known: KnownKeys,
}

impl Expected {
    /// The types of key that could pass, if not any could.
    pub fn algorithms(&self) -> Vec<String> {
        match self.known.trusted.as_slice() {
            [] => self.pin.iter().map(|pin| pin.algorithm.clone()).collect(),
            keys => keys.iter().map(|key| key.algorithm().as_str().to_owned()).collect(),
        }
    }
}

pub(super) struct HostKeys(Arc<dyn Store>);

impl HostKeys {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(store)
    }

    pub async fn expected(&self, name: &str, at: &Endpoint) -> Result<Expected, Failure> {
        let value = self.0.get(COLLECTION, name).await.map_err(unavailable)?;
        let pin = value.as_deref().map(Pin::parse).transpose()?;
        Ok(Expected { pin, known: KnownKeys::of(at).await })
    }

    /// Requires `key` to be the expected one, and pins it if none was.
    pub async fn check(
        &self,
        name: &str,
        at: &Endpoint,
        Expected { pin, known }: Expected,
        key: &PublicKey,
    ) -> Result<Pin, Failure> {
        let seen = Pin::new(at, key);
        let is_among = |keys: &[PublicKey]| keys.iter().any(|it| it.key_data() == key.key_data());
        if is_among(&known.revoked) {
            let message = format!("the host key of {at} is revoked in ~/.ssh/known_hosts");
            return Err(Failure::new(FailureKind::Denied, message)
                .coded("ssh-host-key")
                .hint("give the host a new key")
                .detail(line("offered:", &seen)));
        }
        let vouched_for = is_among(&known.trusted);
        if !vouched_for && !known.trusted.is_empty() {
            let message = format!("the host key of {at} is not the one in ~/.ssh/known_hosts");
            let lines = known.trusted.iter().map(|key| line("known:", &Pin::new(at, key)));
            return Err(mismatch(message, at, lines.collect(), &seen));
        }
        let pin = match pin {
            Some(pin) => pin,
            None => match self.0.put_new(COLLECTION, seen.record(name)).await {
                Ok(None) => return Ok(seen),
                Ok(Some(earlier)) => Pin::parse(&earlier)?,
                Err(error) => return Err(unavailable(error)),
            },
        };
        if pin.fingerprint == seen.fingerprint {
            return Ok(pin);
        }
        if vouched_for {
            self.0.put(COLLECTION, seen.record(name)).await.map_err(unavailable)?;
            return Ok(seen);
        }
        let though = if at.role == Role::Made { ", though it was not replaced" } else { "" };
        let message = format!("the host key of {at} has changed{though}");
        Err(mismatch(message, at, vec![line("pinned:", &pin)], &seen))
    }

    pub async fn note_login(&self, name: &str, at: &Endpoint, pin: Pin) -> Result<(), Failure> {
        let jumps = own_jumps(at);
        if pin.logged_in && pin.jumps == jumps {
            return Ok(());
        }
        let record = Pin { logged_in: true, jumps, ..pin }.record(name);
        self.0.put(COLLECTION, record).await.map_err(unavailable)
    }

    pub async fn forget(&self, machine: &str) -> Result<(), Failure> {
        let pin = self.0.get(COLLECTION, machine).await.map_err(unavailable)?;
        self.0.delete(COLLECTION, machine).await.map_err(unavailable)?;

        let mut unused = pin.map_or_else(Vec::new, |pin| jumps_of(&pin));
        let mut after = String::new();
        while !unused.is_empty() {
            let page = self.0.scan(COLLECTION, "", &after, PAGE).await.map_err(unavailable)?;
            let Some(last) = page.last() else { break };
            after.clone_from(&last.key);
            for used in page.iter().flat_map(|record| jumps_of(&record.value)) {
                unused.retain(|jump| *jump != used);
            }
        }
        for jump in unused {
            self.0.delete(COLLECTION, &jump).await.map_err(unavailable)?;
        }
        Ok(())
    }
}

/// A pin that cannot be read must not keep a machine from being deleted.
fn jumps_of(pin: &[u8]) -> Vec<String> {
    Pin::parse(pin).map(|pin| pin.jumps).unwrap_or_default()
}

fn mismatch(message: String, at: &Endpoint, mut lines: Vec<String>, seen: &Pin) -> Failure {
    let remedy = match at.role {
        Role::Made => "restore its old host key or replace the machine".to_owned(),
        _ => format!(
            "put its new key in ~/.ssh/known_hosts where Mortise runs: run `ssh-keygen -R '{}'`, \
             and log in to it once with `ssh`",
            known_hosts::name(at)
        ),
    };
    lines.push(line("offered:", seen));
    Failure::new(FailureKind::Denied, message).coded("ssh-host-key").detail(lines.join("\n")).hint(
        format!(
            "another machine may have its address, or someone is intercepting the connection; \
         if it was reinstalled, {remedy}"
        ),
    )
}

fn line(label: &str, key: &Pin) -> String {
    format!("{label:8} {} {}", key.algorithm, key.fingerprint)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn unavailable(error: StoreError) -> Failure {
    Failure::new(FailureKind::Fatal, format!("the store cannot keep host keys: {error}"))
}
