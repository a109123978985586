//! The names of blueprints, tokens and webhooks.

use std::fmt;
use std::str::FromStr;

use mortise_model::DeploymentName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Up to 64 letters, digits, `_`, `.` and `-`, starting with a letter or digit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"))]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` cannot be a name: use up to 64 letters, digits, `_`, `.` and `-`, starting with a letter or digit"
)]
pub struct BadName(String);

impl TryFrom<String> for Name {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        if text.parse::<DeploymentName>().is_ok() { Ok(Self(text)) } else { Err(BadName(text)) }
    }
}

impl FromStr for Name {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
