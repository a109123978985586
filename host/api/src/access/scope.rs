//! What a token is good for.

use std::fmt;
use std::str::FromStr;

use mortise_model::DeploymentName;
use mortise_service::{Caller, Error, ErrorKind, Result, Service, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::Name;

/// Each role may do all that the one before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Deployer,
    Administrator,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Deployer => "deployer",
            Self::Administrator => "administrator",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Viewer, Self::Deployer, Self::Administrator]
            .into_iter()
            .find(|role| role.as_str() == text)
            .ok_or("choose from viewer, deployer and administrator")
    }
}

/// A name, or the start of one followed by `*`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\*?$"))]
pub struct NamePattern(String);

impl NamePattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.strip_suffix('*').map_or(self.0 == name, |start| name.starts_with(start))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_suffix('*').unwrap_or(&text).parse::<Name>() {
            Ok(_) => Ok(Self(text)),
            Err(_) => Err(format!("`{text}` is neither a name nor the start of one and a `*`")),
        }
    }
}

impl FromStr for NamePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

/// All that is known of a token but its secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub name: Name,
    pub role: Role,
    /// The only targets that it may use or see. Null for all.
    pub targets: Option<Vec<String>>,
    /// The only names of deployments and blueprints that it may use or see. Null for all.
    pub deployments: Option<Vec<NamePattern>>,
    pub created: Time,
    pub created_by: String,
    pub expires: Time,
    pub revoked: Option<Time>,
}

impl Token {
    pub(crate) fn caller(&self) -> Caller {
        Caller { name: self.name.to_string(), targets: self.targets.clone() }
    }

    pub(crate) fn covers_name(&self, name: &str) -> bool {
        self.deployments.as_ref().is_none_or(|all| all.iter().any(|one| one.matches(name)))
    }

    pub(crate) fn covers_target(&self, target: &str) -> bool {
        self.targets.as_ref().is_none_or(|all| all.iter().any(|one| one == target))
    }

    pub(crate) fn require_role(&self, role: Role) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(self.refusal(&format!("has the role `{}`, and this needs `{role}`", self.role)))
    }

    pub(crate) fn require_name(&self, name: &str) -> Result<()> {
        if self.covers_name(name) {
            return Ok(());
        }
        let names: Vec<_> = self.deployments.iter().flatten().map(NamePattern::as_str).collect();
        Err(self.refusal(&format!("is limited to `{}`, not `{name}`", names.join("`, `"))))
    }

    pub(crate) fn require_target(&self, target: &str) -> Result<()> {
        if self.covers_target(target) {
            return Ok(());
        }
        Err(self.refusal(&format!("may not use the target `{target}`")))
    }

    /// A deployment that does not exist yet has no target: the engine checks the one it asks for.
    pub(crate) async fn require_deployment(
        &self,
        service: &dyn Service,
        name: &DeploymentName,
    ) -> Result<()> {
        self.require_name(name.as_str())?;
        if self.targets.is_none() {
            return Ok(());
        }
        match service.status(name).await {
            Ok(status) => self.require_target(&status.target),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn refusal(&self, why: &str) -> Error {
        Error::new(ErrorKind::Forbidden, format!("the token `{}` {why}", self.name))
            .help("ask an administrator for a token that allows it")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_star_widens_a_pattern() {
        let matches = |pattern: &str, name| pattern.parse::<NamePattern>().unwrap().matches(name);
        assert!(matches("shop", "shop") && !matches("shop", "shop-2"));
        assert!(matches("shop-*", "shop-2") && !matches("shop-*", "shop"));
        for bad in ["*", "", "a*b", "a**"] {
            assert!(bad.parse::<NamePattern>().is_err(), "{bad}");
        }
    }
}
