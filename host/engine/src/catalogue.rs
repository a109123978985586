//! Which plugin serves which type, for one deployment.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use mortise_model::diagnostic::one_slip_from;
use mortise_model::manifest::{Hook, Step, TypeSpec};
use mortise_model::plugin::Plugin;
use mortise_model::target::Target;
use mortise_model::{Diagnostic, Json, Value, locked};

use crate::record::Pin;
use crate::schema::{Schema, properties};
use crate::{Engine, Found};

/// A type of one plugin, with its schemas compiled.
pub struct ResourceType {
    pub plugin: Arc<dyn Plugin>,
    pub name: String,
    pub config: Schema,
    pub outputs: Schema,
    /// Its outputs before any is known.
    pub shape: Value,
}

impl ResourceType {
    fn new(plugin: &Arc<dyn Plugin>, name: &str) -> Found<Self> {
        let manifest = plugin.manifest();
        let spec = &manifest.types[name];
        let compile = |schema: Json| {
            Schema::new(schema).map_err(|why| {
                let message =
                    format!("plugin `{}` has a broken schema for `{name}`: {why}", manifest.name);
                Box::new(Diagnostic::error("broken-plugin", message).help("tell its author"))
            })
        };
        let mut config = spec.config.clone();
        if let Some(config) = config.as_object_mut().filter(|it| it.contains_key("properties")) {
            config.entry("additionalProperties").or_insert(false.into());
        }
        let unknown = |schema: &Json| match schema["x-secret"] {
            Json::Bool(true) => Value::Unknown.into_secret(),
            _ => Value::Unknown,
        };
        let listed = properties(&spec.outputs).map(|(name, it)| (name.clone(), unknown(it)));
        let shape = match spec.outputs.get("properties") {
            Some(_) => Value::Map(listed.collect()),
            None => Value::Unknown,
        };
        let (config, outputs) = (compile(config)?, compile(spec.outputs.clone())?);
        Ok(Self { plugin: plugin.clone(), name: name.to_owned(), config, outputs, shape })
    }

    pub fn spec(&self) -> &TypeSpec {
        &self.plugin.manifest().types[&self.name]
    }

    pub fn plugin_name(&self) -> &str {
        &self.plugin.manifest().name
    }

    pub fn has_step(&self, step: Step) -> bool {
        self.spec().steps.contains(&step)
    }

    pub fn has_hook(&self, hook: Hook) -> bool {
        self.spec().hooks.contains(&hook)
    }

    /// The property that says where it is, if it is a machine that exists already.
    pub fn address_property(&self) -> Option<&str> {
        let mut properties = properties(&self.spec().config).filter(|_| self.spec().machine);
        properties.find(|(_, schema)| schema["x-address"] == true).map(|(name, _)| name.as_str())
    }

    /// Its own, and those that a config declares.
    pub fn actions(&self, config: &Value) -> Vec<String> {
        let mut names: Vec<_> = self.spec().actions.keys().cloned().collect();
        for (property, _) in
            properties(&self.spec().config).filter(|(_, it)| it["x-actions"] == true)
        {
            if let Some(Value::Map(declared)) = config.field(property).as_ref().map(Value::exposed)
            {
                names.extend(declared.keys().cloned());
            }
        }
        names
    }

    pub fn uses_signals(&self) -> bool {
        self.plugin.manifest().capabilities.signals
    }

    pub fn is_late(&self, property: &str) -> bool {
        self.spec().config["properties"][property]["x-late"] == true
    }
}

/// The installed plugins, seen through a deployment's pins. Once it has given a plugin it keeps
/// to it, so a run is not disturbed by a change to the plugin directory.
pub struct Catalogue {
    engine: Engine,
    pins: BTreeMap<String, Pin>,
    /// Prefer what is installed to what is pinned.
    upgrade: bool,
    plugins: Mutex<BTreeMap<String, Arc<dyn Plugin>>>,
    types: Mutex<BTreeMap<(String, String), Arc<ResourceType>>>,
}

impl Catalogue {
    pub fn new(engine: &Engine, pins: BTreeMap<String, Pin>, upgrade: bool) -> Self {
        let (plugins, types) = Default::default();
        Self { engine: engine.clone(), pins, upgrade, plugins, types }
    }

    pub async fn plugin(&self, name: &str) -> Found<Option<Arc<dyn Plugin>>> {
        if let Some(plugin) = locked(&self.plugins).get(name) {
            return Ok(Some(plugin.clone()));
        }
        let plugin = match (self.engine.plugins.named(name).await, self.pins.get(name)) {
            (None, None) => return Ok(None),
            (Some(installed), None) => installed,
            (Some(it), Some(pin)) if self.upgrade || *it.digest() == pin.digest => it,
            (_, Some(pin)) => self.load(name, pin).await?,
        };
        Ok(Some(locked(&self.plugins).entry(name.to_owned()).or_insert(plugin).clone()))
    }

