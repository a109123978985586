//! Installing, removing and granting, for the CLI and the API.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use mortise_model::manifest::{Capabilities, Manifest};
use mortise_model::{Diagnostic, Digest, Failure, FailureKind};

use super::{Directory, Origin};
use crate::code::{cached_verdict, invalid};
use crate::grant::{Grant, SecretHeader, beyond};
use crate::host::off_thread;
use crate::plugin::Sandboxed;
use crate::{atomic, componentize};

#[derive(Clone, Debug)]
pub struct Installed {
    pub manifest: Arc<Manifest>,
    pub digest: Digest,
    pub origin: Origin,
    pub grant: Arc<Grant>,
}

impl Installed {
    fn new((plugin, origin): (Sandboxed, Origin)) -> Self {
        let grant = plugin.current_grant();
        Self { digest: plugin.code.digest.clone(), manifest: plugin.manifest, origin, grant }
    }

    /// What it asks for and does not have.
    pub fn ungranted(&self) -> Capabilities {
        beyond(&self.manifest.capabilities, &self.grant.capabilities)
    }
}

impl Directory {
    /// Every plugin in order of name, and a warning for each file that is not a usable one.
    pub async fn list(&self) -> (Vec<Installed>, Vec<Diagnostic>) {
        let (plugins, warnings) = self.everything().await;
        (plugins.into_iter().map(Installed::new).collect(), warnings)
    }

    pub async fn info(&self, name: &str) -> Result<Installed, Failure> {
        self.find(name).await.map(Installed::new)
    }

    /// What a component says of itself. It runs with no capability, and is not installed.
    pub async fn inspect(&self, component: Bytes) -> Result<Manifest, Failure> {
        Ok(Manifest::clone(&self.plugin_of(packed(component).await?).await?.manifest))
    }

    /// What a new plugin or version asks for that the installed one of its name was not granted.
    pub async fn asks_beyond_grant(&self, manifest: &Manifest) -> Capabilities {
        let old = self.info(&manifest.name).await.map(|old| old.grant).unwrap_or_default();
        beyond(&manifest.capabilities, &old.capabilities)
    }

    /// Puts a component in the directory, in place of any file that is the same plugin. A core
    /// module is made into a component first. It grants nothing.
    pub async fn install(&self, component: Bytes) -> Result<Installed, Failure> {
        let component = packed(component).await?;
        let plugin = self.plugin_of(component.clone()).await?;
        let name = &plugin.manifest.name;
        let old = self.scan().await.by_name.remove(name).unwrap_or_default();
        let mut old = old.into_iter().map(|file| file.path);
        let path = old.next().unwrap_or_else(|| {
            let plain = self.folder.join(format!("{name}.wasm"));
            // A file's name means nothing, so this one may hold some other plugin.
            let digits = &plugin.code.digest.hex()[..12];
            if plain.exists() { self.folder.join(format!("{name}-{digits}.wasm")) } else { plain }
        });
        let target = path.clone();
        off_thread(move || {
            atomic::replace_durably(&target, &component).map_err(cannot("write", &target))?;
            old.try_for_each(|path| delete(&path))
        })
        .await?;
        Ok(Installed::new((plugin, Origin::File(path))))
    }

    /// Deletes the plugin's files. Its grant stays, for the deployments that still pin it.
    pub async fn remove(&self, name: &str) -> Result<(), Failure> {
        match self.scan().await.by_name.remove(name) {
            Some(files) => files.iter().try_for_each(|file| delete(&file.path)),
            None => {
                self.find(name).await?;
                Err(invalid(format!("plugin `{name}` is built in, so it cannot be removed"))
                    .hint(format!("`mortise plugin revoke {name}` takes its capabilities away")))
            }
        }
    }

    /// Sets the whole grant of the installed plugin with this name, or of the component with this
    /// digest. It may hold more or less than the manifest asks for.
    pub async fn grant(
        &self,
        plugin: &str,
        capabilities: Capabilities,
        secret_headers: Vec<SecretHeader>,
    ) -> Result<(), Failure> {
        let (digest, plugin) = self.identify(plugin).await?;
        let grant = Grant { plugin, capabilities, secret_headers };
        grant.check().map_err(|fault| invalid(format!("cannot grant this: {fault}")))?;
        let host = self.host.clone();
        off_thread(move || host.grants.edit(|all| _ = all.insert(digest, grant))).await
    }

    /// Takes everything from one digest, or from every version of a name. Calls that start
    /// afterwards have nothing, in runs that are under way too.
    pub async fn revoke(&self, plugin: &str) -> Result<(), Failure> {
        let current = match self.identify(plugin).await {
            Ok(current) => Some(current),
            Err(_) if !self.host.grants.digests_of(plugin).is_empty() => None,
            Err(failure) => return Err(failure),
        };
        // The entries stay, because a built-in plugin with none gets what it asks for.
        let nothing = |plugin: &str| Grant { plugin: plugin.to_owned(), ..Grant::default() };
        let (host, name) = (self.host.clone(), plugin.to_owned());
        off_thread(move || {
            host.grants.edit(|all| {
                all.values_mut()
                    .filter(|old| old.plugin == name)
                    .for_each(|old| *old = nothing(&name));
                all.extend(current.map(|(digest, name)| (digest, nothing(&name))));
            })
        })
        .await
    }

    /// The highest version of this name that has had a grant, as far as the cache remembers it.
    pub fn once_granted(&self, name: &str) -> Option<(Digest, Manifest)> {
        let known = self.host.grants.digests_of(name).into_iter().filter_map(|digest| {
            cached_verdict(&self.host, &digest)?.ok().map(|manifest| (digest, manifest))
        });
        known.max_by_key(|(_, manifest)| semver::Version::parse(&manifest.version).ok())
    }

    async fn identify(&self, plugin: &str) -> Result<(Digest, String), Failure> {
        let Some(digits) = plugin.strip_prefix("sha256:") else {
            return self.info(plugin).await.map(|found| (found.digest, plugin.to_owned()));
        };
        if digits.len() != 64 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(invalid(format!("`{plugin}` is not a digest"))
                .hint("write `sha256:` and all 64 hex digits"));
        }
        let digest = Digest::new(plugin.to_ascii_lowercase());
        let granted = self.host.grants.of(&digest).map(|grant| grant.plugin.clone());
        let inspected = || Some(cached_verdict(&self.host, &digest)?.ok()?.name);
        if let Some(name) = granted.or_else(inspected) {
            return Ok((digest, name));
        }
        match self.list().await.0.into_iter().find(|installed| installed.digest == digest) {
            Some(installed) => Ok((digest, installed.manifest.name.clone())),
            None => Err(Failure::new(
                FailureKind::NotFound,
                format!("no plugin has the digest {digest}"),
            )
            .hint("`mortise plugin list` shows what is installed")),
        }
    }
}

async fn packed(component: Bytes) -> Result<Bytes, Failure> {
    off_thread(move || componentize(&component)).await.map(Bytes::from).map_err(|failure| Failure {
        message: format!("this is not a usable plugin: {}", failure.message),
        ..failure
    })
}

fn delete(path: &Path) -> Result<(), Failure> {
    fs::remove_file(path).map_err(cannot("delete", path))
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| {
        Failure::new(FailureKind::Fatal, format!("cannot {verb} {}: {error}", path.display()))
    }
}
