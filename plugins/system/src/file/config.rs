//! What a blueprint says of a file.

use std::fmt;

use mortise_sdk::text::Text;
use mortise_sdk::{Failure, Json, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// A file on a machine, with its content, mode and owner.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Where it goes. A relative path is in the resource's private folder.
    #[schemars(extend("x-effect" = "replace"))]
    pub path: String,
    /// The text itself.
    #[schemars(extend("x-alters" = ["stamp"]))]
    pub content: Option<String>,
    /// A file of the blueprint, which is copied byte for byte.
    #[schemars(extend("x-alters" = ["stamp"], "x-path" = true))]
    pub source: Option<String>,
    /// A file of the blueprint in Jinja syntax, which is rendered with `vars`.
    #[schemars(extend("x-alters" = ["stamp"], "x-path" = true))]
    pub template: Option<Text>,
    /// The template's variables.
    #[serde(default)]
    #[schemars(extend("x-alters" = ["stamp"], "default" = {}))]
    pub vars: serde_json::Map<String, Json>,
    /// Three or four octal digits, such as `0644`.
    #[schemars(extend("x-alters" = []))]
    mode: Option<Word>,
    /// A user's name or ID.
    #[schemars(extend("x-alters" = []))]
    pub owner: Option<Word>,
    /// A group's name or ID.
    #[schemars(extend("x-alters" = []))]
    pub group: Option<Word>,
    /// Whether it is written as root.
    #[serde(default)]
    #[schemars(extend("x-alters" = []))]
    pub sudo: bool,
}

/// YAML makes text of `0644` and a number of `644`. Both count as they were written.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(description = "")]
pub enum Word {
    Text(String),
    Number(u32),
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

impl Config {
    pub fn mode(&self) -> Result<Option<u32>> {
        let Some(written) = self.mode.as_ref().map(Word::to_string) else { return Ok(None) };
        let digits = written.strip_prefix("0o").unwrap_or(&written);
        if !(3..=4).contains(&digits.len()) || !digits.bytes().all(|it| matches!(it, b'0'..=b'7')) {
            return Err(Failure::invalid(format!("`{written}` is not a file mode"))
                .hint("write three or four octal digits, such as `0644`")
                .at("/mode"));
        }
        Ok(Some(u32::from_str_radix(digits, 8)?))
    }

    /// Everything that is wrong with it, apart from its content.
    pub fn mistakes(&self) -> impl Iterator<Item = (&'static str, Failure)> {
        let checks = [
            ("bad-path", check_path(&self.path)),
            ("bad-mode", self.mode().map(drop)),
            ("bad-account", check_account("owner", self.owner.as_ref())),
            ("bad-account", check_account("group", self.group.as_ref())),
        ];
        checks.into_iter().filter_map(|(code, checked)| Some((code, checked.err()?)))
    }
}

fn check_path(path: &str) -> Result<()> {
    let (message, hint) = if path.contains(char::is_control) {
        ("the path holds a line break or another control character", "remove it")
    } else if matches!(path.rsplit('/').next(), Some("" | "." | "..")) {
        ("the path does not end in a file's name", "add the name; folders are made as needed")
    } else if path.starts_with('~') {
        ("no shell reads the path, so `~` is not a home folder", "write the path in full")
    } else if !path.starts_with('/') && path.split('/').any(|part| part == "..") {
        ("a relative path cannot leave the resource's folder", "write the path in full")
    } else {
        return Ok(());
    };
    Err(Failure::invalid(message).hint(hint).at("/path"))
}

fn check_account(property: &str, account: Option<&Word>) -> Result<()> {
    match account.map(Word::to_string) {
        Some(name) if name.is_empty() || name.contains(|c: char| c == ':' || c.is_control()) => {
            Err(Failure::invalid(format!("{name:?} cannot be a file's {property}"))
                .hint("give one name or ID in `owner`, and one in `group`")
                .at(format!("/{property}")))
        }
        _ => Ok(()),
    }
}
