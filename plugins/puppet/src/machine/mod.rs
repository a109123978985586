//! The programs that run on a machine, as root.

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{Failure, Result, packages};

/// For a file that may hold a secret.
pub const PRIVATE: u32 = 0o600;

pub fn apply(action: &str) -> Command {
    runs_puppet(include_str!("apply.sh"), action)
}

pub fn agent(action: &str) -> Command {
    runs_puppet(include_str!("agent.sh"), action)
}

pub fn node(action: &str) -> Command {
    program(&[include_str!("node.sh")], action)
}

fn runs_puppet(text: &str, action: &str) -> Command {
    let summary = include_bytes!("summarise.rb").to_vec();
    program(&[packages::SHELL, text], action).upload("summarise.rb", summary, 0o644)
}

fn program(parts: &[&str], action: &str) -> Command {
    Command::shell([include_str!("prelude.sh"), &parts.concat()].concat()).args([action]).sudo(true)
}

/// Passes a program that exited with 0. A failure is in the program's own words, if it left any.
pub fn succeeded(title: &str, exit: Exit) -> Result<Exit> {
    if exit.status == 0 {
        return Ok(exit);
    }
    if let Some(package) = exit.output("uninstalled") {
        return Err(packages::failure(&format!("installing {package}"), &exit));
    }
    let Some(message) = exit.output("message") else { return Err(exit.failure(title)) };
    let mut failure = exit.explain(Failure::fatal(message));
    failure.hint = exit.output("hint");
    failure.property = exit.output("property").filter(|property| !property.is_empty());
    Err(failure)
}
