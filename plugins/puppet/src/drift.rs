//! The property `drift`, which is also where `read` says what differs.

use mortise_sdk::{Json, Observed, Request};
use schemars::JsonSchema;
use serde::Deserialize;

/// The host masks nothing shorter either.
const SHORTEST_SECRET: usize = 4;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Drift {
    Wanted(bool),
    /// The host folds what `read` found into the config, so a later call may be given it.
    #[schemars(skip)]
    Found(Vec<String>),
}

impl Default for Drift {
    fn default() -> Self {
        Self::Wanted(true)
    }
}

impl Drift {
    pub fn is_wanted(&self) -> bool {
        !matches!(self, Self::Wanted(false))
    }

    pub fn record<O, S>(&self, mut seen: Observed<O, S>, found: Vec<String>) -> Observed<O, S> {
        match self {
            _ if !found.is_empty() => seen.differs("drift", found),
            Self::Found(earlier) if !earlier.is_empty() => seen.differs("drift", Json::Null),
            _ => {}
        }
        seen
    }
}

/// Hides the config's secrets, which a resource's title may hold. The host masks them in logs and
/// errors, but shows what `read` gives as it is. `data` has the properties that reach Puppet.
pub fn mask<C, S>(request: &Request<C, S>, data: &Json, found: Vec<String>) -> Vec<String> {
    let mut secrets = Vec::new();
    for value in request.secret.iter().filter_map(|place| data.pointer(place)) {
        collect_texts(value, &mut secrets);
    }
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    // One may hold another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hide = |line| secrets.iter().fold(line, |line: String, it| line.replace(it, "(secret)"));
    found.into_iter().map(hide).collect()
}

fn collect_texts(value: &Json, texts: &mut Vec<String>) {
    match value {
        Json::String(text) => texts.extend(text.lines().map(|line| line.trim().to_owned())),
        Json::Number(number) => texts.push(number.to_string()),
        Json::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Json::Object(entries) => entries.values().for_each(|item| collect_texts(item, texts)),
        Json::Null | Json::Bool(_) => {}
    }
}
