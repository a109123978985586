//! The plugin directory, as the service that the CLI and the API look after it through.

use std::sync::Arc;

use async_trait::async_trait;
use mortise_model::manifest::Capabilities;
use mortise_model::{Digest, Failure, FailureKind};
use mortise_sandbox::{Directory, Installed, Origin, SecretSource, componentize, plain_words};
use mortise_service::{
    Consent, Error, ErrorKind, Package, PluginAdmin, PluginInfo, PluginList, Result, SecretHeader,
};

pub struct DirectoryAdmin(pub Arc<Directory>);

impl DirectoryAdmin {
    async fn info(&self, name: &str) -> Result<PluginInfo> {
        self.0.info(name).await.map(describe).map_err(refusal)
    }
}

#[async_trait]
impl PluginAdmin for DirectoryAdmin {
    async fn list(&self) -> Result<PluginList> {
        let (plugins, diagnostics) = self.0.list().await;
        Ok(PluginList { plugins: plugins.into_iter().map(describe).collect(), diagnostics })
    }

    async fn inspect(&self, package: Package) -> Result<PluginInfo> {
        refuse_signature(&package)?;
        let manifest = self.0.inspect(package.component.clone()).await.map_err(refusal)?;
        Ok(PluginInfo {
            // Of what would be installed, which for a core module is not the bytes that came.
            digest: Digest::of(&componentize(&package.component).map_err(refusal)?),
            built_in: false,
            source: package.source,
            signer: None,
            granted: Capabilities::default(),
            asks: plain_words(&manifest.capabilities),
            awaiting: plain_words(&self.0.asks_beyond_grant(&manifest).await),
            manifest,
        })
    }

    async fn install(&self, package: Package) -> Result<PluginInfo> {
        let offered = self.inspect(package.clone()).await?;
        let old = self.0.info(&offered.manifest.name).await.ok();
        let new = self.0.install(package.component).await.map_err(refusal)?;
        if let Some(old) = old.filter(|old| old.digest != new.digest && offered.awaiting.is_empty())
        {
            let asked = new.manifest.capabilities.clone();
            // A header for a host that it no longer asks for would make the grant invalid.
            let mut headers = old.grant.secret_headers.clone();
            headers.retain(|header| {
                let host = Capabilities { hosts: vec![header.host.clone()], ..Default::default() };
                mortise_sandbox::beyond(&host, &asked).hosts.is_empty()
            });
            self.0.grant(new.digest.as_str(), asked, headers).await.map_err(refusal)?;
        }
        self.info(&new.manifest.name).await
    }

    async fn grant(&self, name: &str, consent: Consent) -> Result<PluginInfo> {
        let plugin = self.info(name).await?;
        if plugin.digest != consent.digest {
            let message = format!("plugin `{name}` is not the one that was consented to");
            return Err(Error::new(ErrorKind::Stale, message)
                .help("read what it asks for now, and grant it again"));
        }
        let headers = consent.headers.into_iter().map(secret_header).collect::<Result<_>>()?;
        // By digest, so that a file that is swapped meanwhile gets nothing.
        let granted = self.0.grant(plugin.digest.as_str(), plugin.manifest.capabilities, headers);
        granted.await.map_err(refusal)?;
        self.info(name).await
    }

    async fn revoke(&self, name: &str) -> Result<PluginInfo> {
        self.0.revoke(name).await.map_err(refusal)?;
        self.info(name).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.0.remove(name).await.map_err(refusal)
    }
}

fn describe(plugin: Installed) -> PluginInfo {
    PluginInfo {
        asks: plain_words(&plugin.manifest.capabilities),
        awaiting: plain_words(&plugin.ungranted()),
        granted: plugin.grant.capabilities.clone(),
        built_in: plugin.origin == Origin::Builtin,
        source: None,
        signer: None,
        digest: plugin.digest,
        manifest: Arc::unwrap_or_clone(plugin.manifest),
    }
}

/// Taking a signature without checking it would let it pass for a good one.
fn refuse_signature(package: &Package) -> Result<()> {
    match package.signature {
        None => Ok(()),
        Some(_) => Err(Error::new(ErrorKind::Invalid, "this release cannot check signatures")
            .help("check it yourself, and install the plugin without it")),
    }
}

fn secret_header(header: SecretHeader) -> Result<mortise_sandbox::SecretHeader> {
    let SecretHeader { host, name, env, file } = header;
    let source = match (env, file) {
        (Some(variable), None) => SecretSource::Env(variable),
        (None, Some(file)) => SecretSource::File(file.into()),
        _ => {
            let message = format!("the header `{name}` needs one source for its value");
            return Err(Error::new(ErrorKind::Invalid, message).help("give `env` or `file`"));
        }
    };
    Ok(mortise_sandbox::SecretHeader { host, header: name, prefix: String::new(), source })
}

fn refusal(failure: Failure) -> Error {
    let kind = match failure.kind {
        FailureKind::Invalid => ErrorKind::Invalid,
        FailureKind::NotFound => ErrorKind::NotFound,
        FailureKind::Denied => ErrorKind::Forbidden,
        FailureKind::Conflict => ErrorKind::Conflict,
        FailureKind::Throttled | FailureKind::Transient | FailureKind::Fatal => {
            ErrorKind::Unavailable
        }
    };
    Error { help: failure.hint, ..Error::new(kind, failure.message) }
}
