//! Where a deployment goes: configuration, never part of a blueprint.

use std::net::IpAddr;
use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use indexmap::IndexMap;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::jump::Jumps;
use crate::plugin::TargetFacts;
use crate::{Failure, Json};

/// The images and sizes that a blueprint can name on every provider.
pub const PORTABLE_IMAGES: [&str; 2] = ["debian-12", "ubuntu-24.04"];
pub const PORTABLE_SIZES: [&str; 3] = ["small", "medium", "large"];

/// A `[targets.NAME]` table of `config.toml`. It says where credentials are, and holds none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// The existing machines and jump hosts that a blueprint may name here: names, in which one `*`
    /// stands for anything, addresses and networks.
    pub hosts: Vec<String>,
    /// The URL at which its machines reach Mortise, to send signals.
    pub callback_url: Option<String>,
    /// Whoever may use it can run commands on this host anyway, so `hosts` holds nothing back.
    #[serde(skip)]
    pub is_the_host: bool,
    /// Passed to plugins, such as what `debian-12` and `small` mean here.
    pub settings: serde_json::Map<String, Json>,
}

impl Target {
    pub fn cloud(&self) -> &str {
        self.cloud.as_deref().unwrap_or(&self.provider)
    }

    /// Whether a blueprint may point this target's credentials at a name or an address.
    pub fn admits(&self, host: &str) -> bool {
        self.is_the_host || self.hosts.iter().any(|pattern| covers(pattern, host))
    }

    /// Its table, without what is not set.
    pub fn table(&self) -> serde_json::Map<String, Json> {
        fn prune(table: &mut serde_json::Map<String, Json>) {
            table.values_mut().filter_map(Json::as_object_mut).for_each(prune);
            table.retain(|_, value| match value {
                Json::Object(entries) => !entries.is_empty(),
                Json::Array(items) => !items.is_empty(),
                _ => !value.is_null(),
            });
        }
        let Ok(Json::Object(mut table)) = serde_json::to_value(self) else { return <_>::default() };
        prune(&mut table);
        table
    }

    pub fn facts(&self) -> TargetFacts {
        TargetFacts {
            name: self.name.clone(),
            provider: self.provider.clone(),
            settings: self.settings.clone(),
        }
    }
}

/// A name is never resolved to match a network, since whoever owns it could point it anywhere.
/// For the same reason `10.0.*` covers addresses, and not the name `10.0.example.com`.
fn covers(pattern: &str, host: &str) -> bool {
    let address = host.parse::<IpAddr>();
    if let Ok(network) = pattern.parse::<IpNet>() {
        return address.is_ok_and(|address| network.contains(&address));
    }
    let (pattern, host) = (pattern.to_lowercase(), host.to_lowercase());
    match pattern.split_once('*') {
        None => pattern == host,
        Some(("", "")) => true,
        Some((_, "")) if address.is_err() && host.contains('.') => false,
        Some((start, end)) => host.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// The hosts through which machines are reached, at their private addresses.
    pub jump: Option<Jumps>,
    /// How many steps may be under way on one machine at once.
    pub parallel: Option<usize>,
}

/// An HTTP request with its whole body.
pub type CloudRequest = http::Request<Bytes>;

/// An extension of a signed request: the only PEM certificates that its server's may lead to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Authorities(pub Bytes);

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

    /// Hears that a request with these headers got a 401, and says whether to sign it again.
    async fn rejected(&self, _target: &Target, _sent: &http::HeaderMap) -> bool {
        false
    }
}

/// Tells people about a target's credentials. Each answer is none if it needs no credentials.
#[async_trait]
pub trait Accounts: Send + Sync {
    /// Uses no network, and runs no program.
    async fn source(&self, target: &Target) -> Result<Option<CredentialSource>, Failure>;

    /// Asks the cloud, and changes nothing there.
    async fn identify(&self, target: &Target) -> Result<Option<Identity>, Failure>;
}

/// Where a target's credentials come from. It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CredentialSource {
    /// The places that are set up, in the order in which they are tried.
    pub from: Vec<String>,
    /// What they say, such as the region.
    pub details: IndexMap<String, String>,
}

impl CredentialSource {
    pub fn new<'a>(
        from: Vec<String>,
        details: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Self {
        let given = details.into_iter().filter_map(|(key, it)| Some((key.into(), it?.into())));
        Self { from, details: given.collect() }
    }
}

/// Who a cloud takes a target's credentials for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// An ARN, or a user's name.
    pub user: String,
    pub user_id: String,
    /// The ID of the AWS account, or of the OpenStack project.
    pub account: String,
    /// The OpenStack project's name.
    pub project: Option<String>,
    pub roles: Vec<String>,
    pub region: Option<String>,
    /// Where each service is reached.
    pub services: IndexMap<String, String>,
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_pattern_covers_only_the_hosts_that_it_means() {
        for (pattern, host, covered) in [
            ("10.0.0.0/24", "10.0.0.7", true),
            ("10.0.0.0/24", "10.0.1.7", false),
            ("10.0.0.0/24", "db.example", false),
            ("10.0.*", "10.0.3.4", true),
            ("10.0.*", "10.0.example.com", false),
            ("*.lab.example", "DB.lab.example", true),
            ("*.lab.example", "lab.example", false),
            ("web*", "web3", true),
            ("web*", "web.example.com", false),
            ("web*.lab", "web3.lab", true),
            ("db", "db2", false),
            ("*", "anything.example", true),
        ] {
            assert_eq!(covers(pattern, host), covered, "{pattern} and {host}");
        }
    }
}
