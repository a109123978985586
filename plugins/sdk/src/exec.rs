//! Commands on the machine that the resource's `on` names.
//!
//! Each runs in the resource's private folder there, which lasts until the resource is deleted.

use crate::{Result, host};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// The program and its arguments, which no shell reads. Keep secrets out of them.
    pub arguments: Vec<String>,
    /// Never shows in a command line.
    pub environment: Vec<(String, String)>,
    /// Put in place before the command starts.
    pub uploads: Vec<Upload>,
    pub sudo: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Upload {
    /// Relative to the resource's folder.
    pub path: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub status: i32,
    /// Of a job, the last lines of both streams.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What the command wrote to the file that `MORTISE_OUTPUTS` names.
    pub outputs: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Running,
    Exited(Exit),
    /// It started and left no exit status: the machine restarted, or it was killed.
    Lost,
}

impl Command {
    pub fn new(arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Runs a short command to its end.
    pub fn run(self) -> Result<Exit> {
        host::run(self)
    }

    /// Starts a detached job, unless one was ever started under this key, and says how it stands.
    /// Wait for it with [`Wake::Job`](crate::Wake::Job).
    pub fn spawn(self, key: &str) -> Result<Job> {
        host::spawn(key, self)
    }
}
