//! The plugin directory, as the service that the CLI and the API look after it through.

mod additions;
mod mirror;
mod receipt;
mod shared;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use mortise_model::manifest::{Capabilities, Manifest};
use mortise_model::{Digest, Failure, FailureKind};
use mortise_registry::TrustedKeys;
use mortise_sandbox::{Directory, Installed, Origin, SecretSource, componentize, plain_words};
use mortise_service::{
    Consent, Error, ErrorKind, Package, PluginAdmin, PluginInfo, PluginList, Result, SecretHeader,
};
use tokio::sync::Mutex;

use self::additions::{Additions, add_headers};
pub use self::mirror::Mirror;
use self::receipt::{Receipt, Receipts};
pub use self::shared::Shared;

pub struct DirectoryAdmin {
    directory: Arc<Directory>,
    receipts: Receipts,
    trusted: TrustedKeys,
    /// Held for each change, so that an install cannot pass on a grant that is being revoked.
    changing: Mutex<()>,
}

impl DirectoryAdmin {
    pub fn new(directory: Arc<Directory>, folder: PathBuf, trusted: TrustedKeys) -> Self {
        Self { directory, receipts: Receipts(folder), trusted, changing: Mutex::default() }
    }

    async fn info(&self, name: &str) -> Result<PluginInfo> {
        self.directory.info(name).await.map(|plugin| self.describe(plugin)).map_err(refusal)
    }

    fn describe(&self, plugin: Installed) -> PluginInfo {
        let Receipt { source, signer, .. } = self.receipt(&plugin);
        PluginInfo {
            awaiting: plain_words(&plugin.ungranted()),
            granted: plugin.grant.capabilities.clone(),
            built_in: plugin.origin == Origin::Builtin,
            source,
            signer,
            ..ungranted(Arc::unwrap_or_clone(plugin.manifest), plugin.digest)
        }
    }

    fn receipt(&self, plugin: &Installed) -> Receipt {
        self.receipts.of(&plugin.manifest.name, &plugin.digest)
    }

    fn additions(&self, plugin: &Installed) -> Additions {
        self.receipt(plugin).waiting.and(Additions::of(plugin))
    }

    /// By digest, so that a file that is swapped meanwhile gets nothing.
    async fn give(
        &self,
        plugin: &Installed,
        more: Vec<mortise_sandbox::SecretHeader>,
    ) -> Result<()> {
        let (capabilities, mut headers) =
            self.additions(plugin).onto(&plugin.manifest.capabilities);
        add_headers(&mut headers, more);
        self.directory
            .grant(plugin.digest.as_str(), capabilities, headers)
            .await
            .map_err(refusal)?;
        self.receipts.stop_waiting(&plugin.manifest.name, &plugin.digest)
    }
}

#[async_trait]
impl PluginAdmin for DirectoryAdmin {
    async fn list(&self) -> Result<PluginList> {
        let (plugins, diagnostics) = self.directory.list().await;
        let plugins = plugins.into_iter().map(|plugin| self.describe(plugin)).collect();
        Ok(PluginList { plugins, diagnostics })
    }

    async fn inspect(&self, package: Package) -> Result<PluginInfo> {
        let Package { component, signature, source } = package;
        // First, so that nothing untrusted is so much as compiled.
        let signer = self.trusted.admit(&component, signature.as_deref()).map_err(refusal)?;
        let manifest = self.directory.inspect(component.clone()).await.map_err(refusal)?;
        // Of what would be installed, which for a core module is not the bytes that came.
        let digest = Digest::of(&componentize(&component).map_err(refusal)?);
        Ok(PluginInfo {
            source,
            signer: signer.map(str::to_owned),
            awaiting: plain_words(&self.directory.asks_beyond_grant(&manifest).await),
            ..ungranted(manifest, digest)
        })
    }

    async fn install(&self, package: Package) -> Result<PluginInfo> {
        let PluginInfo { manifest, digest, source, signer, .. } =
            self.inspect(package.clone()).await?;
        let _changing = self.changing.lock().await;
        let old = self.directory.info(&manifest.name).await.ok();
        let asks_no_more =
            self.directory.asks_beyond_grant(&manifest).await == Capabilities::default();
        let waiting = match &old {
            Some(same) if same.digest == digest => self.receipt(same).waiting,
            Some(old) => self.additions(old),
            None => Additions::default(),
        };
        let new = self.directory.install(package.component).await.map_err(refusal)?;
        self.receipts.keep(&manifest.name, &Receipt { digest, source, signer, waiting })?;
        if asks_no_more && old.is_some_and(|old| old.digest != new.digest) {
            self.give(&new, Vec::new()).await?;
        }
        self.info(&manifest.name).await
    }

    async fn grant(&self, name: &str, consent: Consent) -> Result<PluginInfo> {
        let _changing = self.changing.lock().await;
        let plugin = self.directory.info(name).await.map_err(refusal)?;
        if plugin.digest != consent.digest {
            let message = format!("plugin `{name}` is not the one that was consented to");
            return Err(Error::new(ErrorKind::Stale, message)
                .help("read what it asks for now, and grant it again"));
        }
        let headers = consent.headers.into_iter().map(secret_header).collect::<Result<_>>()?;
        self.give(&plugin, headers).await?;
        self.info(name).await
    }

    async fn revoke(&self, name: &str) -> Result<PluginInfo> {
        let _changing = self.changing.lock().await;
        self.directory.revoke(name).await.map_err(refusal)?;
        if let Ok(plugin) = self.info(name).await {
            self.receipts.stop_waiting(name, &plugin.digest)?;
            return Ok(plugin);
        }
        // It was removed, and lives on only in the deployments that pin it.
        let (digest, manifest) = self.directory.once_granted(name).ok_or_else(|| {
            let message = format!("the grants are revoked, but no plugin `{name}` is installed");
            Error::new(ErrorKind::NotFound, message)
        })?;
        Ok(ungranted(manifest, digest))
    }

    async fn remove(&self, name: &str) -> Result<()> {
        let _changing = self.changing.lock().await;
        self.directory.remove(name).await.map_err(refusal)?;
        self.receipts.discard(name)
    }
}

fn ungranted(manifest: Manifest, digest: Digest) -> PluginInfo {
    let asks = plain_words(&manifest.capabilities);
    PluginInfo {
        manifest,
        digest,
        built_in: false,
        source: None,
        signer: None,
        granted: Capabilities::default(),
        awaiting: asks.clone(),
        asks,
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

pub fn refusal(failure: Failure) -> Error {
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
