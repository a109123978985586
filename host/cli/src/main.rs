//! The `mortise` binary: wiring and terminal output.
//!
//! `commands` turn arguments into calls of the service, and `render` turns its answers into text.
//! Only `wiring` knows whether the service is an engine in this process or a server.

#[macro_use]
mod render;
mod commands;
mod config;
mod context;
mod home;
mod plugin_admin;
mod problem;
mod project;
mod run;
mod screen;
mod wiring;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::commands::Command;
use crate::context::{Context, Globals};
use crate::problem::{Exit, Problem};
use crate::screen::Screen;

/// Deploys blueprints, through plugins that run in a sandbox.
#[derive(Parser)]
#[command(name = "mortise", version, after_help = "Start with `mortise up blueprint.yaml`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Screen::new(true).report(&error.into()).into();
        }
        Err(error) => error.exit(),
    };
    // A server sets up a log of its own.
    if let Ok(filter) = EnvFilter::try_from_env("MORTISE_LOG")
        && !matches!(cli.command, Command::Serve(_))
    {
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    }
    let screen = Screen::new(cli.globals.json);
    execute(cli, &screen).unwrap_or_else(|problem| screen.report(&problem)).into()
}

/// The command runs on this thread and the engine on others, so a slow reader of our output holds
/// up no run.
fn execute(cli: Cli, screen: &Screen) -> Result<Exit, Problem> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Problem::unavailable(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(async {
        let context = Context::new(cli.globals, screen.clone());
        let outcome = cli.command.run(&context).await;
        context.close().await;
        outcome
    });
    runtime.shutdown_timeout(Duration::from_millis(200));
    outcome
}
