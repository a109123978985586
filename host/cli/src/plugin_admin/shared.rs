//! The plugin directory and its administration, as one among the servers of a store.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use mortise_model::plugin::{Plugin, Plugins};
use mortise_model::{Diagnostic, Failure};
use mortise_service::{Consent, Package, PluginAdmin, PluginInfo, PluginList, Result};

use super::Mirror;

/// It looks at the store before each answer, so what one server has installed the next can use.
pub struct Shared<T: ?Sized>(pub Arc<Mirror>, pub Arc<T>);

impl Shared<dyn Plugins> {
    /// Whatever asked has more to do with the store, and will report its failure.
    async fn fresh(&self) -> &dyn Plugins {
        if let Err(error) = self.0.sync_if_open().await {
            tracing::warn!(%error, "going by the plugins that this server last fetched");
        }
        &*self.1
    }
}

#[async_trait]
impl Plugins for Shared<dyn Plugins> {
    async fn named(&self, name: &str) -> Option<Arc<dyn Plugin>> {
        self.fresh().await.named(name).await
    }

    async fn all(&self) -> (Vec<Arc<dyn Plugin>>, Vec<Diagnostic>) {
        self.fresh().await.all().await
    }

    async fn load(&self, component: Bytes) -> Result<Arc<dyn Plugin>, Failure> {
        self.fresh().await.load(component).await
    }
}

#[async_trait]
impl PluginAdmin for Shared<dyn PluginAdmin> {
    async fn list(&self) -> Result<PluginList> {
        self.0.sync().await?;
        self.1.list().await
    }

    async fn inspect(&self, package: Package) -> Result<PluginInfo> {
        self.0.sync().await?;
        self.1.inspect(package).await
    }

    async fn install(&self, package: Package) -> Result<PluginInfo> {
        self.0.change(self.1.install(package)).await
    }

    async fn grant(&self, name: &str, consent: Consent) -> Result<PluginInfo> {
        self.0.change(self.1.grant(name, consent)).await
    }

    async fn revoke(&self, name: &str) -> Result<PluginInfo> {
        self.0.change(self.1.revoke(name)).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.0.change(self.1.remove(name)).await
    }
}
