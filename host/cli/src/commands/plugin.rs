mod build;
mod grant;
mod install;
mod installed;
mod lock;
mod needs;
mod new;
mod offer;
mod publish;
mod show;

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::listing;

#[derive(clap::Subcommand)]
pub enum Plugin {
    /// Show the plugins, their grants and their types
    List,
    /// Show what a plugin is, who signed it and what it asks for
    Info(show::Show),
    /// Print a plugin's reference page, in Markdown
    Docs(show::Show),
    /// Install a plugin from a registry, a URL or a file
    Install(install::Install),
    /// Install newer versions from where the plugins came from
    Update(install::Update),
    /// Remove a plugin; live deployments keep their copy
    Remove(install::Remove),
    /// Pin a blueprint's plugins in mortise.lock, and install what it names
    Lock(lock::LockPlugins),
    /// Give a plugin the capabilities that it asks for
    Grant(grant::Grant),
    /// Take every capability from a plugin
    Revoke(grant::Revoke),
    /// Show what a plugin did with its capabilities
    Audit(grant::Audit),
    /// Start a plugin of your own, in a new folder
    New(new::New),
    /// Build a plugin's project as NAME.wasm
    Build(build::Build),
    /// Put a plugin in an OCI registry
    Publish(publish::Publish),
    /// Check that a plugin keeps the contract, on real objects
    Test(super::plugin_test::Test),
}

impl Plugin {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Test(test) => test.run(context).await,
            Self::Info(command) => command.info(context).await,
            Self::Docs(command) => command.docs(context).await,
            Self::Install(command) => command.run(context).await,
            Self::Update(command) => command.run(context).await,
            Self::Remove(command) => command.run(context).await,
            Self::Lock(command) => command.run(context).await,
            Self::Grant(command) => command.run(context).await,
            Self::Revoke(command) => command.run(context).await,
            Self::Audit(command) => command.run(context).await,
            Self::New(command) => command.run(context),
            Self::Build(command) => command.run(context),
            Self::Publish(command) => command.run(context).await,
            Self::List => {
                let list = context.backend()?.plugins.list().await?;
                context.screen.diagnose(&list.diagnostics);
                context.screen.answer(&list, |list| listing::plugins(&list.plugins));
                Ok(Exit::Success)
            }
        }
    }
}
