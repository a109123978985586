//! What is remembered of one real object.

use std::time::Duration;

use mortise_model::machine::{Access, LOGIN_OUTPUT, Login, Probe};
use mortise_model::manifest::Step;
use mortise_model::plugin::Invocation;
use mortise_model::{Address, Json, ObjectId, Span, StepKey, Value, files};
use mortise_service::Remedy;
use serde::{Deserialize, Serialize};

use crate::context::Binding;
use crate::secrets::same;
use crate::sources::FileSet;

#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectId,
    pub plugin: String,
    pub type_name: String,
    pub target: String,
    /// The machine that it is on.
    pub machine: Option<ObjectId>,
    pub placement: Placement,
    pub spec: Spec,
    pub state: Json,
    pub outputs: Value,
    pub stage: Stage,
    /// The step that may have acted with its result unrecorded.
    pub intent: Option<Intent>,
    /// Some step has failed, so it may have acted in part.
    pub troubled: bool,
    /// It has not been stopped since it was created or started.
    pub running: bool,
    /// The outputs that the steps still to come may alter.
    pub unsettled: Unsettled,
    /// `read` could not find it. It is still deleted, in case the read was stale.
    pub gone: bool,
    /// It existed before the deployment, so undoing a run never deletes it.
    #[serde(default)]
    pub imported: bool,
    /// A teardown gave up its open step, so nobody knows what that did, and it cannot be kept.
    #[serde(default)]
    pub condemned: bool,
    /// The addresses that it was renamed from, for a rollback to find it by.
    #[serde(default)]
    pub formerly: Vec<Address>,
    /// What a `heal` is yet to do to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}

/// Its part in the blueprint, which can change without the object changing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub address: Address,
    pub span: Span,
    pub depends_on: Vec<ObjectId>,
    /// The properties that were set after `create` to break a cycle, and the objects they name.
    pub late: Vec<String>,
    pub late_on: Vec<ObjectId>,
    pub protect: bool,
    pub retain: bool,
    pub timeout: Option<Duration>,
    pub retry: u32,
    /// For a machine.
    pub access: Access,
    /// So that a watcher needs no blueprint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<Probe>,
    /// Those in the text of `ready`, which may be nowhere else in the record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ready_secrets: Vec<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
}

/// What a plugin is asked to make.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub config: Value,
    pub files: FileSet,
    /// The folder that the config's paths are relative to.
    pub folder: String,
}

/// The last thing that was done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    New,
    /// Or stopped.
    Created,
    Configured,
    Started,
    Ready,
    /// It started, and its `ready` check never passed.
    Unhealthy,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Intent {
    pub step: Step,
    pub key: StepKey,
    /// What an update is moving to.
    pub update: Option<Spec>,
    /// An action is recorded as an update that leaves the spec as it is, so whatever sees a
    /// cut-off step through does the same for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Invocation>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsettled {
    All,
    Named(Vec<String>),
}

impl Unsettled {
    pub const NONE: Self = Self::Named(Vec::new());

    pub fn is_none(&self) -> bool {
        matches!(self, Self::Named(names) if names.is_empty())
    }

    pub fn add(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Named(names), Self::Named(more)) => names.extend(more.iter().cloned()),
            _ => *self = Self::All,
        }
    }
}

impl Placement {
    /// With the dependencies of `other` as well.
    #[must_use]
    pub fn joined(mut self, other: &Self) -> Self {
        for (own, more) in
            [(&mut self.depends_on, &other.depends_on), (&mut self.late_on, &other.late_on)]
        {
            own.extend(more.iter().cloned());
            own.sort();
            own.dedup();
        }
        self.late.extend(other.late.iter().cloned());
        self.late.sort();
        self.late.dedup();
        self
    }
}

impl Stage {
    /// Where it stands once a change has begun: its `ready` check must pass again.
    pub fn disturbed(self) -> Self {
        if self == Self::Ready { Self::Started } else { self }
    }

