//! The commands. Each is its arguments, and a `run` that is written against the service alone.

mod backup;
mod cancel;
mod change;
mod check;
mod convert;
mod doctor;
mod events;
mod explain;
mod init;
mod inspect;
mod inventory;
mod manual;
mod plan;
mod plugin;
mod plugin_test;
mod schema;
mod serve;
mod source;
mod ssh;
mod store;
mod target;
mod target_add;
mod token;
mod up;

use std::time::Duration;

use crate::context::Context;
use crate::problem::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a small blueprint to start from
    Init(init::Init),
    /// Find the mistakes in a blueprint
    Check(check::Check),
    /// Show what `up` would change
    Plan(plan::Plan),
    /// Create a deployment, or change it to match its blueprint
    Up(up::Up),
    /// Adopt objects that already exist, as part of an `up`
    Import(up::Import),
    /// Delete everything in a deployment
    Down(change::Down),
    /// Show a deployment and its resources
    Status(inspect::Status),
    /// Show a deployment's outputs
    Outputs(inspect::Outputs),
    /// Show a deployment's machines as an inventory for Ansible
    Inventory(inventory::Show),
    /// Show what happened in a deployment's runs
    Events(events::Events),
    /// Show why a deployment's last run failed, or what a diagnostic's code means
    Explain(explain::Explain),
    /// Go on with a run that failed, was cancelled or was interrupted
    Resume(change::Resume),
    /// Stop a run, and wait until it has stopped
    Cancel(cancel::Cancel),
    /// Compare the record with what exists
    Drift(inspect::Drift),
    /// Repair drift, and restart what fails its `ready` check
    Heal(change::Heal),
    /// Set an input that a policy scales
    Scale(change::Scale),
    /// Run one of a resource's actions, such as a reboot or a backup
    Run(change::Run),
    /// Open a shell on one of a deployment's machines
    Ssh(ssh::Ssh),
    /// Return to an earlier revision
    Rollback(change::Rollback),
    /// Show a deployment's runs and revisions
    History(inspect::History),
    /// Show the deployments
    List(inspect::List),
    /// Write a CloudFormation, Heat or Cloudify file as a native blueprint
    Convert(convert::Convert),
    /// Print a JSON Schema of blueprints with the installed types, for editors
    Schema(schema::Schema),
    /// Copy the store to a file, even while it is in use
    Backup(backup::Backup),
    /// Replace the store with a backup
    Restore(backup::Restore),
    /// Move, prune or re-encrypt the store
    #[command(subcommand)]
    Store(store::Store),
    /// Look after plugins
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    /// Look after the places where deployments can go
    #[command(subcommand)]
    Target(target::Target),
    /// Serve the HTTP API and the console
    Serve(serve::Serve),
    /// Look after the tokens that a server accepts
    #[command(subcommand)]
    Token(token::Token),
    /// Check this installation
    Doctor(doctor::Doctor),
    /// Print a script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Init(command) => command.run(context),
            Self::Check(command) => command.run(context).await,
            Self::Plan(command) => command.run(context).await,
            Self::Up(command) => command.run(context).await,
            Self::Import(command) => command.run(context).await,
            Self::Down(command) => command.run(context).await,
            Self::Status(command) => command.run(context).await,
            Self::Outputs(command) => command.run(context).await,
            Self::Inventory(command) => command.run(context).await,
            Self::Events(command) => command.run(context).await,
            Self::Explain(command) => command.run(context).await,
            Self::Resume(command) => command.run(context).await,
            Self::Cancel(command) => command.run(context).await,
            Self::Drift(command) => command.run(context).await,
            Self::Heal(command) => command.run(context).await,
            Self::Scale(command) => command.run(context).await,
            Self::Run(command) => command.run(context).await,
            Self::Ssh(command) => command.run(context).await,
            Self::Rollback(command) => command.run(context).await,
            Self::History(command) => command.run(context).await,
            Self::List(command) => command.run(context).await,
            Self::Convert(command) => command.run(context),
            Self::Schema(command) => command.run(context).await,
            Self::Backup(command) => command.run(context).await,
            Self::Restore(command) => command.run(context),
            Self::Store(command) => command.run(context).await,
            Self::Plugin(command) => command.run(context).await,
            Self::Target(command) => command.run(context).await,
            Self::Serve(command) => command.run(context).await,
            Self::Token(command) => command.run(context).await,
            Self::Doctor(command) => command.run(context).await,
            Self::Completions(command) => command.run(context),
            Self::Man(command) => command.run(context),
        }
    }
}

/// As a blueprint writes it.
fn length_of_time(text: &str) -> std::result::Result<Duration, &'static str> {
    mortise_model::duration::parse(text).ok_or("write a whole number with a unit, up to `366d`")
}
