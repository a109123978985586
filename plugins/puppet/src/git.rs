//! Code in a git repository, which the machine fetches.

use mortise_sdk::{Finding, files};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Git {
    /// The repository's URL. Over HTTP it may hold a user and password.
    git: String,
    /// The tag to fetch.
    pub tag: String,
    /// A path in the repository. By default, its top.
    #[serde(default)]
    path: String,
    /// In `modules`: the folder is itself one module, of this name.
    pub name: Option<String>,
}

impl Git {
    /// The URL with no user or password, if it is one of HTTP.
    pub fn url(&self) -> String {
        match self.login() {
            Some((scheme, _, rest)) => format!("{scheme}://{rest}"),
            None => self.git.clone(),
        }
    }

    /// A line for `git credential-store`, which takes a token alone as a user with no password.
    pub fn credentials(&self) -> Option<String> {
        let (scheme, login, rest) = self.login()?;
        let colon = if login.contains(':') { "" } else { ":" };
        Some(format!("{scheme}://{login}{colon}@{}\n", rest.split('/').next()?))
    }

    fn login(&self) -> Option<(&str, &str, &str)> {
        let (scheme, rest) = self.git.split_once("://")?;
        let (login, _) = rest.split('/').next()?.rsplit_once('@')?;
        matches!(scheme, "http" | "https").then(|| (scheme, login, &rest[login.len() + 1..]))
    }

    pub fn path(&self) -> String {
        files::clean(&self.path)
    }

    pub fn findings(&self, property: &str) -> Vec<Finding> {
        let mistake = |key: &str, message: &str, help: &str| {
            Finding::error("bad-repository", message).help(help).at(format!("{property}/{key}"))
        };
        let is_bad = |text: &str| text.is_empty() || text.contains(char::is_control);
        let mut findings = Vec::new();
        if is_bad(&self.git) {
            findings.push(mistake("git", "this is not a URL", "give one that `git clone` takes"));
        }
        if is_bad(&self.tag) || self.tag.contains([' ', '~', '^', ':', '?', '*', '[', '\\']) {
            findings.push(mistake("tag", "this cannot name a git tag", "name one, as in `v1.2.0`"));
        }
        if self.path().split('/').next() == Some("..") {
            let help = "a path starts at the top of the repository";
            findings.push(mistake("path", "this path leads out of the repository", help));
        }
        match &self.name {
            Some(_) if property == "/manifest" => {
                findings.push(mistake("name", "only a module has a `name`", "remove it"));
            }
            Some(name) if !names::is_word(name) => findings.push(mistake(
                "name",
                "this cannot name a Puppet module",
                "use a-z, 0-9 and `_`",
            )),
            _ => {}
        }
        findings
    }
}
