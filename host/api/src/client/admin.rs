//! [`PluginAdmin`] and [`TokenAdmin`] over HTTP.

use async_trait::async_trait;
use mortise_service::{Consent, Package, PluginAdmin, PluginInfo, PluginList, Result};
use reqwest::Method;

use super::Client;
use crate::access::scope::Token;
use crate::access::tokens::{IssuedToken, TokenAdmin, TokenRequest};
use crate::name::Name;
use crate::routes::PackageDetails;

impl Client {
    async fn send_package(&self, path: &str, package: Package) -> Result<PluginInfo> {
        let Package { component, signature, source } = package;
        let details = PackageDetails { signature, source };
        self.ask(self.post(&[path]).query(&details).body(component)).await
    }
}

#[async_trait]
impl PluginAdmin for Client {
    async fn list(&self) -> Result<PluginList> {
        self.ask(self.get(&["plugins"])).await
    }

    async fn inspect(&self, package: Package) -> Result<PluginInfo> {
        self.send_package("plugin-inspections", package).await
    }

    async fn install(&self, package: Package) -> Result<PluginInfo> {
        self.send_package("plugins", package).await
    }

    async fn grant(&self, name: &str, consent: Consent) -> Result<PluginInfo> {
        self.ask(self.post(&["plugins", name, "grant"]).json(&consent)).await
    }

    async fn revoke(&self, name: &str) -> Result<PluginInfo> {
        self.ask(self.post(&["plugins", name, "revoke"])).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.send(self.request(Method::DELETE, &["plugins", name])).await.map(drop)
    }
}

#[async_trait]
impl TokenAdmin for Client {
    async fn create_token(&self, request: TokenRequest) -> Result<IssuedToken> {
        self.ask(self.post(&["tokens"]).json(&request)).await
    }

    async fn tokens(&self) -> Result<Vec<Token>> {
        self.gather("tokens", "", usize::MAX).await
    }

    async fn revoke_token(&self, name: &Name) -> Result<Token> {
        self.ask(self.post(&["tokens", name.as_str(), "revoke"])).await
    }
}
