//! `mortise inventory`, and the `--inventory` of other commands.

mod deployment;
mod files;

use std::path::PathBuf;

use mortise_formats::inventory::{listing, mask_secrets};
use mortise_model::diagnostic::nearest;
use mortise_model::inventory::Inventory;
use mortise_model::{DeploymentName, Diagnostic};
use mortise_service::{Error, ErrorKind};

pub use self::files::read_for_login;
use crate::context::Context;
use crate::problem::{Exit, Kind, Problem, Result};

#[derive(clap::Args)]
pub struct Show {
    /// The deployment
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    name: Option<DeploymentName>,
    /// Show what Mortise reads from this inventory, in place of a deployment
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Show every group and host; this is the default, and what Ansible asks for
    #[arg(long, conflicts_with = "host")]
    list: bool,
    /// Show only this host's variables
    #[arg(long)]
    host: Option<String>,
    /// Give each machine's private address, even if it has a public one
    #[arg(long, conflicts_with = "from")]
    private: bool,
    /// With --from, show passwords too
    #[arg(long, conflicts_with = "name")]
    reveal: bool,
}

impl Show {
    pub async fn run(self, context: &Context) -> Result {
        let inventory = match &self.name {
            Some(name) => deployment::inventory(
                &context.service()?.status(name).await?.resources,
                self.private,
            ),
            None => self.read(context)?,
        };
        match &self.host {
            None => context.screen.document(&listing(&inventory)),
            Some(name) => {
                let host = inventory.hosts.get(name).ok_or_else(|| no_host(name, &inventory))?;
                context.screen.document(&host.vars);
            }
        }
        Ok(Exit::Success)
    }

    fn read(&self, context: &Context) -> Result<Inventory> {
        let (mut inventory, found) = files::read(context, &self.from)?;
        if found.iter().any(Diagnostic::is_error) {
            let message = "the inventory has errors".to_owned();
            return Err(Problem { message, ..Error::invalid(found).into() });
        }
        context.screen.tell(&context.screen.diagnostics(&found));
        if !self.reveal {
            inventory.hosts.values_mut().for_each(|host| mask_secrets(&mut host.vars));
        }
        Ok(inventory)
    }
}

fn no_host(name: &str, inventory: &Inventory) -> Problem {
    let help = match nearest(name, inventory.hosts.keys().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "leave out `--host` to see them all".to_owned(),
    };
    Problem::new(Kind::Service(ErrorKind::NotFound), format!("there is no host `{name}`"))
        .help(help)
}
