//! The portable type `instance`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tags, yes};
use crate::{Action, Condition, Finding, HOLE, Json, Request, json};

/// A machine, which other resources can be `on`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// `debian-12`, `ubuntu-24.04`, a name that the target defines, or the provider's own ID.
    #[schemars(length(min = 1), extend("x-effect" = "replace"))]
    pub image: String,
    /// `small`, `medium`, `large`, a name that the target defines, or the provider's own type.
    #[serde(default = "small")]
    #[schemars(length(min = 1))]
    #[schemars(extend("x-effect" = "restart", "x-alters" = ["public_ip", "login"]))]
    pub size: String,
    /// The name of the key pair that may log in. By default, the target's `key_name`, or else the
    /// key that Mortise makes and keeps for the deployment.
    #[schemars(extend("x-effect" = "replace"))]
    pub key: Option<String>,
    /// What the machine is given at its first boot, such as a cloud-config, as plain text.
    #[schemars(extend("x-effect" = "replace"))]
    pub user_data: Option<String>,
    /// The `id` of its subnet. By default, one in the target's usual network.
    #[schemars(extend("x-effect" = "replace"))]
    pub subnet: Option<String>,
    /// Its availability zone. By default, its subnet's, or the cloud's choice.
    #[schemars(extend("x-effect" = "replace"))]
    pub zone: Option<String>,
    /// The size of its root disk in GiB. By default, that of its image or size.
    #[schemars(range(min = 1), extend("x-effect" = "replace"))]
    pub disk_gb: Option<u32>,
    /// Whether it gets a public address of its own. By default it does, where it can.
    #[schemars(extend("x-effect" = "replace"))]
    pub public: Option<bool>,
    /// The `id` of each firewall that guards it.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    pub firewalls: Vec<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
    /// Whether it is switched on.
    #[serde(default = "yes")]
    #[schemars(extend("x-effect" = "restart", "x-alters" = ["public_ip", "login"]))]
    pub running: bool,
}

impl Config {
    /// Whether the diff from the request's `previous` was a restart, which alone lets `update`
    /// alter `public_ip` and `login`.
    pub fn restarts_from(&self, previous: &Json) -> bool {
        previous["size"].as_str().map_or_else(small, Into::into) != self.size
            || previous["running"].as_bool().unwrap_or_else(yes) != self.running
    }
}

/// The finding for a host that lacks the private half of the key pair which an instance is given.
pub fn needs_key(config: &Config, name: &str, public_key: &str) -> Finding {
    // User data can let in other keys.
    let finding = if config.user_data.is_some() { Finding::warning } else { Finding::error };
    finding("key-mismatch", format!("Mortise must log in here, and has no private key that matches the key pair `{name}`"))
        .help("set the target's `ssh.key_file` to its private half, or add that with `ssh-add`; with no `key` and no `key_name`, Mortise makes a key")
        .at("/key")
        .provided(Condition::NoPrivateKey { public_key: public_key.to_owned() })
}

/// An error if as much as is known of the user data is more than `most` bytes.
pub fn user_data_size<C, S>(
    request: &Request<C, S>,
    config: &Config,
    cloud: &str,
    most: usize,
) -> Option<Finding> {
    let text = request.text("/user_data", config.user_data.as_deref().unwrap_or_default())?;
    let size: usize = text.split(HOLE).map(str::len).sum();
    let least = if text.contains(HOLE) { "at least " } else { "" };
    (size > most).then(|| {
        Finding::error(
            "user-data-too-large",
            format!("the user data has {least}{size} bytes, and {cloud} takes {most}"),
        )
        .help("move the rest into a `script` that is `on` this instance")
        .at("/user_data")
        .whatever_the_value()
    })
}

fn small() -> String {
    "small".into()
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it.
    pub id: String,
    /// What its neighbours call it.
    pub private_ip: String,
    /// Null if it has none. It can change at a restart, and when an `address` leads to it.
    pub public_ip: Option<String>,
    /// Its availability zone. Null if the provider does not say.
    pub zone: Option<String>,
    pub login: Login,
}

/// How the host reaches a machine.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Login {
    pub transport: Transport,
    pub private_address: String,
    pub public_address: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// It is switched off, so the host does not wait for it to answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub off: bool,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Ssh,
    Local,
}

impl Outputs {
    pub fn new(
        id: String,
        private_ip: String,
        public_ip: Option<String>,
        transport: Transport,
        user: Option<String>,
    ) -> Self {
        let (private_address, public_address) = (private_ip.clone(), public_ip.clone());
        let login =
            Login { transport, private_address, public_address, user, port: None, off: false };
        Self { id, private_ip, public_ip, zone: None, login }
    }
}

/// What a provider whose machines have a power switch offers.
pub const ACTIONS: &[Action] = &[
    Action::new("reboot", "Asks for a reboot, and does not wait for it."),
    Action::new("stop", "Switches it off, until `start` or the next `up` or `heal`."),
    Action::new("start", "Switches it on."),
];

pub fn examples() -> Vec<Json> {
    vec![
        json!({ "image": "debian-12", "size": "small" }),
        json!({ "image": "debian-12", "size": "medium", "tags": { "tier": "web" } }),
    ]
}
