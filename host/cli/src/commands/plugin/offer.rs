//! A plugin on its way in: fetched here, judged by whoever installs it, and then consented to.

use std::path::{self, Path};

use mortise_model::Digest;
use mortise_registry::{Source, Transport};
use mortise_service::{Consent, Package, PluginInfo};

use crate::context::Context;
use crate::plugin_admin::refusal;
use crate::problem::{Problem, Result};
use crate::render::plugin;

#[derive(clap::Args)]
pub struct Network {
    /// Use HTTP without TLS for a host that is not this machine
    #[arg(long)]
    plain_http: bool,
}

impl Network {
    pub fn transport(&self, context: &Context) -> Result<Transport> {
        let max_bytes = context.config()?.limits.bundle_bytes;
        Ok(Transport { plain_http: self.plain_http, max_bytes })
    }
}

#[derive(clap::Args)]
pub struct Intake {
    /// Grant nothing new: a plugin that asks for more is left with no capability
    #[arg(long)]
    no_grant: bool,
    #[command(flatten)]
    pub network: Network,
}

pub struct Offer {
    pub plugin: PluginInfo,
    package: Package,
}

impl Offer {
    pub async fn fetch(context: &Context, network: &Network, source: &Source) -> Result<Self> {
        let fetched = network.transport(context)?.fetch(source).await.map_err(refusal)?;
        let package = Package {
            component: fetched.component.clone(),
            signature: fetched.signature.clone(),
            source: None,
        };
        let plugin = context.backend()?.plugins.inspect(package.clone()).await?;
        fetched.check(&plugin.manifest)?;
        Ok(Self { plugin, package }.following(source))
    }

    /// Says where `plugin update` will look.
    #[must_use]
    pub fn following(mut self, source: &Source) -> Self {
        self.package.source = match source {
            Source::File(file) => {
                path::absolute(file).ok().as_deref().and_then(Path::to_str).map(Into::into)
            }
            // Its query is not kept, and without that it is another URL.
            Source::Url(url) if url.query().is_some() => None,
            _ => Some(source.to_string()),
        };
        self.plugin.source.clone_from(&self.package.source);
        self
    }

    pub fn expect_name(&self, name: &str, source: &Source) -> Result<()> {
        match &self.plugin.manifest.name {
            own if own == name => Ok(()),
            own => Err(Problem::invalid(format!("{source} is plugin `{own}`, not `{name}`"))
                .help(format!("name a source of `{name}`"))),
        }
    }

    /// `wanted_by` completes "the digest that ...".
    pub fn expect_digest(&self, digest: &Digest, wanted_by: &str) -> Result<()> {
        let PluginInfo { manifest, digest: own, .. } = &self.plugin;
        if own == digest {
            return Ok(());
        }
        Err(Problem::invalid(format!(
            "plugin `{}` {} is {own}, and {wanted_by} {digest}",
            manifest.name, manifest.version
        ))
        .help("its source now holds other bytes; find out why before you accept them"))
    }

    /// On stderr, with the question that follows it.
    pub fn present(&self, context: &Context, installed: &[PluginInfo]) {
        let old = installed.iter().find(|old| old.manifest.name == self.plugin.manifest.name);
        context.screen.tell(&plugin::offer(&self.plugin, old));
    }
}

impl Intake {
    pub fn grants_to(&self, offers: &[Offer]) -> bool {
        !self.no_grant && offers.iter().any(|offer| !offer.plugin.awaiting.is_empty())
    }

    pub fn confirm(&self, context: &Context, offers: &[Offer]) -> Result<()> {
        context.confirm(match (offers.len(), self.grants_to(offers)) {
            (1, false) => "Install it?",
            (1, true) => "Install it, and allow this?",
            (_, false) => "Install them?",
            (_, true) => "Install them, and allow this?",
        })
    }

    pub async fn accept(&self, context: &Context, offer: Offer) -> Result<PluginInfo> {
        let admin = &context.backend()?.plugins;
        let installed = admin.install(offer.package).await?;
        // If nothing was said to be new, nothing new was consented to.
        if self.no_grant || offer.plugin.awaiting.is_empty() || installed.awaiting.is_empty() {
            return Ok(installed);
        }
        let consent = Consent { digest: offer.plugin.digest, headers: Vec::new() };
        Ok(admin.grant(&installed.manifest.name, consent).await?)
    }
}
