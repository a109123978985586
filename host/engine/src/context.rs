//! What one check, plan or run works with, and how it calls a plugin about an object.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use mortise_model::diagnostic::silence;
use mortise_model::files::{Bundle, Files};
use mortise_model::machine::DeploymentKey;
use mortise_model::peers::Standing;
use mortise_model::plugin::{CapabilityCall, Observer, Reach, Request};
use mortise_model::store::{Lease, StoreError, StoreResult};
use mortise_model::target::Target;
use mortise_model::{Address, Diagnostic, Digest, Failure, FailureKind, Json, Span, Value, locked};
use mortise_service::{Caller, Error, PluginCall, Time};
use tokio::sync::SemaphorePermit;

use crate::audit::Audit;
use crate::catalogue::{Catalogue, ResourceType};
use crate::login::credentials;
use crate::record::{Entry, Object, Record, Spec};
use crate::retry::patiently;
use crate::secrets::Secrets;
use crate::sources::{FileSet, Lines, Within, quote};
use crate::{Engine, Found};

/// A cloud may deny a thing that it has just made, so "gone" is believed only when repeated.
const SECOND_LOOKS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];

pub struct Context {
    pub engine: Engine,
    /// Empty in a check.
    pub deployment: String,
    pub caller: Caller,
    pub catalogue: Catalogue,
    pub secrets: Secrets,
    pub audit: Audit,
    pub key: Option<DeploymentKey>,
    /// Once its plan has become a run.
    pub lease: OnceLock<Lease>,
    public_key: Option<String>,
    blobs: Mutex<HashMap<Digest, Bytes>>,
}

/// A type on a target.
#[derive(Clone)]
pub struct Binding {
    pub kind: Arc<ResourceType>,
    pub target: Arc<Target>,
}

/// A request, with what the plugin can reach while it answers.
pub struct Call {
    pub request: Request,
    pub reach: Reach,
}

type Log = Box<dyn Fn(&str) + Send + Sync>;

struct Witness {
    cx: Arc<Context>,
    plugin: String,
    resource: Address,
    log: Option<Log>,
}

impl Observer for Witness {
    fn log(&self, line: &str) {
        if let Some(log) = &self.log {
            log(line);
        }
    }

    fn used(&self, mut call: CapabilityCall) {
        for text in [&mut call.action, &mut call.place, &mut call.outcome] {
            *text = self.cx.secrets.mask(text);
        }
        self.cx.audit.note(PluginCall {
            at: Time::now(),
            plugin: self.plugin.clone(),
            who: self.cx.caller.name.clone(),
            deployment: self.cx.deployment.clone(),
            resource: self.resource.clone(),
            call,
        });
    }

    fn may_act(&self) -> bool {
        self.cx.standing() == Standing::Sure
    }
}

impl Context {
    pub fn new(
        engine: &Engine,
        caller: &Caller,
        name: &str,
        record: &Record,
        upgrade: bool,
    ) -> Arc<Self> {
        let secrets = Secrets::default();
        for object in record.objects.values() {
            secrets.learn(&object.spec.config);
            secrets.learn(&object.outputs);
            secrets.learn(&credentials(&object.placement.access));
            object.placement.ready_secrets.iter().for_each(|it| secrets.learn(it));
        }
        let revisions = record.revisions.iter();
        revisions.flat_map(|it| it.source.inputs.values()).for_each(|input| secrets.learn(input));
        Arc::new(Self {
            engine: engine.clone(),
            deployment: name.to_owned(),
            caller: caller.clone(),
            catalogue: Catalogue::new(engine, record.pins.clone(), upgrade),
            secrets,
            audit: Audit::default(),
            key: record.key.clone(),
            public_key: record.key.as_ref().map(|key| engine.machines.public_key(key)),
            lease: OnceLock::new(),
            blobs: Mutex::default(),
        })
    }

    pub fn standing(&self) -> Standing {
        self.lease.get().map_or(Standing::Sure, |lease| self.engine.store.standing(lease))
    }

