use super::target_add::Add;
use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::{listing, target};

#[derive(clap::Subcommand)]
pub enum Target {
    /// Show the targets
    List,
    /// Add a target to config.toml
    Add(Add),
    /// Show a target's settings, and where its credentials come from
    Show { name: String },
    /// Log in to a target and ask what could be made there, changing nothing
    Test { name: String },
}

impl Target {
    pub async fn run(self, context: &Context) -> Result {
        let Context { screen, caller, .. } = context;
        match self {
            Self::List => {
                screen.answer(&context.service()?.targets().await?, |it| listing::targets(it));
                Ok(Exit::Success)
            }
            Self::Add(command) => command.run(context).await,
            Self::Show { name } => {
                let details = context.service()?.target(caller, &name).await?;
                screen.answer(&details, target::details);
                screen.diagnose(&details.diagnostics);
                Ok(Exit::Success)
            }
            Self::Test { name } => {
                let test = context.service()?.test_target(caller, &name).await?;
                screen.diagnose(&test.diagnostics);
                screen.answer(&test, |test| target::test(test, |found| screen.diagnostics(found)));
                Ok(Exit::success_if(test.ok))
            }
        }
    }
}
