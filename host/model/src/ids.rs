//! The names of things, each a type of its own so that one cannot stand in for another.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn new(text: impl Into<Arc<str>>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id! {
    /// A resource's place in a blueprint after expansion: `db`, `web[0]`, `tier.web["eu"]`.
    Address
}

text_id! {
    /// One real object for its whole life, as 32 hex digits. A replacement has another.
    ObjectId
}

text_id! {
    /// The idempotency key of one step, as 32 hex digits.
    StepKey
}

text_id! {
    /// A saved plan.
    PlanId
}

text_id! {
    /// The hash of some content, as `sha256:` and 64 hex digits.
    Digest
}

impl Address {
    /// Whether `name` is this address, or that of its group or of a module around it.
    pub fn is_within(&self, name: &str) -> bool {
        self.0
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
    }
}

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self::new(format!("sha256:{}", hex::encode(Sha256::digest(content))))
    }

    /// The digits alone, which are safe in a file name.
    pub fn hex(&self) -> &str {
        self.0.strip_prefix("sha256:").unwrap_or(&self.0)
    }
}

/// A deployment's name, which is safe in a URL, a file name and a cloud's tag.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"))]
pub struct DeploymentName(Arc<str>);

impl DeploymentName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` cannot name a deployment: use up to 64 letters, digits, `_`, `.` and `-`, starting with a letter or digit"
)]
pub struct BadName(String);

impl TryFrom<String> for DeploymentName {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        let fits = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        if fits { Ok(Self(text.into())) } else { Err(BadName(text)) }
    }
}

impl FromStr for DeploymentName {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for DeploymentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
