//! One component's bytes, compiled and described at most once and only when needed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use mortise_model::manifest::Manifest;
use mortise_model::{Digest, Failure, FailureKind};
use tokio::sync::{Mutex, OnceCell};
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use crate::bindings::CONTRACT_VERSION;
use crate::call::{Call, invoke};
use crate::host::{Host, off_thread};
use crate::runtime::{Runtime, is_shortage, slots_needed};
use crate::scope::{Scope, printable};
use crate::{answer, componentize, manifest};

const LIFECYCLE: [&str; 10] = [
    "describe",
    "validate",
    "diff",
    "create",
    "configure",
    "start",
    "stop",
    "update",
    "delete",
    "read",
];
/// Each interface with its function.
const OPTIONAL: [(&str, &str); 6] = [
    ("actions", "act"),
    ("metrics", "metrics"),
    ("preflight", "preflight"),
    ("review", "review"),
    ("console", "console"),
    ("migration", "migrate"),
];

pub(crate) enum Source {
    Memory(Bytes),
    /// The cache holds a copy, which outlives a change to the file.
    File(PathBuf),
}

/// Its failures complete "the component is not usable: ...". One that is `transient` is the
/// host's own, and says nothing of the component.
pub(crate) struct Code {
    pub host: Arc<Host>,
    pub digest: Digest,
    source: Source,
    compiling: Arc<Mutex<()>>,
    compiled: OnceLock<Compiled>,
    manifest: OnceCell<Result<Arc<Manifest>, Failure>>,
}

pub(crate) struct Compiled {
    pub pre: InstancePre<Call>,
    pub slots: u32,
    exports: HashMap<&'static str, ComponentExportIndex>,
}

impl Code {
    pub fn new(host: Arc<Host>, digest: Digest, source: Source) -> Arc<Self> {
        let (compiling, compiled, manifest) = Default::default();
        Arc::new(Self { host, digest, source, compiling, compiled, manifest })
    }

    /// The cache entry that holds a copy of a file.
    pub fn copy_key(digest: &Digest) -> String {
        format!("{}.component", digest.hex())
    }

    /// Exactly the bytes that the digest names, since the grant goes by it.
    pub fn bytes(&self) -> Result<Bytes, Failure> {
        let path = match &self.source {
            Source::Memory(bytes) => return Ok(bytes.clone()),
            Source::File(path) => path,
        };
        let genuine = |bytes: &Vec<u8>| Digest::of(bytes) == self.digest;
        let copy = self.host.cache.get(&Self::copy_key(&self.digest)).filter(genuine);
        copy.or_else(|| std::fs::read(path).ok().filter(genuine)).map(Bytes::from).ok_or_else(
            || {
                let message = format!("{} changed, and the cache has no copy", path.display());
                Failure::new(FailureKind::Transient, message).hint("run the command again")
            },
        )
    }

    pub async fn compiled(self: &Arc<Self>) -> Result<&Compiled, Failure> {
        loop {
            if let Some(compiled) = self.compiled.get() {
                return Ok(compiled);
            }
            // The thread holds the turn, so a caller that gives up starts no second compile.
            let turn = self.compiling.clone().lock_owned().await;
            if self.compiled.get().is_none() {
                let code = self.clone();
                off_thread(move || {
                    let _turn = turn;
                    code.compile().map(|compiled| _ = code.compiled.set(compiled))
                })
                .await?;
            }
        }
    }

    fn compile(&self) -> Result<Compiled, Failure> {
        let runtime = self.host.runtime()?;
        let key = format!("{}-{:016x}.compiled", self.digest.hex(), runtime.compatibility);
        if let Some(component) = self.restore(runtime, &key) {
            return Compiled::link(runtime, &component);
        }
        let bytes = self.bytes()?;
        componentize::expect_component(&bytes)?;
        let component = Component::from_binary(&runtime.engine, &bytes).map_err(|error| {
            if is_shortage(&error) {
                return Failure::new(FailureKind::Transient, format!("{error:#}"));
            }
            invalid(format!("it is damaged, cut short or not valid ({error:#})"))
                .hint("if it is still being copied, wait; otherwise copy or build it again")
        })?;
        let compiled = Compiled::link(runtime, &component)?;
        if let Ok(native) = component.serialize() {
            self.host.cache.put(&key, &native);
        }
        Ok(compiled)
    }