    pub fn target(&self, name: &str) -> Found<Arc<Target>> {
        let allowed = |name: &&str| {
            self.caller.targets.as_ref().is_none_or(|it| it.iter().any(|it| it == name))
        };
        let usable = self.engine.targets.keys().map(String::as_str).filter(allowed);
        let found = match self.engine.targets.get(name) {
            Some((target, _)) if allowed(&name) => return Ok(target.clone()),
            Some(_) => Diagnostic::error(
                "forbidden-target",
                format!("`{}` may not use the target `{name}`", self.caller.name),
            ),
            None => Diagnostic::error("unknown-target", format!("there is no target `{name}`")),
        };
        Err(found.suggest(name, usable).into())
    }

    pub async fn bind(&self, object: &Object) -> Found<Binding> {
        let target = self.target(&object.target)?;
        Ok(Binding { kind: self.catalogue.exact(&object.plugin, &object.type_name).await?, target })
    }

    /// A turn among the calls to a target. A plugin that cannot reach one needs none.
    pub async fn turn(&self, binding: &Binding) -> Option<SemaphorePermit<'_>> {
        let wanted = &binding.kind.plugin.manifest().capabilities;
        if wanted.clouds.is_empty() && wanted.hosts.is_empty() {
            return None;
        }
        self.engine.targets.get(&binding.target.name)?.1.acquire().await.ok()
    }

    pub fn remember(&self, contents: impl IntoIterator<Item = (Digest, Bytes)>) {
        locked(&self.blobs).extend(contents);
    }

    pub fn remembered(&self, digest: &Digest) -> Option<Bytes> {
        locked(&self.blobs).get(digest).cloned()
    }

    pub async fn bundle(&self, files: &FileSet) -> StoreResult<Arc<dyn Files>> {
        let mut bundle = BTreeMap::new();
        for (path, digest) in files {
            let content = match self.remembered(digest) {
                Some(content) => content,
                None => {
                    let lost =
                        || StoreError::Other(format!("the store has lost the file `{path}`"));
                    let content = self.engine.store.blob(digest).await?.ok_or_else(lost)?;
                    self.remember([(digest.clone(), content.clone())]);
                    content
                }
            };
            bundle.insert(path.clone(), content);
        }
        Ok(Arc::new(Bundle(bundle)))
    }

    /// A call about a resource that need not exist yet.
    pub fn call(
        self: &Arc<Self>,
        binding: &Binding,
        address: &Address,
        spec: &Spec,
        files: Arc<dyn Files>,
        log: Option<Log>,
    ) -> Call {
        let config = spec.config.marked();
        let request = Request {
            type_name: binding.kind.name.clone(),
            name: address.clone(),
            deployment: self.deployment.clone(),
            config: config.value,
            unknown: config.unknown,
            secret: config.secret,
            target: binding.target.facts(),
            ..Request::default()
        };
        let (cx, plugin) = (self.clone(), binding.kind.plugin_name().to_owned());
        let reach = Reach {
            files: Arc::new(Within { folder: spec.folder.clone(), inner: files }),
            target: binding.target.clone(),
            workplace: None,
            signals: None,
            observer: Arc::new(Witness { cx, plugin, resource: address.clone(), log }),
        };
        Call { request, reach }
    }

    /// A call about an object. With `to`, it is about moving the object to that spec.
    pub async fn call_about(
        self: &Arc<Self>,
        binding: &Binding,
        object: &Object,
        to: Option<&Spec>,
        log: Option<Log>,
    ) -> Result<Call, Failure> {
        let spec = to.unwrap_or(&object.spec);
        let files = self.bundle(&spec.files).await;
        let files = files.map_err(|error| Failure::new(FailureKind::Fatal, error.to_string()))?;
        let mut call = self.call(binding, object.address(), spec, files, log);
        call.request.id = object.id.clone();
        call.request.state = object.state.clone();
        call.request.public_key = self.public_key.clone().unwrap_or_default();
        if binding.kind.uses_signals() {
            let signals = self.engine.inbox.signals(&self.deployment, &object.id, &binding.target);
            call.reach.signals = Some(signals);
        }
        if let Some(to) = to {
            call.request.previous = object.spec.config.reveal();
            call.request.changed_files = to.changed_files(&object.spec);
        }
        Ok(call)
    }

    /// Reads what exists of an object, and gives the entry that records it.
    pub async fn observe(
        &self,
        binding: &Binding,
        object: &Object,
        call: &Call,
    ) -> Result<Entry, Failure> {
        let read = || async {
            let _turn = self.turn(binding).await;
            binding.kind.plugin.read(&call.request, &call.reach).await
        };
        let mut seen = patiently(&self.engine, read).await?;
        for pause in SECOND_LOOKS {
            if seen.is_none() && !object.gone {
                tokio::time::sleep(pause).await;
                seen = patiently(&self.engine, read).await?;
            }
        }
        let Some(seen) = seen else { return Ok(Entry::Vanished(object.id.clone())) };
        let mut config = object.spec.config.clone();
        if let Value::Map(entries) = &mut config {
            for (name, found) in seen.config {
                let mut found = Value::from(found);
                if found == Value::Null {
                    entries.shift_remove(&name);
                    continue;
                }
                if entries.get(&name).is_some_and(Value::has_secret) {
                    found = found.into_secret();
                }
                entries.insert(name, found);
            }
        }
        let outputs = self.admit_outputs(&binding.kind, seen.outputs, &config)?;
        Ok(Entry::Observed { id: object.id.clone(), state: seen.state, outputs, config })
    }

    /// Holds a plugin's outputs to its schema, and marks the secret ones.
    pub fn admit_outputs(
        &self,
        kind: &ResourceType,
        outputs: Json,
        config: &Value,
    ) -> Result<Value, Failure> {
        let mut outputs = Value::from(outputs);
        if let (Value::Map(given), Value::Map(shape)) = (&mut outputs, &kind.shape) {
            for (_, value) in
                given.iter_mut().filter(|(name, _)| shape.get(*name).is_some_and(Value::has_secret))
            {
                *value = std::mem::take(value).into_secret();
            }
        }
        self.secrets.mark(&mut outputs, config);
        match kind.outputs.misfits(&outputs.marked()).first() {
            None => Ok(outputs),
            Some(misfit) => Err(broken_rule(kind, &misfit.about("its outputs").message)),
        }
    }

    /// Makes diagnostics fit to show: each once, with its line, with no secret, and without those
    /// that a comment silences.
    pub fn present(&self, found: &mut Vec<Diagnostic>, files: &FileSet) {
        *found = found.drain(..).collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let content = |path: &str| self.remembered(files.get(path)?);
        let mut lines = Lines::new(content);
        silence(found, |file, number| lines.get(file, number));
        quote(found, content);
        for found in found {
            self.secrets.mask_diagnostic(found);
            crate::check::blame_pasted(found);
        }
    }

    pub fn refusal(&self, mut found: Vec<Diagnostic>, files: &FileSet) -> Error {
        self.present(&mut found, files);
        match found.iter().find(|found| found.code == "forbidden-target") {
            Some(it) => Error::new(mortise_service::ErrorKind::Forbidden, it.message.clone()),
            None => Error::invalid(found),
        }
    }
}

pub fn broken_rule(kind: &ResourceType, how: &str) -> Failure {
    let message = format!("plugin `{}` broke the contract: {how}", kind.plugin_name());
    Failure::new(FailureKind::Fatal, message)
        .hint("tell its author; `mortise plugin test` finds such faults")
}

/// A failure as a diagnostic. `doing` is such as "`db` could not start".
pub fn diagnose(doing: &str, failure: Failure, span: &Span) -> Box<Diagnostic> {
    let found = Diagnostic::error(failure.code(), format!("{doing}: {}", failure.message));
    Box::new(Diagnostic { help: failure.hint, detail: failure.detail, ..found.at(span) })
}

/// An object's outputs as expressions see them, with null for each that its plugin left out.
pub fn published(kind: &ResourceType, object: &Object) -> Value {
    let mut outputs = object.outputs.clone();
    if let (Value::Map(given), Value::Map(shape)) = (&mut outputs, &kind.shape) {
        for name in shape.keys() {
            given.entry(name.clone()).or_default();
        }
    }
    outputs
}
