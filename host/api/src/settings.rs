//! The `[server]` and `[signals]` tables of `config.toml`.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};

use crate::heat::KeystoneSettings;

const MIB: usize = 1 << 20;

/// What an operator can set. docs/operations.md describes each field.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: String,
    /// Whether targets of the `local` provider may be used, which gives every deployer a shell.
    pub allow_local: bool,
    pub tls: Option<Tls>,
    /// Whose tokens the Heat API takes, besides the server's own.
    pub keystone: Option<KeystoneSettings>,
    /// A JSON body that can hold no archive.
    pub body_bytes: usize,
    /// A body that holds a blueprint or a plugin, as it is sent.
    pub upload_bytes: usize,
    /// How long a client may take to send a body.
    pub body_seconds: u64,
    /// For each token, and for each address that sends no valid one.
    pub requests_per_second: NonZeroU32,
    pub request_burst: NonZeroU32,
    /// Event streams open at once.
    pub streams: u16,
    /// How long the answer to an `Idempotency-Key` is kept.
    pub idempotency_hours: u16,
    /// The pause before each further attempt at a webhook's message.
    pub webhook_retry_seconds: Vec<u32>,
    /// How long a stopping server waits for the calls under way.
    pub drain_seconds: u64,
    /// How often each deployment is looked at, unless a policy asks for more. 0 is never.
    pub watch_seconds: u16,
}

/// PEM files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7420".to_owned(),
            allow_local: false,
            tls: None,
            keystone: None,
            body_bytes: MIB,
            upload_bytes: 64 * MIB,
            body_seconds: 120,
            requests_per_second: const { NonZeroU32::new(500).unwrap() },
            request_burst: const { NonZeroU32::new(2_000).unwrap() },
            streams: 512,
            idempotency_hours: 24,
            webhook_retry_seconds: vec![1, 5, 30, 300, 1_800, 7_200, 18_000, 36_000, 36_000],
            drain_seconds: 25,
            watch_seconds: 10,
        }
    }
}

/// They hold for a server and for a plain run alike. docs/wait-conditions.md describes each field.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignalSettings {
    /// Where to listen, in place of the port of each target's `callback_url`.
    #[serde(deserialize_with = "fixed_address")]
    pub listen: Option<SocketAddr>,
    pub body_bytes: usize,
    /// How many signals one URL keeps.
    pub per_url: usize,
}

impl Default for SignalSettings {
    fn default() -> Self {
        Self { listen: None, body_bytes: 16 << 10, per_url: 1_000 }
    }
}

fn fixed_address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SocketAddr>, D::Error> {
    let text = String::deserialize(from)?;
    let address = text.parse().ok().filter(|address: &SocketAddr| address.port() != 0);
    let expected = &"an IP address and a fixed port, such as `0.0.0.0:7421`";
    address.map(Some).ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), expected))
}
