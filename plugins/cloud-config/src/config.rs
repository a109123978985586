//! What a blueprint says of user data.

use std::collections::BTreeMap;

use mortise_sdk::Json;
use mortise_sdk::env::Scalar;
use mortise_sdk::text::Text;
use schemars::JsonSchema;
use serde::Deserialize;

/// User data for cloud-init, made of cloud-configs, scripts and files.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Each has one of `cloud_config`, `script`, `file` and `raw`.
    #[schemars(length(min = 1), extend("x-path" = true))]
    pub parts: Vec<Entry>,
    /// The most bytes that the provider takes. By default, what the target's does, or 16,384.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Entry {
    /// Settings for cloud-init. Those of all parts are merged, and their lists are joined.
    pub cloud_config: Option<CloudConfig>,
    /// Runs once as root, at the end of the first boot. It must start with `#!`.
    pub script: Option<Text>,
    /// Environment variables for `script`.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub env: BTreeMap<String, Scalar>,
    /// Is written before any script runs.
    pub file: Option<File>,
    /// Is passed to cloud-init as it is.
    pub raw: Option<Raw>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Raw {
    /// Its text, which may be a whole multipart message.
    pub content: String,
    /// Such as `text/cloud-boothook`. By default, what its first line says.
    #[serde(rename = "type")]
    pub content_type: Option<String>,
    /// Scripts run in the order of their names. By default, one that keeps the parts' order.
    pub filename: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum CloudConfig {
    Map(serde_json::Map<String, Json>),
    /// The path of a YAML file, relative to the blueprint.
    File(String),
}

#[derive(Deserialize, JsonSchema)]
pub struct File {
    /// Where it goes on the machine. Missing folders are made.
    pub path: String,
    /// Its text.
    pub content: Option<String>,
    /// In place of `content`, a file of the blueprint.
    pub source: Option<String>,
    /// In octal. By default `0644`.
    pub mode: Option<String>,
    /// `USER` or `USER:GROUP`. By default root.
    pub owner: Option<String>,
}
