//! What Mortise can be asked to do, and the shapes of its answers.
//!
//! The engine implements [`Service`], and so does the HTTP client. The CLI and the API are two
//! faces of it, which is why a command prints the same with and without `--server`. The JSON form
//! of every type here is public: fields may be added, and none may change. No answer holds a
//! secret, except `outputs` when asked to reveal them.

mod check;
mod deployment;
mod error;
mod event;
mod explanation;
mod health;
mod pages;
mod plan;
mod plugins;
mod recap;
mod request;
mod target;
mod time;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::{Address, DeploymentName, Json, ids::PlanId};

pub use crate::check::*;
pub use crate::deployment::*;
pub use crate::error::*;
pub use crate::event::*;
pub use crate::explanation::*;
pub use crate::health::*;
pub use crate::pages::DiagnosticPage;
pub use crate::plan::*;
pub use crate::plugins::*;
pub use crate::recap::*;
pub use crate::request::*;
pub use crate::target::*;
pub use crate::time::Time;

#[async_trait]
pub trait Service: Send + Sync {
    /// Mistakes in the blueprint are in the report, and are no `Err`. It uses the network only if
    /// `online`, and then only to look.
    async fn check(
        &self,
        caller: &Caller,
        submission: Submission,
        online: bool,
    ) -> Result<CheckReport>;

    /// What reaching the goal would take. It changes nothing. With `save`, the plan gets an `id`
    /// by which it can be applied.
    async fn plan(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        goal: Goal,
        save: bool,
    ) -> Result<Plan>;

    async fn saved_plan(&self, id: &PlanId) -> Result<Plan>;

    /// Takes the lease and plans. Once it returns, the run is recorded and goes on by itself.
    async fn start(&self, caller: &Caller, name: &DeploymentName, order: Order) -> Result<Started>;

    /// Asks the run to stop, whichever process has it, and returns without waiting.
    async fn cancel(&self, caller: &Caller, name: &DeploymentName) -> Result<Run>;

    /// Up to `limit` deployments whose names sort after `after`, destroyed ones included.
    async fn list(&self, after: &str, limit: usize) -> Result<Vec<Summary>>;

    async fn status(&self, name: &DeploymentName) -> Result<Status>;

    /// What servers have sampled lately. Empty if none has watched it.
    async fn metrics(&self, name: &DeploymentName) -> Result<Vec<Series>>;

    /// Opens a shell on a machine, or in the folder of a resource that is on one.
    async fn attach(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        resource: &Address,
        shell: Shell,
        inputs: Inputs,
    ) -> Result<Outputs>;

    async fn outputs(&self, name: &DeploymentName, reveal: bool) -> Result<IndexMap<String, Json>>;

    async fn history(&self, name: &DeploymentName) -> Result<History>;

    /// A run that stopped because the store could not be written has no `run_ended` event. This
    /// still gives its status, and in the process that ran it the cause too.
    async fn run(&self, name: &DeploymentName, number: u32) -> Result<Run>;

    /// Up to `limit` events after number `after`. If there are none yet it waits for one, for at
    /// most `wait`, and less if a run in this process ends.
    async fn events(
        &self,
        name: &DeploymentName,
        after: u64,
        limit: usize,
        wait: Duration,
    ) -> Result<Vec<Event>>;

    /// With `consoles`, it asks clouds what the machines in question have printed.
    async fn explain(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        consoles: bool,
    ) -> Result<Explanation>;

    /// Compares the record with what exists, and changes neither.
    async fn drift(&self, caller: &Caller, name: &DeploymentName) -> Result<Drift>;

    async fn targets(&self) -> Result<Vec<TargetInfo>>;

    /// It uses no network.
    async fn target(&self, caller: &Caller, name: &str) -> Result<TargetDetails>;

    /// Logs in, and asks the provider what could be made. A failed login is in the answer.
    async fn test_target(&self, caller: &Caller, name: &str) -> Result<TargetTest>;

    /// The latest `limit` uses of a capability by a plugin, newest first.
    async fn plugin_calls(&self, plugin: &str, limit: usize) -> Result<Vec<PluginCall>>;
}

/// What a server needs of the engine that it hosts, besides [`Service`].
#[async_trait]
pub trait Host: Service {
    /// Resumes every run whose process died or drained, and gives the deployments' names.
    async fn recover(&self) -> Result<Vec<DeploymentName>>;

    /// Watches this server's share of the deployments, and applies their policies, until it
    /// drains. It looks once a `round`, or more often where a policy asks.
    async fn watch(&self, round: Duration);

    /// What was last seen of those that are watched, by name.
    async fn health_of(&self, deployments: &[Summary]) -> Result<BTreeMap<String, Health>>;

    /// None if there is no such `scale` policy, or it has no `webhook`.
    async fn webhook_secret(&self, name: &DeploymentName, policy: &str) -> Result<Option<String>>;

    /// Puts a signed message's request to the policy that `resize` names.
    async fn trigger(
        &self,
        name: &DeploymentName,
        resize: &Resize,
        message: &str,
    ) -> Result<Triggered>;

    /// Deletes the events and the plugins' audit from before then.
    async fn prune(&self, before: Time) -> Result<Pruned>;

    /// Refuses new runs, lets the calls under way return, and leaves each run for `recover`.
    async fn drain(&self);

    /// How many runs this process has under way.
    fn active_runs(&self) -> usize;
}
