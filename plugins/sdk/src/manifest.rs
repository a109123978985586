//! The parts of a manifest that are the same for every type.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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
    pub const ALL: [Self; 6] =
        [Self::Create, Self::Configure, Self::Start, Self::Stop, Self::Update, Self::Delete];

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

/// What a user can ask of a resource by name, with `mortise run`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Action {
    #[serde(skip)]
    pub name: &'static str,
    pub description: &'static str,
    /// The names of those that it may be given.
    pub arguments: &'static [&'static str],
}

impl Action {
    pub const fn new(name: &'static str, description: &'static str) -> Self {
        Self { name, description, arguments: &[] }
    }
}

/// What a plugin asks the operator for.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Capabilities {
    /// Hosts that it may call: `api.example.com`, `*.example.com` or `127.0.0.1:8080`.
    pub hosts: &'static [&'static str],
    /// Cloud services for which the host signs its requests.
    pub clouds: &'static [CloudAccess],
    /// It may run commands on the machine that `on` names, during steps, actions and metrics.
    pub exec: bool,
    /// It may run them during `read` and `preflight` too.
    pub exec_while_planning: bool,
    /// Its machines may be reached over SSH.
    pub ssh_machines: bool,
    /// Its machines may be folders on the host itself.
    pub local_machines: bool,
    /// It may issue callback URLs and read what was sent to them.
    pub signals: bool,
}

impl Capabilities {
    pub const NONE: Self = Self {
        hosts: &[],
        clouds: &[],
        exec: false,
        exec_while_planning: false,
        ssh_machines: false,
        local_machines: false,
        signals: false,
    };
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CloudAccess {
    /// The kind of credentials, such as `aws`.
    pub cloud: &'static str,
    /// Such as `ec2`.
    pub service: &'static str,
    /// Actions that only look. They pass during `plan` too.
    pub read: &'static [&'static str],
    /// Actions that change something.
    pub write: &'static [&'static str],
}
