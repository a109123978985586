//! Machines, and the commands that run on them. `wit/plugin.wit` describes what a plugin sees.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::jump::Jumps;
use crate::shell::{Inputs, Outputs, Shell};
use crate::target::Target;
use crate::{Diagnostic, Failure, ObjectId};

/// The name of the output in which a machine says how to reach it.
pub const LOGIN_OUTPUT: &str = "login";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub transport: Transport,
    /// What the machine's neighbours call it.
    pub private_address: String,
    pub public_address: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// It was there before the deployment, so no boot explains a refusal.
    #[serde(skip)]
    pub existing: bool,
    #[serde(skip)]
    pub access: Access,
    /// Offered to a machine that a provider made, beside the target's credentials.
    #[serde(skip)]
    pub deployment_key: Option<DeploymentKey>,
}

/// The seed of the Ed25519 key that is made for each deployment. It never leaves the host.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeploymentKey(pub [u8; 32]);

/// Says nothing, so that a stray `{:?}` leaks nothing.
impl std::fmt::Debug for DeploymentKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeploymentKey").finish_non_exhaustive()
    }
}

/// What a machine's resource says under `login`. No plugin sees it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// With this or `private_key`, the target's own credentials are offered only to jump hosts.
    pub password: Option<String>,
    /// The key itself, and not a path.
    pub private_key: Option<String>,
    /// In place of the target's `ssh.jump`.
    pub jump: Option<Jumps>,
    /// Every command runs as root.
    pub sudo: bool,
    /// False if steps need not wait for cloud-init, nor mind its errors.
    pub cloud_init: Option<bool>,
}

/// Says nothing, so that a stray `{:?}` leaks nothing.
impl std::fmt::Debug for Access {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Ssh,
    /// A work folder on the host itself.
    Local,
}

#[derive(Clone, Default)]
pub struct Command {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub uploads: Vec<Upload>,
    pub sudo: bool,
}

#[derive(Clone)]
pub struct Upload {
    pub path: String,
    pub content: Bytes,
    pub mode: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Exit {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub outputs: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum Job {
    Running,
    Exited(Exit),
    Lost,
}

/// A `ready` check, made from the machine's own side.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    /// A port on the machine's private address accepts a connection.
    Tcp(u16),
    /// A URL answers with a status below 400. An empty host is the machine's private address.
    Http(String),
    /// A shell command exits with 0.
    Command(String),
}

/// What a look at a machine found.
#[derive(Default)]
pub struct Survey {
    /// What it calls itself.
    pub name: String,
    /// For the login user's home, and then for `/`.
    pub free_kib: Vec<(String, u64)>,
    pub sudo: Sudo,
    /// Those of the programs asked about that it does not have.
    pub lacking: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sudo {
    /// It works, or is not needed.
    #[default]
    Fine,
    Missing,
    /// It wants a password, or does not allow the user.
    Refused,
}

/// How busy a machine is. What its system does not tell is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vitals {
    pub ticks: Option<Ticks>,
    /// Over the last minute.
    pub load: Option<f64>,
    /// The percentage that is not available to a new program.
    pub memory: Option<f64>,
    /// The percentage in use, of the fuller of `/` and the login user's home.
    pub disk: Option<f64>,
}

/// The time of all its processors since it booted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ticks {
    pub busy: u64,
    pub all: u64,
}

impl Ticks {
    /// As a percentage. None if the machine has booted again in between.
    pub fn busy_since(self, earlier: Self) -> Option<f64> {
        let all = self.all.checked_sub(earlier.all).filter(|all| *all > 0)?;
        let busy = self.busy.checked_sub(earlier.busy)?.min(all);
        Some(100.0 * busy as f64 / all as f64)
    }
}

/// What the host would offer to a machine that a provider made.
#[derive(Default)]
pub struct Offer {
    /// Each as its algorithm and body.
    pub public_keys: Vec<String>,
    /// It has a password or a certificate too, which any key pair may go with.
    pub has_more: bool,
    /// See [`exposed_key`].
    pub exposure: Option<Diagnostic>,
}

/// A warning, if a private key's file has a mode that lets other users read it.
pub fn exposed_key(file: &str, mode: u32) -> Option<Diagnostic> {
    let message = format!("other users of this computer can read the private key {file}");
    let found = Diagnostic::warning("exposed-key", message).help(format!("run `chmod 600 {file}`"));
    (mode & 0o044 != 0).then_some(found)
}

/// One resource's private folder on one machine.
///
/// A call makes one attempt to connect. Whatever a boot or a broken link explains fails as
/// `transient`, in words that say what was seen, and the engine does the waiting.
#[async_trait]
pub trait Workplace: Send + Sync {
    /// The machine's address, for messages and the audit.
    fn place(&self) -> String;

    /// Succeeds once commands can run here.
    async fn connect(&self) -> Result<(), Failure>;

    /// Succeeds once cloud-init has finished, and at once where it does not run.
    ///
    /// It may wait a few seconds for that, and then fails as `transient`. If cloud-init failed,
    /// so does this, for good, with cloud-init's own error.
    async fn booted(&self) -> Result<(), Failure>;

    /// Leaves nothing on the machine. It tries `sudo` only if asked, since a refusal is logged.
    async fn survey(&self, sudo: bool, programs: &[String]) -> Result<Survey, Failure>;

    /// Leaves nothing on the machine. Success shows that the machine answers now.
    async fn vitals(&self) -> Result<Vitals, Failure>;

    /// Starts in the folder if that exists, and otherwise in the login user's home.
    async fn attach(&self, shell: Shell, inputs: Inputs) -> Result<Outputs, Failure>;

    async fn run(&self, command: Command) -> Result<Exit, Failure>;

    /// Starts a detached job at most once for each key, whoever asks and whatever crashes.
    async fn spawn(&self, key: &str, command: Command) -> Result<Job, Failure>;

    /// Passes on the job's lines as they come, after the first `skip`, and returns as it ends.
    async fn follow(
        &self,
        key: &str,
        skip: usize,
        line: &(dyn for<'a> Fn(&'a str) + Send + Sync),
    ) -> Result<(), Failure>;

    /// Ends the jobs that are still running here, with their children.
    async fn kill_jobs(&self) -> Result<(), Failure>;

    /// A check that does not pass yet fails as `transient`, saying what it saw. The failure's
    /// `detail` has the end of a command's output, or the start of an HTTP body.
    async fn probe(&self, probe: &Probe) -> Result<(), Failure>;

    /// Deletes the folder.
    async fn remove(&self) -> Result<(), Failure>;
}

/// The pool of connections: one for each machine.
#[async_trait]
pub trait Machines: Send + Sync {
    /// Does no I/O. The host key is pinned to `machine` on first use, whatever its address.
    fn workplace(
        &self,
        machine: &ObjectId,
        login: &Login,
        target: &Arc<Target>,
        resource: &ObjectId,
    ) -> Arc<dyn Workplace>;

    /// The key's public half, as a line of `authorized_keys`.
    fn public_key(&self, key: &DeploymentKey) -> String;

    /// It connects to nothing. It fails as a login would, if a key that is named is unusable.
    async fn offer(&self, access: &Access, target: &Target) -> Result<Offer, Failure>;

    /// Drops the connection to a machine that has restarted or moved.
    async fn disconnect(&self, machine: &ObjectId);

    /// Lets go of a deleted machine: its connection, its host key and its local folder.
    async fn forget(&self, machine: &ObjectId) -> Result<(), Failure>;
}
