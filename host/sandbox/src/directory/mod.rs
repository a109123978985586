//! The plugins that are installed: those built in, and the files that add to or override them.

mod manage;
mod scan;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join_all;
use mortise_model::plugin::{Plugin, Plugins};
use mortise_model::target::Signer;
use mortise_model::{Diagnostic, Digest, Failure, FailureKind, Limits, locked};

pub use self::manage::Installed;
use crate::code::{Code, Source, invalid};
use crate::grant::Grant;
use crate::host::{Host, off_thread};
use crate::plugin::Sandboxed;
use crate::stamp::Stamp;

/// None of the paths need exist yet.
pub struct Settings {
    pub plugin_dir: PathBuf,
    pub grants_file: PathBuf,
    pub cache_dir: PathBuf,
    pub limits: Limits,
    pub builtins: Vec<Builtin>,
    pub signer: Arc<dyn Signer>,
}

/// A component that ships inside the binary.
#[derive(Clone)]
pub struct Builtin {
    pub name: &'static str,
    pub component: &'static [u8],
    /// Computed at build time, so that no start has to.
    pub digest: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Builtin,
    File(PathBuf),
}

pub struct Directory {
    host: Arc<Host>,
    folder: PathBuf,
    builtins: BTreeMap<&'static str, Arc<Code>>,
    /// The files as they were last seen.
    files: Mutex<HashMap<PathBuf, (Stamp, Arc<Code>)>>,
    /// Everything that is in use, so that the same bytes are never compiled twice.
    alive: Mutex<HashMap<Digest, Weak<Code>>>,
}

impl Directory {
    /// Reads and compiles nothing.
    pub fn open(settings: Settings) -> Result<Arc<Self>, Failure> {
        check_limits(&settings.limits)?;
        let mut directory = Self {
            host: Arc::new(Host::new(&settings)),
            folder: settings.plugin_dir,
            builtins: BTreeMap::new(),
            files: Mutex::default(),
            alive: Mutex::default(),
        };
        for Builtin { name, component, digest } in settings.builtins {
            let source = Source::Memory(Bytes::from_static(component));
            let code = directory.code(Digest::new(digest), source);
            directory.builtins.insert(name, code);
        }
        Ok(Arc::new(directory))
    }

    fn code(&self, digest: Digest, source: Source) -> Arc<Code> {
        let mut alive = locked(&self.alive);
        alive.get(&digest).and_then(Weak::upgrade).unwrap_or_else(|| {
            let code = Code::new(self.host.clone(), digest.clone(), source);
            alive.retain(|_, code| code.strong_count() > 0);
            alive.insert(digest, Arc::downgrade(&code));
            code
        })
    }

    async fn plugin(&self, code: Arc<Code>) -> Result<Sandboxed, Failure> {
        let shipped = self.builtins.values().any(|builtin| builtin.digest == code.digest);
        let plugin = Sandboxed { manifest: code.manifest().await?, code, shipped };
        if shipped && self.host.grants.of(&plugin.code.digest).is_none() {
            // After an upgrade these bytes are no longer built in, but deployments still pin them.
            let (code, grant) = (plugin.code.clone(), Grant::as_asked(&plugin.manifest));
            let record = move || {
                code.host.grants.edit(|all| _ = all.entry(code.digest.clone()).or_insert(grant))
            };
            if let Err(failure) = off_thread(record).await {
                tracing::warn!("{failure}");
            }
        }
        Ok(plugin)
    }

    async fn plugin_of(&self, component: Bytes) -> Result<Sandboxed, Failure> {
        let (digest, component) = off_thread(|| (Digest::of(&component), component)).await;
        self.plugin(self.code(digest, Source::Memory(component))).await.map_err(|failure| {
            let message = format!("the component is not a usable plugin: {}", failure.message);
            Failure { message, ..failure }
        })
    }

