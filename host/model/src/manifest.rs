//! What a plugin says of itself. `wit/manifest.schema.json` is generated from these types.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Json;

/// What `describe` returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    /// Lower-case letters, digits and `-`.
    pub name: String,
    /// A semantic version.
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub types: IndexMap<String, TypeSpec>,
    #[serde(default)]
    pub capabilities: Capabilities,
}

/// One resource type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TypeSpec {
    #[serde(default)]
    pub description: String,
    /// JSON Schema of `with`. A property that it does not list is an error. A top-level property
    /// marked `"x-late": true` may be left out of `create` and set by `update`, so that two
    /// resources can refer to each other through it. On a machine, one marked `"x-address": true`
    /// says that it exists already, and is the only address at which the host will log in.
    /// One marked `"x-public": true` can be read by others, so a secret in it gets a warning.
    /// Each key of a map marked `"x-actions": true` is an action, which takes any arguments.
    pub config: Json,
    /// JSON Schema of the outputs. One marked `"x-secret": true` is masked wherever it goes.
    pub outputs: Json,
    /// The steps that do anything. The host calls no others.
    pub steps: Vec<Step>,
    /// The other calls that do anything, besides `diff`.
    #[serde(default)]
    pub hooks: Vec<Hook>,
    /// What a user can ask of it by name.
    #[serde(default)]
    pub actions: IndexMap<String, ActionSpec>,
    /// Other names that it answers to, such as `AWS::S3::Bucket`.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// It implements the portable type of its name, so the target's provider decides who serves it.
    #[serde(default)]
    pub portable: bool,
    /// Other resources can be `on` it. Its output `login` then says how to reach it.
    #[serde(default)]
    pub machine: bool,
    /// It must be `on` a machine.
    #[serde(default)]
    pub needs_machine: bool,
    /// Two cannot exist at once, so a replacement deletes the old one first.
    #[serde(default)]
    pub delete_first: bool,
    /// Configs for the docs and the conformance kit, which creates the first and moves on to each
    /// of the others.
    #[serde(default)]
    pub examples: Vec<Json>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ActionSpec {
    pub description: String,
    /// The names of those that it may be given. Each is text.
    pub arguments: Vec<String>,
}

/// The type and the output that an example's `${{ TYPE.OUTPUT }}` refers to.
pub fn example_reference(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("${{")?.strip_suffix("}}")?.trim().split_once('.')
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Create,
    Configure,
    Start,
    Stop,
    Update,
    Delete,
}

impl Step {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Configure => "configure",
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    Validate,
    Read,
    Preflight,
    Review,
    Console,
    Metrics,
    /// One that a later contract added.
    #[serde(other)]
    Other,
}

/// What a plugin wants, or has been granted. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capabilities {
    /// Hosts that it may call: `api.example.com`, `*.example.com` or `127.0.0.1:8080`.
    pub hosts: Vec<String>,
    /// Cloud services for which the host signs its requests.
    pub clouds: Vec<CloudAccess>,
    /// It may run commands on the machine that `on` names, during steps, actions and
    /// `metrics`.
    pub exec: bool,
    /// It may run them during `read` and `preflight` too, where the host cannot tell whether
    /// they change anything.
    pub exec_while_planning: bool,
    /// Its machines may be reached over SSH.
    pub ssh_machines: bool,
    /// Its machines may be folders on the host itself, where commands run as the host's user.
    pub local_machines: bool,
    /// It may issue callback URLs and read what was sent to them.
    pub signals: bool,
}

impl Capabilities {
    /// Whether a call can change nothing outside the plugin.
    pub fn is_inert(&self) -> bool {
        self.hosts.is_empty() && self.clouds.is_empty() && !self.exec && !self.signals
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CloudAccess {
    /// The kind of credentials, such as `aws`.
    pub cloud: String,
    /// Such as `ec2`.
    pub service: String,
    /// Actions that only look, such as `DescribeInstances`. They pass during `plan` too.
    #[serde(default)]
    pub read: Vec<String>,
    /// Actions that change something, such as `RunInstances`.
    #[serde(default)]
    pub write: Vec<String>,
}