    #[expect(unsafe_code, reason = "wasmtime cannot verify compiled code")]
    fn restore(&self, runtime: &Runtime, key: &str) -> Option<Component> {
        let (engine, cache) = (&runtime.engine, &self.host.cache);
        // SAFETY: the cache returns only what `serialize` gave it under this key: the entry is in
        // a folder that only this user can write, and its checksum holds.
        unsafe {
            let mapped = Component::deserialize_file(engine, cache.file(key)?).ok();
            // Code cannot be mapped from a folder that is mounted `noexec`.
            mapped.or_else(|| Component::deserialize(engine, cache.get(key)?).ok())
        }
    }

    pub async fn manifest(self: &Arc<Self>) -> Result<Arc<Manifest>, Failure> {
        let verdict = self.manifest.get_or_try_init(|| async {
            // A file's refusal stands, so that one which loops in `describe` does not slow every
            // start. Bytes that somebody hands over are given another chance.
            let stands =
                |verdict: &Result<_, _>| verdict.is_ok() || matches!(self.source, Source::File(_));
            if let Some(verdict) = cached_verdict(&self.host, &self.digest).filter(stands) {
                return Ok(verdict.map(Arc::new));
            }
            let verdict = match self.describe().await {
                Err(failure) if failure.kind.may_pass() => return Err(failure),
                verdict => verdict,
            };
            if let Ok(entry) = serde_json::to_vec(&verdict) {
                self.host.cache.put(&verdict_key(&self.host, &self.digest), &entry);
            }
            Ok(verdict.map(Arc::new))
        });
        verdict.await?.clone()
    }

    async fn describe(self: &Arc<Self>) -> Result<Manifest, Failure> {
        let compiled = self.compiled().await?;
        let scope = Scope::new(self.host.clone(), "describe", None);
        let text: String = invoke(&scope, compiled, compiled.export("describe")?, ()).await?;
        answer::within_limit(&scope, [&text])?;
        off_thread(move || manifest::parse(&text)).await
    }
}

/// What was found when these bytes were last described.
pub(crate) fn cached_verdict(host: &Host, digest: &Digest) -> Option<Result<Manifest, Failure>> {
    serde_json::from_slice(&host.cache.get(&verdict_key(host, digest))?).ok()
}

/// Another release, or other limits, may judge the same bytes differently.
fn verdict_key(host: &Host, digest: &Digest) -> String {
    let limits = &host.limits;
    let sizes = (limits.plugin_memory_bytes, limits.plugin_output_bytes);
    let judge = format!("{} {sizes:?} {}", env!("CARGO_PKG_VERSION"), limits.plugin_cpu_ms);
    format!("{}-{:08x}.manifest", digest.hex(), crc32fast::hash(judge.as_bytes()))
}

impl Compiled {
    fn link(runtime: &Runtime, component: &Component) -> Result<Self, Failure> {
        let find = |interface: &str, function: &str| {
            let name = format!("mortise:plugin/{interface}@{CONTRACT_VERSION}");
            component.get_export_index(Some(&component.get_export_index(None, name)?), function)
        };
        let mut exports = HashMap::new();
        for function in LIFECYCLE {
            let index = find("lifecycle", function);
            exports.insert(function, index.ok_or_else(|| lacks(component, function))?);
        }
        for (interface, function) in OPTIONAL {
            exports.extend(find(interface, function).map(|index| (function, index)));
        }
        let pre = runtime.linker.instantiate_pre(component).map_err(|error| {
            invalid(format!("it imports something that this Mortise does not offer ({error:#})"))
                .hint(format!("build it against contract {CONTRACT_VERSION} and WASI 0.2"))
        })?;
        Ok(Self { pre, slots: slots_needed(component), exports })
    }

    pub fn export(&self, function: &str) -> Result<&ComponentExportIndex, Failure> {
        self.exports.get(function).ok_or_else(|| invalid(format!("it has no `{function}`")))
    }
}

fn lacks(component: &Component, function: &str) -> Failure {
    let kind = component.component_type();
    let mut names = kind.exports(component.engine()).map(|(name, _)| name);
    let message = match names.find_map(|name| name.strip_prefix("mortise:plugin/lifecycle@")) {
        Some(CONTRACT_VERSION) => format!("its `lifecycle` has no `{function}`"),
        Some(other) => {
            format!("it was built for contract {other}, and this Mortise has {CONTRACT_VERSION}")
        }
        None => "it is a component but no plugin: it has no `mortise:plugin/lifecycle`".to_owned(),
    };
    invalid(message).hint(format!("use a build for `mortise:plugin@{CONTRACT_VERSION}`"))
}

pub(crate) fn invalid(message: impl AsRef<str>) -> Failure {
    Failure::new(FailureKind::Invalid, printable(message.as_ref()))
}
