//! One cloud's options by their openstacksdk names, each with the place that it came from.

use std::collections::BTreeMap;

use mortise_model::{Failure, FailureKind};

/// Old names, and the ones that replaced them.
const RENAMED: [(&str, &str); 5] = [
    ("tenant_id", "project_id"),
    ("tenant_name", "project_name"),
    ("user_name", "username"),
    ("auth_plugin", "auth_type"),
    ("cloud", "profile"),
];

/// Not `Debug`, since it holds the password.
#[derive(Clone, PartialEq)]
pub(super) struct Options {
    /// Such as "cloud `lab` in /etc/openstack/clouds.yaml".
    pub source: String,
    in_file: bool,
    values: BTreeMap<String, Written>,
}

#[derive(Clone, PartialEq)]
struct Written {
    /// None for a list or a map.
    text: Option<String>,
    /// A variable's name, or a file and line.
    place: String,
    under_old_name: bool,
}

impl Options {
    pub fn of_environment() -> Self {
        Self { source: "the OS_* variables".into(), in_file: false, values: BTreeMap::new() }
    }

    pub fn of_file(source: String) -> Self {
        Self { source, in_file: true, values: BTreeMap::new() }
    }

    /// A later value replaces an earlier, but an old name never outranks the new.
    pub fn set(&mut self, key: &str, text: Option<&str>, place: String) {
        let key = key.replace('-', "_");
        let renamed = RENAMED.iter().find(|(old, _)| *old == key).map(|(_, new)| *new);
        let name = renamed.unwrap_or(&key).replace("endpoint_type", "interface");
        let under_old_name = name != key;
        let outranked =
            self.values.get(&name).is_some_and(|it| under_old_name && !it.under_old_name);
        if text != Some("") && !outranked {
            self.values.insert(name, Written { text: text.map(Into::into), place, under_old_name });
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Result<Option<&str>, Failure> {
        let Some(written) = self.values.get(key) else { return Ok(None) };
        written
            .text
            .as_deref()
            .map(Some)
            .ok_or_else(|| self.wrong(key, "is a list or a map").hint("write one value, in quotes"))
    }

    pub fn need(&self, key: &str) -> Result<&str, Failure> {
        self.get(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, Failure> {
        match self.get(key)?.map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
            Some("false" | "no" | "off" | "0") => Ok(Some(false)),
            Some(_) => Err(self.wrong(key, "is neither true nor false").hint("write one of them")),
        }
    }

    pub fn place(&self, key: &str) -> &str {
        self.values.get(key).map_or(&self.source, |written| &written.place)
    }

    /// `what` follows the option's name in a sentence.
    pub fn wrong(&self, key: &str, what: &str) -> Failure {
        Failure::new(FailureKind::Invalid, format!("{}: `{key}` {what}", self.place(key)))
    }

    pub fn missing(&self, key: &str) -> Failure {
        let message = format!("the OpenStack credentials in {} have no `{key}`", self.source);
        Failure::new(FailureKind::Denied, message).hint(self.how_to_set(key))
    }

    pub fn how_to_set(&self, key: &str) -> String {
        if self.in_file {
            format!("set `{key}` for {}", self.source)
        } else {
            format!("export OS_{}", key.to_uppercase())
        }
    }
}
