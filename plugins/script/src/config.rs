//! What a blueprint says of a script resource.

use std::collections::BTreeMap;

use mortise_sdk::env::{self, Scalar};
use mortise_sdk::text::Text;
use mortise_sdk::{Failure, Result, Step, pointer};
use schemars::JsonSchema;
use serde::Deserialize;

/// Scripts that install, run and remove something on a machine.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Runs once, to install.
    #[schemars(extend("x-effect" = "replace", "x-path" = true))]
    create: Option<Text>,
    /// Runs after `create`, and at each restart.
    #[schemars(extend("x-effect" = "restart", "x-path" = true))]
    configure: Option<Text>,
    /// Runs after `configure`. A daemon that it leaves behind lives on.
    #[schemars(extend("x-effect" = "restart", "x-path" = true))]
    start: Option<Text>,
    /// Runs before a restart, and before `delete`.
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-path" = true))]
    stop: Option<Text>,
    /// Runs last, to undo `create`.
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-path" = true))]
    delete: Option<Text>,
    /// Scripts that `mortise run` runs by name. Each argument is one of its variables.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-path" = true, "x-actions" = true, "default" = {}))]
    pub actions: BTreeMap<String, Text>,
    /// Prints `name=number` lines. A server runs it each time that it looks at the deployment.
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-path" = true))]
    pub metrics: Option<Text>,
    /// Environment variables for every script.
    #[serde(default)]
    #[schemars(extend("x-effect" = "restart", "default" = {}))]
    pub env: BTreeMap<String, Scalar>,
    /// Whether the scripts run as root.
    #[serde(default)]
    #[schemars(extend("x-effect" = "restart"))]
    pub sudo: bool,
    /// Files and folders that the scripts find under the same relative paths.
    #[serde(default)]
    #[schemars(extend("x-effect" = "restart", "x-path" = true))]
    pub files: Vec<String>,
}

impl Config {
    pub fn script(&self, step: Step) -> Option<&Text> {
        match step {
            Step::Create => self.create.as_ref(),
            Step::Configure => self.configure.as_ref(),
            Step::Start => self.start.as_ref(),
            Step::Stop => self.stop.as_ref(),
            Step::Delete => self.delete.as_ref(),
            Step::Update => None,
        }
    }

    pub fn environment(&self) -> impl Iterator<Item = Result<(String, String)>> {
        self.env.iter().map(|(name, value)| {
            variable(name, value).map_err(|failure| failure.at(pointer("/env", name)))
        })
    }
}

pub fn variable(name: &str, value: &Scalar) -> Result<(String, String)> {
    if matches!(name, "MORTISE_ADDRESS" | "MORTISE_OUTPUTS") {
        return Err(
            Failure::invalid(format!("Mortise sets `{name}` itself")).hint("choose another name")
        );
    }
    Ok((name.to_owned(), env::value(name, value)?))
}
