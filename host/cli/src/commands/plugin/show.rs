//! `plugin info` and `docs`.

use mortise_registry::Source;
use serde_json::json;

use super::installed;
use super::offer::{Network, Offer};
use crate::context::Context;
use crate::plugin_admin::refusal;
use crate::problem::{Exit, Result};
use crate::render::text::Line;
use crate::render::{plugin, reference};
use crate::wiring;

#[derive(clap::Args)]
pub struct Show {
    /// An installed plugin, or anything that `plugin install` takes
    #[arg(value_name = "NAME|SOURCE")]
    plugin: String,
    #[command(flatten)]
    network: Network,
}

impl Show {
    pub async fn info(self, context: &Context) -> Result {
        let info = match self.source()? {
            Some(source) => Offer::fetch(context, &self.network, &source).await?.plugin,
            None => installed::named(context, &self.plugin).await?,
        };
        context.screen.answer(&info, plugin::info);
        Ok(Exit::Success)
    }

    pub async fn docs(self, context: &Context) -> Result {
        let manifest = match self.source()? {
            // Here, so that authors need neither a signature nor an administrator's token.
            Some(source) => {
                let fetched =
                    self.network.transport(context)?.fetch(&source).await.map_err(refusal)?;
                let manifest =
                    wiring::directory(context)?.inspect(fetched.component.clone()).await?;
                fetched.check(&manifest)?;
                manifest
            }
            None => installed::named(context, &self.plugin).await?.manifest,
        };
        let markdown = reference::markdown(&manifest);
        let answer =
            json!({ "name": manifest.name, "version": manifest.version, "markdown": markdown });
        context.screen.answer(&answer, |_| markdown.lines().map(Line::from).collect());
        Ok(Exit::Success)
    }

    fn source(&self) -> Result<Option<Source>> {
        Ok(self.plugin.contains(['.', '/']).then(|| self.plugin.parse()).transpose()?)
    }
}
