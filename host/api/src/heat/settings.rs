//! The `[server.keystone]` table of `config.toml`.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Url;
use serde::{Deserialize, Deserializer, de};

/// docs/heat-api.md describes each field.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeystoneSettings {
    /// Where tokens are checked.
    #[serde(rename = "url", deserialize_with = "tokens_url")]
    pub(super) tokens: Url,
    #[serde(deserialize_with = "projects")]
    pub(super) projects: Vec<Project>,
    #[serde(default = "deployer_roles")]
    pub(super) deployer_roles: Vec<String>,
    #[serde(default = "viewer_roles")]
    pub(super) viewer_roles: Vec<String>,
    /// How long Keystone's word on a token is believed.
    #[serde(default = "a_minute")]
    pub(super) cache_seconds: u16,
}

/// A set of stacks, with their own names.
#[derive(Clone, Debug)]
pub struct Project {
    /// What its URLs have: Keystone's ID for it, or a target's name.
    pub id: String,
    pub target: String,
    /// What comes before a stack's name in its deployment's. Of two Keystone projects' prefixes,
    /// neither begins the other.
    pub prefix: String,
}

fn deployer_roles() -> Vec<String> {
    vec!["member".to_owned(), "admin".to_owned()]
}

fn viewer_roles() -> Vec<String> {
    vec!["reader".to_owned()]
}

fn a_minute() -> u16 {
    60
}

fn tokens_url<'de, D: Deserializer<'de>>(from: D) -> Result<Url, D::Error> {
    let text = String::deserialize(from)?;
    let root = text.trim_end_matches('/').trim_end_matches("/v3");
    let url = Url::parse(&format!("{root}/v3/auth/tokens")).ok().filter(|url| {
        let is_bare = url.username().is_empty() && url.query().or(url.fragment()).is_none();
        is_bare && ["http", "https"].contains(&url.scheme())
    });
    let expected = &"Keystone's address, such as `https://keystone.example:5000/v3`";
    url.ok_or_else(|| de::Error::invalid_value(de::Unexpected::Other("URL"), expected))
}

fn projects<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Project>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written {
        id: String,
        target: String,
    }
    let mut ids = BTreeSet::new();
    let project = |(name, Written { id, target }): (String, Written)| {
        let refuse =
            |found, expected| de::Error::invalid_value(de::Unexpected::Str(found), &expected);
        if !(1..=32).contains(&name.len()) || !name.bytes().all(|it| it.is_ascii_alphanumeric()) {
            return Err(refuse(&name, "a project's name as up to 32 letters and digits"));
        }
        if !ids.insert(id.clone()) {
            return Err(refuse(&id, "each project's `id` only once"));
        }
        Ok(Project { id, target, prefix: format!("{name}-") })
    };
    BTreeMap::<String, Written>::deserialize(from)?.into_iter().map(project).collect()
}
