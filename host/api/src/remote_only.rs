//! Keeps a blueprint's commands off the server itself.
//!
//! Withholding the local targets is not enough, since a blueprint can name a plugin's type on any
//! target. This refuses where every command must pass, whatever made the machine.

use std::sync::Arc;

use async_trait::async_trait;
use mortise_model::machine::{Command, Exit, Job, Login, Machines, Probe, Transport, Workplace};
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind, ObjectId};

use crate::withheld::HOW;

/// Machines, less those that are folders on this one.
pub struct RemoteOnly(pub Arc<dyn Machines>);

#[async_trait]
impl Machines for RemoteOnly {
    fn workplace(
        &self,
        machine: &ObjectId,
        login: &Login,
        target: &Arc<Target>,
        resource: &ObjectId,
    ) -> Arc<dyn Workplace> {
        let workplace = self.0.workplace(machine, login, target, resource);
        match login.transport {
            Transport::Ssh => workplace,
            Transport::Local => Arc::new(Closed(workplace)),
        }
    }

    async fn disconnect(&self, machine: &ObjectId) {
        self.0.disconnect(machine).await;
    }

    async fn forget(&self, machine: &ObjectId) -> Result<(), Failure> {
        self.0.forget(machine).await
    }
}

/// Lets a folder be cleared away, and nothing that a blueprint wrote be run in it.
struct Closed(Arc<dyn Workplace>);

fn refuse<T>() -> Result<T, Failure> {
    Err(Failure::new(FailureKind::Denied, "this server runs no commands on itself").hint(HOW))
}

#[async_trait]
impl Workplace for Closed {
    fn place(&self) -> String {
        self.0.place()
    }

    async fn connect(&self) -> Result<(), Failure> {
        self.0.connect().await
    }

    async fn run(&self, _: Command) -> Result<Exit, Failure> {
        refuse()
    }

    async fn spawn(&self, _: &str, _: Command) -> Result<Job, Failure> {
        refuse()
    }

    async fn follow(
        &self,
        _: &str,
        _: usize,
        _: &(dyn for<'a> Fn(&'a str) + Send + Sync),
    ) -> Result<(), Failure> {
        refuse()
    }

    async fn kill_jobs(&self) -> Result<(), Failure> {
        self.0.kill_jobs().await
    }

    async fn probe(&self, _: &Probe) -> Result<(), Failure> {
        refuse()
    }

    async fn remove(&self) -> Result<(), Failure> {
        self.0.remove().await
    }
}
