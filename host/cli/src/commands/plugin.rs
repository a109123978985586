use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::listing;

#[derive(clap::Subcommand)]
pub enum Plugin {
    /// Show the plugins, their grants and their types
    List,
}

impl Plugin {
    pub async fn run(self, context: &Context) -> Result {
        let admin = &context.backend()?.plugins;
        match self {
            Self::List => {
                let list = admin.list().await?;
                context.screen.diagnose(&list.diagnostics);
                context.screen.answer(&list, |list| listing::plugins(&list.plugins));
            }
        }
        Ok(Exit::Success)
    }
}
