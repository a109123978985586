//! One object, driven through its life as the engine would drive it.

use super::fresh_name;
use crate::{
    AnyType, Condition, Diff, Effect, Failure, Finding, Json, Metrics, Outcome, Progress, Request,
    Result, Step, Target, Wake,
};

/// A step that is still pending after this many calls is taken to be stuck.
const PATIENCE: usize = 1000;

pub struct Object {
    resource_type: &'static dyn AnyType,
    /// What the next call is given. Set its `unknown`, `changed_files`, `replay` or `import`.
    pub request: Request<Json, Json>,
    pub outputs: Json,
}

impl Object {
    pub(super) fn new(provider: &str, resource_type: &'static dyn AnyType, config: Json) -> Self {
        let request = Request {
            type_name: resource_type.name().into(),
            name: "example".into(),
            deployment: "test".into(),
            id: fresh_name(),
            key: fresh_name(),
            config,
            public_key: "ssh-ed25519 AAAAofTheDeployment".into(),
            target: Target { name: "test".into(), provider: provider.into(), ..Target::default() },
            ..Request::default()
        };
        Self { resource_type, request, outputs: Json::Null }
    }

    /// Without the findings that have a condition, as in an offline check.
    pub fn validate(&self) -> Result<Vec<Finding>> {
        let mut findings = self.resource_type.call_validate(self.request.clone())?;
        findings.retain(|it| it.provided.is_none());
        Ok(findings)
    }

    /// Of the findings that have a condition, only those of a quota that has no room for this one.
    pub fn preflight(&self) -> Result<Vec<Finding>> {
        let mut findings = self.resource_type.call_preflight(self.request.clone())?;
        findings.retain(|it| match &it.provided {
            Some(Condition::OverQuota { free, needs, .. }) => needs > free,
            other => other.is_none(),
        });
        Ok(findings)
    }

    /// An object with `state`, `outputs` and `config`, or none if it is gone.
    pub fn read(&self) -> Result<Option<Json>> {
        let observed = self.resource_type.call_read(self.request.clone())?;
        Ok(observed.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn migrate(&mut self, from_version: &str) -> Result<()> {
        let state = self.resource_type.call_migrate(self.request.clone(), from_version)?;
        self.remember(&state.to_string())
    }

    /// What it would take to get to this config.
    pub fn diff(&self, config: Json) -> Result<Diff> {
        let previous = self.request.config.clone();
        self.resource_type.call_diff(Request { config, previous, ..self.request.clone() })
    }

    /// `create`, `configure` and `start`.
    pub fn up(&mut self) -> Result<()> {
        self.run_listed(&[Step::Create, Step::Configure, Step::Start])
    }

    /// `stop` and `delete`.
    pub fn down(&mut self) -> Result<()> {
        self.run_listed(&[Step::Stop, Step::Delete])
    }

    /// Takes the steps that the diff asks for, and returns its effect.
    pub fn change(&mut self, config: Json) -> Result<Option<Effect>> {
        let effect = self.diff(config.clone())?.effect();
        match effect {
            Some(Effect::Restart) => self.run_listed(&[Step::Stop])?,
            Some(Effect::Replace) => self.down()?,
            Some(Effect::Update) | None => {}
        }
        self.request.previous = std::mem::replace(&mut self.request.config, config);
        match effect {
            Some(Effect::Update) => self.run_listed(&[Step::Update])?,
            Some(Effect::Restart) => {
                self.run_listed(&[Step::Update, Step::Configure, Step::Start])?;
            }
            Some(Effect::Replace) => {
                (self.request.id, self.request.state) = (fresh_name(), None);
                self.up()?;
            }
            None => {}
        }
        self.request.changed_files.clear();
        Ok(effect)
    }

    /// Calls a step under a new key until it is no longer pending, without waiting in between.
    pub fn run(&mut self, step: Step) -> Result<()> {
        self.finish(step.as_str(), |kind, request| kind.call_step(step, request))
    }

    /// As `run`, for an action.
    pub fn act(&mut self, action: &str, arguments: &[(&str, &str)]) -> Result<()> {
        let arguments =
            arguments.iter().map(|(name, it)| (name.to_string(), it.to_string())).collect();
        self.finish(action, |kind, request| kind.call_act(request, action, &arguments))
    }

    pub fn metrics(&self) -> Result<Option<Metrics>> {
        self.resource_type.call_metrics(self.request.clone())
    }

    fn finish(
        &mut self,
        name: &str,
        call: impl Fn(&dyn AnyType, Request<Json, Json>) -> Outcome<String, String>,
    ) -> Result<()> {
        self.request.key = fresh_name();
        for _ in 0..PATIENCE {
            if self.note(call(self.resource_type, self.request.clone()))?.is_none() {
                return Ok(());
            }
        }
        Err(Failure::fatal(format!("`{name}` is still pending")))
    }

    /// Calls a step once under the present key, and returns what it waits for, if anything.
    pub fn call(&mut self, step: Step) -> Result<Option<Wake>> {
        self.note(self.resource_type.call_step(step, self.request.clone()))
    }

    fn note(&mut self, outcome: Outcome<String, String>) -> Result<Option<Wake>> {
        match outcome {
            Ok(Progress::Done { state, outputs }) => {
                self.remember(state.as_deref().unwrap_or("null"))?;
                if let Some(outputs) = outputs {
                    self.outputs = serde_json::from_str(&outputs)?;
                }
                Ok(None)
            }
            Ok(Progress::Pending { state, wake, .. }) => self.remember(&state).map(|()| Some(wake)),
            Err(failure) => {
                if let Some(state) = &failure.state {
                    self.remember(state)?;
                }
                Err(failure)
            }
        }
    }

    fn remember(&mut self, state: &str) -> Result<()> {
        self.request.state = serde_json::from_str(state)?;
        Ok(())
    }

    fn run_listed(&mut self, steps: &[Step]) -> Result<()> {
        let listed = self.resource_type.describe()["steps"].take();
        let is_listed =
            |step: &&Step| listed.as_array().is_some_and(|all| all.contains(&step.as_str().into()));
        steps.iter().filter(is_listed).try_for_each(|step| self.run(*step))
    }
}
