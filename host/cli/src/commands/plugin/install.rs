//! `plugin install`, `update` and `remove`.

use std::slice;

use mortise_model::Digest;
use mortise_registry::Source;
use mortise_service::PluginInfo;
use semver::Version;
use serde_json::json;

use super::installed;
use super::offer::{Intake, Offer};
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::plugin;

#[derive(clap::Args)]
pub struct Install {
    /// A file, a URL, or a repository: registry.example/dns, with `@^1.2` or `:1.4.0` if you like
    source: String,
    /// Refuse any component but the one with this digest
    #[arg(long, value_name = "sha256:HEX")]
    digest: Option<String>,
    #[command(flatten)]
    intake: Intake,
}

impl Install {
    pub async fn run(self, context: &Context) -> Result {
        let offer = Offer::fetch(context, &self.intake.network, &self.source.parse()?).await?;
        if let Some(digest) = self.digest {
            offer.expect_digest(&Digest::new(digest), "`--digest` is")?;
        }
        offer.present(context, &installed::all(context).await?);
        self.intake.confirm(context, slice::from_ref(&offer))?;
        let installed = self.intake.accept(context, offer).await?;
        context.screen.answer(&installed, |installed| vec![plugin::installed(installed)]);
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Update {
    /// [default: every plugin whose source is known]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    intake: Intake,
}

impl Update {
    pub async fn run(self, context: &Context) -> Result {
        let all = installed::all(context).await?;
        let mut chosen: Vec<_> =
            self.names.iter().map(|name| installed::among(&all, name)).collect::<Result<_>>()?;
        if chosen.is_empty() {
            chosen.extend(all.iter().filter(|plugin| plugin.source.is_some()));
        }
        let (mut offers, mut unchanged) = (Vec::new(), Vec::new());
        for old in chosen {
            match self.successor(context, old).await? {
                Some(offer) => offers.push(offer),
                None => unchanged.push(old),
            }
        }
        offers.iter().for_each(|offer| offer.present(context, &all));
        context.require_consent()?;
        if self.intake.grants_to(&offers) {
            self.intake.confirm(context, &offers)?;
        }
        let mut updated = Vec::new();
        for offer in offers {
            updated.push(self.intake.accept(context, offer).await?);
        }
        let answer = json!({ "updated": updated, "unchanged": unchanged });
        context.screen.answer(&answer, |_| plugin::updates(&updated, &unchanged));
        Ok(Exit::Success)
    }

    async fn successor(&self, context: &Context, old: &PluginInfo) -> Result<Option<Offer>> {
        let (name, version) = (&old.manifest.name, &old.manifest.version);
        let source: Source = match &old.source {
            Some(source) => source.parse()?,
            None => {
                let why = if old.built_in { "it is built in" } else { "its source is not known" };
                return Err(Problem::invalid(format!("cannot update plugin `{name}`: {why}"))
                    .help("install another version with `mortise plugin install SOURCE`"));
            }
        };
        let offer = Offer::fetch(context, &self.intake.network, &source).await?;
        offer.expect_name(name, &source)?;
        let offered = &offer.plugin.manifest.version;
        // A file is built again and again under one version, but what is published never changes.
        if offered == version && !matches!(source, Source::File(_)) {
            offer.expect_digest(&old.digest, "the one that was installed from there is")?;
        }
        let is_older = Version::parse(offered).ok() < Version::parse(version).ok();
        Ok((!is_older && offer.plugin.digest != old.digest).then_some(offer))
    }
}

#[derive(clap::Args)]
pub struct Remove {
    name: String,
}

impl Remove {
    pub async fn run(self, context: &Context) -> Result {
        let name = &self.name;
        context.confirm(&format!("Remove plugin `{name}`?"))?;
        context.backend()?.plugins.remove(name).await?;
        context.screen.answer(&json!({ "removed": name }), |_| {
            vec![spans![format!("Removed `{name}`. Deployments that use it keep their copy.")]]
        });
        Ok(Exit::Success)
    }
}