    async fn load(&self, name: &str, pin: &Pin) -> Found<Arc<dyn Plugin>> {
        let unusable = |why: String| {
            let message = format!("the pinned plugin `{name}` {} is unusable: {why}", pin.version);
            let help = "install the plugin, and run `up` with `--upgrade-plugins`";
            Box::new(Diagnostic::error("broken-plugin", message).help(help))
        };
        let kept = self.engine.store.blob(&pin.digest).await;
        let kept = kept.map_err(|error| unusable(error.to_string()))?;
        let kept = kept.ok_or_else(|| unusable("the store has lost it".into()))?;
        self.engine.plugins.load(kept).await.map_err(|failure| unusable(failure.message))
    }

    /// The type that an object was made as.
    pub async fn exact(&self, plugin: &str, name: &str) -> Found<Arc<ResourceType>> {
        let key = (plugin.to_owned(), name.to_owned());
        if let Some(kind) = locked(&self.types).get(&key) {
            return Ok(kind.clone());
        }
        let offering =
            self.plugin(plugin).await?.filter(|it| it.manifest().types.contains_key(name));
        let Some(offering) = offering else {
            let message = format!("plugin `{plugin}` no longer has the type `{name}`");
            let help = "delete those resources before you upgrade the plugin";
            return Err(Diagnostic::error("unknown-type", message).help(help).into());
        };
        let kind = Arc::new(ResourceType::new(&offering, name)?);
        Ok(locked(&self.types).entry(key).or_insert(kind).clone())
    }

    /// The type that a blueprint means by `written` on this target. If there is none, `near` is
    /// what the reader thinks was meant.
    pub async fn resolve(
        &self,
        written: &str,
        near: Option<&str>,
        target: &Target,
    ) -> Found<Arc<ResourceType>> {
        // Asking by name first leaves unrelated plugins uncompiled.
        let guesses = match written.split_once('.') {
            Some(qualified) => vec![qualified],
            None => vec![(target.provider.as_str(), written), (written, written)],
        };
        for (plugin, name) in guesses {
            if self.plugin(plugin).await?.is_some_and(|it| it.manifest().types.contains_key(name)) {
                return self.exact(plugin, name).await;
            }
        }
        self.search(written, near, target).await
    }

    async fn search(
        &self,
        written: &str,
        near: Option<&str>,
        target: &Target,
    ) -> Found<Arc<ResourceType>> {
        let (installed, unusable) = self.engine.plugins.all().await;
        let mut names: Vec<_> = installed.iter().map(|it| &it.manifest().name).collect();
        names.extend(self.pins.keys());
        names.sort();
        names.dedup();

        let (mut known, mut offers, mut providers) = (Vec::new(), Vec::new(), Vec::new());
        let mut aliases = Vec::new();
        for plugin_name in names {
            let Some(plugin) = self.plugin(plugin_name).await? else { continue };
            for (name, spec) in &plugin.manifest().types {
                let matches = name == written || spec.aliases.iter().any(|it| it == written);
                if matches && spec.portable && *plugin_name != target.provider {
                    providers.push(plugin_name.as_str());
                } else if matches {
                    offers.push((plugin_name, name.clone()));
                }
                aliases.extend(spec.aliases.iter().cloned());
                let qualify = written.contains('.');
                known.push(if qualify { format!("{plugin_name}.{name}") } else { name.clone() });
            }
        }
        known.sort();
        known.dedup();

        let unknown = |message| Diagnostic::error("unknown-type", message);
        Err(Box::new(match offers.as_slice() {
            [(plugin, name)] => return self.exact(plugin, name).await,
            [(first, name), (second, _), ..] => {
                let message = format!("plugins `{first}` and `{second}` both offer `{written}`");
                Diagnostic::error("ambiguous-type", message)
                    .help(format!("say which, as in `{first}.{name}`"))
            }
            [] if !providers.is_empty() => unknown(format!(
                "`{}`, the provider of target `{}`, does not offer `{written}`",
                target.provider, target.name
            ))
            .help(format!("install it, or use a target of `{}`", providers.join("` or `"))),
            [] => {
                let problems: Vec<_> = unusable.into_iter().map(|it| it.message).collect();
                let found = unknown(format!("no plugin offers the type `{written}`"));
                let near = near.or(one_slip_from(written, aliases.iter().map(String::as_str)));
                let found = match near {
                    Some(near) => found.help(format!("did you mean `{near}`?")),
                    // Only an alias can look like this, so a list of types would not help.
                    None if written.contains("::") => found
                        .help("install a plugin that declares this name, or remove the resource"),
                    None => found.suggest(written, known.iter().map(String::as_str)),
                };
                Diagnostic { detail: (!problems.is_empty()).then(|| problems.join("\n")), ..found }
            }
        }))
    }
}
