use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mortise_model::DeploymentName;
use mortise_service::Goal;

use super::source::{Deploy, Source};
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render;

#[derive(clap::Args)]
pub struct Plan {
    /// The blueprint, or its folder; with --down, a deployment's name will do
    #[arg(required_unless_present_all = ["down", "name"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    deploy: Deploy,
    /// Save the plan, for `mortise up --plan FILE`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Show what `down` would delete
    #[arg(long, conflicts_with_all = Deploy::NEED_BLUEPRINT)]
    down: bool,
}

impl Plan {
    pub async fn run(self, context: &Context) -> Result {
        let file = self.file.unwrap_or_default();
        let (name, goal) = if self.down {
            (self.deploy.name.map_or_else(|| named_by(context, &file), Ok)?, Goal::Down)
        } else {
            self.deploy.goal(context, &file, IndexMap::new())?
        };
        let plan =
            context.service()?.plan(&context.caller, &name, goal, self.out.is_some()).await?;
        if let Some(out) = &self.out {
            let json = serde_json::to_string_pretty(&plan).expect("a plan is plain data");
            std::fs::write(out, json + "\n").map_err(Problem::cannot("write", out))?;
        }
        context.screen.diagnose(&plan.diagnostics);
        context.screen.answer(&plan, render::plan::plan);
        if let Some(out) = &self.out {
            let command = format!("mortise up --plan {}", out.display());
            context.screen.say(&[spans!["Saved. Apply it with `", command, "`."]]);
        }
        Ok(Exit::Success)
    }
}

/// A word that could be a name is one, unless it is a file.
fn named_by(context: &Context, word: &Path) -> Result<DeploymentName> {
    match word.to_string_lossy().parse() {
        Ok(name) if !word.is_file() => Ok(name),
        _ => Source::open(context, word)?.default_name(),
    }
}
