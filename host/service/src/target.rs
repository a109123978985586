//! Where deployments can go, and whether they could now.

use mortise_model::target::{CredentialSource, Identity};
use mortise_model::{Diagnostic, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetInfo {
    pub name: String,
    pub provider: String,
    pub endpoint: Option<String>,
    pub region: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetDetails {
    pub name: String,
    /// Its table in `config.toml`, without what is not set.
    pub config: serde_json::Map<String, Json>,
    /// Null if it needs none, or if `diagnostics` says why there are none.
    pub credentials: Option<CredentialSource>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetTest {
    pub name: String,
    /// The login works, the provider is installed, and some machine could be launched.
    pub ok: bool,
    /// Null if it needs no login, or if the login failed.
    pub identity: Option<Identity>,
    /// What is wrong with the login or the provider. There are then no `checks`.
    pub diagnostics: Vec<Diagnostic>,
    pub checks: Vec<TargetCheck>,
}

/// Whether one kind of thing could be made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetCheck {
    #[serde(rename = "type")]
    pub type_name: String,
    /// Such as `image debian-12` or `size small`.
    pub with: Option<String>,
    pub status: CheckStatus,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Fine,
    Warning,
    /// The provider has no way to tell without making one.
    Unchecked,
    Failed,
}