    /// The steps that it has yet to go through.
    pub fn remaining(self) -> &'static [Step] {
        match self {
            Self::New => &[Step::Create, Step::Configure, Step::Start],
            Self::Created => &[Step::Configure, Step::Start],
            Self::Configured => &[Step::Start],
            Self::Started | Self::Ready | Self::Unhealthy => &[],
        }
    }
}

impl Object {
    pub fn new(
        id: ObjectId,
        binding: &Binding,
        machine: Option<ObjectId>,
        placement: Placement,
        spec: Spec,
    ) -> Self {
        Self {
            id,
            plugin: binding.kind.plugin_name().to_owned(),
            type_name: binding.kind.name.clone(),
            target: binding.target.name.clone(),
            machine,
            placement,
            spec,
            state: Json::Null,
            outputs: Value::Map(Default::default()),
            stage: Stage::New,
            intent: None,
            troubled: false,
            running: false,
            unsettled: Unsettled::All,
            gone: false,
            imported: false,
            condemned: false,
            formerly: Vec::new(),
            remedy: None,
        }
    }

    /// No step and no `ready` check is left to do.
    pub fn is_settled(&self) -> bool {
        self.stage == Stage::Ready && self.intent.is_none() && self.unsettled.is_none()
    }

    /// What was never made, or is gone, has nothing to lose.
    pub fn is_worth_protecting(&self) -> bool {
        self.stage != Stage::New && !self.gone
    }

    /// What was never made is deleted all the same, or it would be an orphan.
    pub fn is_retained(&self) -> bool {
        self.placement.retain && self.stage != Stage::New
    }

    pub fn address(&self) -> &Address {
        &self.placement.address
    }

    pub fn open_step(&self) -> Option<Step> {
        self.intent.as_ref().map(|intent| intent.step)
    }

    /// The spec that it has once its open step is over.
    pub fn coming_spec(&self) -> &Spec {
        self.intent.as_ref().and_then(|intent| intent.update.as_ref()).unwrap_or(&self.spec)
    }

    /// Its login says that it is a machine that is switched off.
    pub fn is_off(&self) -> bool {
        self.outputs.field(LOGIN_OUTPUT).is_some_and(|login| login.reveal()["off"] == true)
    }

    pub fn login(&self) -> Option<Login> {
        serde_json::from_value(self.outputs.field(LOGIN_OUTPUT)?.reveal()).ok()
    }
}

impl Spec {
    /// The files that differ from those of `before`, as the config names them.
    pub fn changed_files(&self, before: &Self) -> Vec<String> {
        let named = |spec: &Self| -> FileSet {
            spec.files
                .iter()
                .map(|(path, it)| (files::relative(&spec.folder, path), it.clone()))
                .collect()
        };
        let (now, mut then) = (named(self), named(before));
        let mut changed: Vec<_> = now
            .into_iter()
            .filter(|(path, digest)| then.remove(path).as_ref() != Some(digest))
            .map(|(path, _)| path)
            .collect();
        changed.extend(then.into_keys());
        changed
    }

    pub fn means_the_same(&self, other: &Self) -> bool {
        same(&self.config, &other.config) && self.changed_files(other).is_empty()
    }

    /// The file that the property named for a step gives as its path.
    pub fn file_of(&self, step: Step) -> Option<String> {
        files::join(&self.folder, self.config.field(step.as_str())?.as_str()?).ok()
    }

    /// With these properties as `object` has them, or left out if there is none.
    #[must_use]
    pub fn keeping(mut self, properties: &[String], object: Option<&Object>) -> Self {
        if let Value::Map(entries) = &mut self.config {
            for name in properties {
                match object.and_then(|object| object.coming_spec().config.field(name)) {
                    Some(value) => entries.insert(name.clone(), value),
                    None => entries.shift_remove(name),
                };
            }
        }
        self
    }
}
