//! The commands that ask one question about deployments.

use mortise_model::DeploymentName;
use mortise_service::{DeploymentStatus, Summary};

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::{deployment, listing, plan};

#[derive(clap::Args)]
pub struct Status {
    /// The deployment
    name: DeploymentName,
}

impl Status {
    pub async fn run(self, context: &Context) -> Result {
        let (status, screen) = (context.service()?.status(&self.name).await?, &context.screen);
        screen.blueprint_is_in(status.origin.as_ref());
        let history = match status.health.is_some() && !screen.json {
            true => context.service()?.metrics(&self.name).await?,
            false => Vec::new(),
        };
        screen.answer(&status, |status| {
            deployment::status(status, &history, screen.diagnostics(&status.last_run.diagnostics))
        });
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Outputs {
    /// The deployment
    name: DeploymentName,
    /// Show secrets too
    #[arg(long)]
    reveal: bool,
}

impl Outputs {
    pub async fn run(self, context: &Context) -> Result {
        let outputs = context.service()?.outputs(&self.name, self.reveal).await?;
        context.screen.answer(&outputs, deployment::outputs);
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Drift {
    /// The deployment
    name: DeploymentName,
    /// Exit with status 1 if anything has drifted
    #[arg(long)]
    exit_code: bool,
}

impl Drift {
    pub async fn run(self, context: &Context) -> Result {
        let drift = context.service()?.drift(&context.caller, &self.name).await?;
        if !context.screen.json {
            context.screen.diagnose(&drift.diagnostics);
        }
        context.screen.answer(&drift, plan::drift);
        Ok(Exit::success_if(!self.exit_code || drift.resources.is_empty()))
    }
}

#[derive(clap::Args)]
pub struct History {
    /// The deployment
    name: DeploymentName,
}

impl History {
    pub async fn run(self, context: &Context) -> Result {
        let history = context.service()?.history(&self.name).await?;
        context.screen.answer(&history, deployment::history);
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Show destroyed deployments too
    #[arg(long, short)]
    all: bool,
}

impl List {
    pub async fn run(self, context: &Context) -> Result {
        const PAGE: usize = 200;
        let mut found = Vec::<Summary>::new();
        loop {
            let after = found.last().map_or("", |last| last.name.as_str());
            let page = context.service()?.list(after, PAGE).await?;
            if page.is_empty() {
                break;
            }
            found.extend(page);
        }
        found.retain(|summary| self.all || summary.status != DeploymentStatus::Destroyed);
        context.screen.answer(&found, |found| listing::deployments(found));
        Ok(Exit::Success)
    }
}
