//! The commands that run a deployment from its stored blueprint.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_formats::Folder;
use mortise_model::files::Files;
use mortise_model::{Address, DeploymentName};
use mortise_service::{ActOptions, Goal, HealOptions, Remedy, Resize};

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::table::table;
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
    /// Stop and start this resource, group or module, whatever its check says
    #[arg(long, value_name = "RESOURCE")]
    restart: Vec<String>,
    /// The same, with `configure` in between
    #[arg(long, value_name = "RESOURCE")]
    reconfigure: Vec<String>,
    /// Make another in its place. What is on a machine is installed anew
    #[arg(long, value_name = "RESOURCE")]
    replace: Vec<String>,
    /// Only repair drift, and make no `ready` check to find what needs a restart
    #[arg(long)]
    skip_checks: bool,
}

impl Heal {
    pub async fn run(self, context: &Context) -> Result {
        prepare(context, &self.name).await?;
        let named = [
            (self.restart, Remedy::Restart),
            (self.reconfigure, Remedy::Reconfigure),
            (self.replace, Remedy::Replace),
        ];
        let each = |(names, remedy): (Vec<String>, _)| {
            names.into_iter().map(move |it| (Address::new(it), remedy))
        };
        let options = HealOptions {
            remedies: named.into_iter().flat_map(each).collect(),
            skip_checks: self.skip_checks,
        };
        run::reach(context, &self.name, Goal::Heal(options), false).await
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("size").required(true))]
pub struct Scale {
    /// The deployment
    name: DeploymentName,
    /// Its `scale` policy, if it has several
    policy: Option<String>,
    /// The new size
    #[arg(long, value_name = "N", group = "size")]
    to: Option<u32>,
    /// How many to add, or with a minus to take away
    #[arg(long, value_name = "N", group = "size", allow_negative_numbers = true)]
    by: Option<i32>,
    /// If it fails, go back to the size that it had
    #[arg(long)]
    rollback: bool,
}

impl Scale {
    pub async fn run(self, context: &Context) -> Result {
        let Self { name, policy, to, by, rollback } = self;
        prepare(context, &name).await?;
        run::reach(context, &name, Goal::Scale(Resize { policy, to, by }), rollback).await
    }
}

#[derive(clap::Args)]
pub struct Run {
    /// The deployment
    name: DeploymentName,
    /// With no action, the actions of this resource are listed, or those of all
    resource: Option<String>,
    action: Option<String>,
    /// An argument for the action. A script gets it as a variable
    #[arg(long = "argument", short, value_name = "NAME=VALUE", value_parser = argument, requires = "action")]
    arguments: Vec<(String, String)>,
}

fn argument(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Run {
    pub async fn run(self, context: &Context) -> Result {
        let Some((resource, action)) = self.resource.clone().zip(self.action) else {
            return list_actions(context, &self.name, self.resource.as_deref()).await;
        };
        prepare(context, &self.name).await?;
        let (resource, arguments) = (Address::new(resource), self.arguments.into_iter().collect());
        run::reach(
            context,
            &self.name,
            Goal::Act(ActOptions { resource, action, arguments }),
            false,
        )
        .await
    }
}

async fn list_actions(context: &Context, name: &DeploymentName, only: Option<&str>) -> Result {
    let mut resources = context.service()?.status(name).await?.resources;
    resources.retain(|it| only.map_or(!it.actions.is_empty(), |only| it.name.is_within(only)));
    if let (Some(only), []) = (only, &resources[..]) {
        return Err(Problem::invalid(format!("`{name}` has no resource `{only}`"))
            .help(format!("`mortise run {name}` lists those that have actions")));
    }
    let actions: IndexMap<_, _> = resources.into_iter().map(|it| (it.name, it.actions)).collect();
    context.screen.answer(&actions, |actions| {
        let rows =
            actions.iter().map(|(name, own)| [spans![name.as_str()], spans![own.join(", ")]]);
        table(["RESOURCE", "ACTIONS"], rows)
    });
    Ok(Exit::Success)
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
