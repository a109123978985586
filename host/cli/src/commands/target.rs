use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::listing;

#[derive(clap::Subcommand)]
pub enum Target {
    /// Show the targets
    List,
}

impl Target {
    pub async fn run(self, context: &Context) -> Result {
        let Self::List = self;
        let targets = context.service()?.targets().await?;
        context.screen.answer(&targets, |targets| listing::targets(targets));
        Ok(Exit::Success)
    }
}
