use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::manifest::{Capabilities, Manifest};
use mortise_model::plugin::CapabilityCall;
use mortise_model::{Address, Diagnostic, Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Time};

/// Looking after the plugin directory, here or on a server.
#[async_trait]
pub trait PluginAdmin: Send + Sync {
    async fn list(&self) -> Result<PluginList>;

    /// What a component is and what it asks for. It installs nothing.
    async fn inspect(&self, package: Package) -> Result<PluginInfo>;

    /// Takes the place of a plugin of the same name. It keeps the old one's grant if it asks for
    /// no more, and otherwise has no capability until `grant`.
    async fn install(&self, package: Package) -> Result<PluginInfo>;

    /// Gives the plugin all that it asks for, if it still has the digest that was consented to.
    async fn grant(&self, name: &str, consent: Consent) -> Result<PluginInfo>;

    async fn revoke(&self, name: &str) -> Result<PluginInfo>;

    /// Deployments that have pinned it keep their copy.
    async fn remove(&self, name: &str) -> Result<()>;
}

/// A component on its way in.
#[derive(Clone, Debug)]
pub struct Package {
    pub component: Bytes,
    /// A detached signature, checked against the operator's trusted keys.
    pub signature: Option<String>,
    /// Where it came from, for `plugin update`.
    pub source: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consent {
    pub digest: Digest,
    #[serde(default)]
    pub headers: Vec<SecretHeader>,
}

/// A header that the host adds to requests for one granted host. The plugin never sees it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretHeader {
    pub host: String,
    pub name: String,
    /// The host process's environment variable that holds the value.
    pub env: Option<String>,
    /// Or the file that does.
    pub file: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PluginList {
    pub plugins: Vec<PluginInfo>,
    /// Files in the plugin directory that cannot be used.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PluginInfo {
    #[serde(flatten)]
    pub manifest: Manifest,
    pub digest: Digest,
    pub built_in: bool,
    pub source: Option<String>,
    /// The trusted key that signed it.
    pub signer: Option<String>,
    pub granted: Capabilities,
    /// All that it asks for, in plain words.
    pub asks: Vec<String>,
    /// The part of that which waits for consent.
    pub awaiting: Vec<String>,
}

/// One line of a plugin's audit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PluginCall {
    pub at: Time,
    pub plugin: String,
    /// Who asked for the plan or run.
    pub who: String,
    pub deployment: String,
    pub resource: Address,
    #[serde(flatten)]
    pub call: CapabilityCall,
}