    async fn builtin(&self, name: &str, code: &Arc<Code>) -> Result<Sandboxed, Failure> {
        let plugin = self.plugin(code.clone()).await;
        let checked = plugin.and_then(|plugin| match &plugin.manifest.name {
            own if own == name => Ok(plugin),
            own => Err(invalid(format!("it calls itself `{own}`"))),
        });
        checked.map_err(|failure| {
            let message =
                format!("the built-in plugin `{name}` is not usable: {}", failure.message);
            Failure { message, ..failure }
        })
    }

    async fn find(&self, name: &str) -> Result<(Sandboxed, Origin), Failure> {
        let mut found = self.scan().await;
        if let Some(file) = found.by_name.remove(name).and_then(|files| files.into_iter().next()) {
            return Ok((file.plugin, Origin::File(file.path)));
        }
        if let Some(code) = self.builtins.get(name) {
            return Ok((self.builtin(name, code).await?, Origin::Builtin));
        }
        let known = found.by_name.keys().map(String::as_str).chain(self.builtins.keys().copied());
        let hint = match mortise_model::diagnostic::nearest(name, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`mortise plugin list` shows what is installed".to_owned(),
        };
        Err(Failure::new(FailureKind::NotFound, format!("there is no plugin `{name}`")).hint(hint))
    }

    /// In order of name.
    async fn everything(&self) -> (Vec<(Sandboxed, Origin)>, Vec<Diagnostic>) {
        let scan::Found { by_name, mut warnings } = self.scan().await;
        let builtins = self.builtins.iter().filter(|(name, _)| !by_name.contains_key(**name));
        let builtins: Vec<_> = builtins.map(|(name, code)| self.builtin(name, code)).collect();
        let mut plugins = Vec::new();
        for builtin in join_all(builtins).await {
            match builtin {
                Ok(plugin) => plugins.push((plugin, Origin::Builtin)),
                Err(failure) => warnings.push(warning("unusable-plugin", None, failure)),
            }
        }
        let files = by_name.into_values().filter_map(|files| files.into_iter().next());
        plugins.extend(files.map(|file| (file.plugin, Origin::File(file.path))));
        plugins.sort_by(|(a, _), (b, _)| a.manifest.name.cmp(&b.manifest.name));
        warnings
            .extend(self.host.grants.fault().map(|fault| warning("unusable-grants", None, fault)));
        (plugins, warnings)
    }
}

#[async_trait]
impl Plugins for Directory {
    async fn named(&self, name: &str) -> Option<Arc<dyn Plugin>> {
        match self.find(name).await {
            Ok((plugin, _)) => Some(Arc::new(plugin)),
            Err(failure) if failure.kind == FailureKind::NotFound => None,
            Err(failure) => {
                tracing::error!("{failure}");
                None
            }
        }
    }

    async fn all(&self) -> (Vec<Arc<dyn Plugin>>, Vec<Diagnostic>) {
        let (plugins, warnings) = self.everything().await;
        (plugins.into_iter().map(|(plugin, _)| Arc::new(plugin) as _).collect(), warnings)
    }

    async fn load(&self, component: Bytes) -> Result<Arc<dyn Plugin>, Failure> {
        Ok(Arc::new(self.plugin_of(component).await?))
    }
}

fn check_limits(limits: &Limits) -> Result<(), Failure> {
    let settings = [
        ("plugin_memory_bytes", limits.plugin_memory_bytes),
        ("plugin_cpu_ms", limits.plugin_cpu_ms),
        ("plugin_wall_ms", limits.plugin_wall_ms),
        ("plugin_output_bytes", limits.plugin_output_bytes),
    ];
    match settings.into_iter().find(|(_, value)| *value == 0) {
        Some((name, _)) => Err(invalid(format!("`{name}` is 0, so no plugin could run"))
            .hint("raise it under `[limits]` in config.toml, or remove it to have the default")),
        None => Ok(()),
    }
}

fn warning(code: &str, file: Option<&Path>, failure: Failure) -> Diagnostic {
    Diagnostic {
        help: failure.hint,
        detail: failure.detail,
        file: file.map(|path| path.display().to_string()),
        ..Diagnostic::warning(code, failure.message)
    }
}
