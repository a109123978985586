//! The commands that run a deployment from its stored blueprint.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_formats::Folder;
use mortise_model::DeploymentName;
use mortise_model::files::Files;
use mortise_service::Goal;

use crate::context::Context;
use crate::problem::{Problem, Result};
use crate::run;

#[derive(clap::Args)]
pub struct Down {
    /// The deployment
    name: DeploymentName,
}

impl Down {
    pub async fn run(self, context: &Context) -> Result {
        prepare(context, &self.name).await?;
        run::reach(context, &self.name, Goal::Down, false).await
    }
}

#[derive(clap::Args)]
pub struct Resume {
    /// The deployment
    name: DeploymentName,
    /// Take mended scripts from this folder [default: the one that the blueprint came from]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

impl Resume {
    pub async fn run(self, context: &Context) -> Result {
        let origin = prepare(context, &self.name).await?;
        let folder = self.from.or(origin.filter(|origin| origin.is_dir()));
        let mended = folder.map(|folder| open(context, &folder)).transpose()?;
        run::reach(context, &self.name, Goal::Resume { mended }, false).await
    }
}

fn open(context: &Context, folder: &Path) -> Result<Arc<dyn Files>> {
    let root = (folder.read_dir().and_then(|_| folder.canonicalize()))
        .map_err(Problem::cannot("read", folder))?;
    context.screen.blueprint_is_in(Some(&root));
    Ok(Arc::new(Folder::open(&root, &context.config()?.limits)?))
}

#[derive(clap::Args)]
pub struct Heal {
    /// The deployment
    name: DeploymentName,
}

impl Heal {
    pub async fn run(self, context: &Context) -> Result {
        prepare(context, &self.name).await?;
        run::reach(context, &self.name, Goal::Heal, false).await
    }
}

#[derive(clap::Args)]
pub struct Rollback {
    /// The deployment
    name: DeploymentName,
    /// A revision from `mortise history` [default: the last earlier one that was applied]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
}

impl Rollback {
    pub async fn run(self, context: &Context) -> Result {
        prepare(context, &self.name).await?;
        run::reach(context, &self.name, Goal::Rollback { revision: self.to }, false).await
    }
}

/// Gives the folder that the blueprint came from, and has diagnostics point into it.
async fn prepare(context: &Context, name: &DeploymentName) -> Result<Option<PathBuf>> {
    context.require_consent()?;
    let origin = context.service()?.status(name).await?.origin.map(PathBuf::from);
    context.screen.blueprint_is_in(origin.as_ref());
    Ok(origin)
}
