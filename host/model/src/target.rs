//! Where a deployment goes: configuration, never part of a blueprint.

use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use serde::Deserialize;

use crate::plugin::TargetFacts;
use crate::{Failure, Json};

/// A `[targets.NAME]` table of `config.toml`. It says where credentials are, and holds none.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    #[serde(skip)]
    pub name: String,
    /// The plugin that serves the portable types here.
    pub provider: String,
    /// The kind of credentials that requests are signed with. By default, the provider's name.
    pub cloud: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    /// Which of the cloud's own named sets of credentials to use.
    pub profile: Option<String>,
    /// How many calls to the cloud may be under way at once.
    pub parallel: Option<usize>,
    pub ssh: SshSettings,
    /// Passed to plugins, such as what `debian-12` and `small` mean here.
    pub settings: serde_json::Map<String, Json>,
}

impl Target {
    pub fn cloud(&self) -> &str {
        self.cloud.as_deref().unwrap_or(&self.provider)
    }

    pub fn facts(&self) -> TargetFacts {
        TargetFacts {
            name: self.name.clone(),
            provider: self.provider.clone(),
            settings: self.settings.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SshSettings {
    /// Overrides the user that the provider names for the image.
    pub user: Option<String>,
    pub port: Option<u16>,
    pub key_file: Option<PathBuf>,
    /// The environment variable that holds the key's passphrase.
    pub passphrase_env: Option<String>,
    /// The environment variable that holds the password.
    pub password_env: Option<String>,
    /// Whether to ask the SSH agent. By default, only when nothing else is set.
    pub agent: Option<bool>,
    /// Connect to private addresses, for a host inside the same network.
    pub private: bool,
    /// How many steps may be under way on one machine at once.
    pub parallel: Option<usize>,
}

/// An HTTP request with its whole body.
pub type CloudRequest = http::Request<Bytes>;

/// Holds the credentials that plugins never see.
#[async_trait]
pub trait Signer: Send + Sync {
    /// Points the request at the target's endpoint for `service`, and signs it.
    ///
    /// With no credentials it fails at once, as `denied`, listing where it looked.
    async fn sign(
        &self,
        target: &Target,
        service: &str,
        request: CloudRequest,
    ) -> Result<CloudRequest, Failure>;
}
