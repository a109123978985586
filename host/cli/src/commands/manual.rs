//! What a package installs beside the binary. Both are made from the commands themselves.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::Cli;
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "mortise", &mut script);
        let script = String::from_utf8_lossy(&script);
        match context.screen.json {
            true => context.screen.document(&json!({ "script": script })),
            false => context.screen.write(&script),
        }
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Man {
    /// Where to write `mortise.1`, and a page for each command
    folder: PathBuf,
}

impl Man {
    pub fn run(self, context: &Context) -> Result {
        let folder = &self.folder;
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
        written.map_err(Problem::cannot("write in", folder))?;
        context.screen.answer(&json!({ "folder": folder.display().to_string() }), |_| Vec::new());
        Ok(Exit::Success)
    }
}
