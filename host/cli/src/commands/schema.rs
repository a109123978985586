use crate::context::Context;
use crate::problem::{Exit, Result};

#[derive(clap::Args)]
pub struct Schema {}

impl Schema {
    pub async fn run(self, context: &Context) -> Result {
        let installed = context.backend()?.plugins.list().await?.plugins;
        context.screen.document(&mortise_formats::schema(installed.iter().map(|it| &it.manifest)));
        Ok(Exit::Success)
    }
}
