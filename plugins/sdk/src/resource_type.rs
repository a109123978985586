//! A resource type: its structs, its steps, and the JSON between them and the host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::finding::is_within;
use crate::request::RawRequest;
use crate::review::Review;
use crate::{
    Action, Diff, Effect, Failure, Finding, Json, Observed, Outcome, Progress, Request, Result,
    Step, diff, json, portable, schema, stand_in,
};

pub type Arguments = BTreeMap<String, String>;
pub type Metrics = BTreeMap<String, f64>;

type ActFn<C, O, S> = fn(&Request<C, S>, &str, &Arguments) -> Outcome<O, S>;
type MetricsFn<C, S> = fn(&Request<C, S>) -> Result<Option<Metrics>>;
type StepFn<C, O, S> = fn(&Request<C, S>) -> Outcome<O, S>;
type CheckFn<C, S> = fn(&Request<C, S>) -> Result<Vec<Finding>>;
type ReadFn<C, O, S> = fn(&Request<C, S>) -> Result<Option<Observed<O, S>>>;
type ReviewFn = fn(&Review) -> Vec<Finding>;
type ConsoleFn<C, S> = fn(&Request<C, S>) -> Result<Option<String>>;
type DiffFn = fn(&Request<Json, Json>) -> Result<Diff>;
type RefineFn = fn(&Request<Json, Json>, &mut Diff) -> Result<()>;
type MigrateFn = fn(Json, &str) -> Result<Json>;

/// A type with the config `C`, the outputs `O` and the state `S`.
///
/// The doc comment of `C` describes it. Every step may be cut off at any moment and called again
/// with the same request, and must then end with the same one object.
pub struct ResourceType<C, O, S = ()> {
    name: &'static str,
    steps: [Option<StepFn<C, O, S>>; Step::ALL.len()],
    validate: Option<CheckFn<C, S>>,
    preflight: Option<CheckFn<C, S>>,
    review: Option<ReviewFn>,
    console: Option<ConsoleFn<C, S>>,
    read: Option<ReadFn<C, O, S>>,
    diff: Option<DiffFn>,
    refine: Option<RefineFn>,
    migrate: Option<MigrateFn>,
    act: Option<ActFn<C, O, S>>,
    actions: &'static [Action],
    metrics: Option<MetricsFn<C, S>>,
    examples: fn() -> Vec<Json>,
    aliases: &'static [&'static str],
    portable: bool,
    machine: bool,
    needs_machine: bool,
    delete_first: bool,
}

impl<C, O, S> ResourceType<C, O, S> {
    pub const fn new(name: &'static str, create: StepFn<C, O, S>) -> Self {
        Self {
            name,
            steps: [None; _],
            validate: None,
            preflight: None,
            review: None,
            console: None,
            read: None,
            diff: None,
            refine: None,
            migrate: None,
            act: None,
            actions: &[],
            metrics: None,
            examples: Vec::new,
            aliases: &[],
            portable: false,
            machine: false,
            needs_machine: false,
            delete_first: false,
        }
        .with(Step::Create, create)
    }

    const fn with(mut self, step: Step, run: StepFn<C, O, S>) -> Self {
        self.steps[step as usize] = Some(run);
        self
    }

    pub const fn configure(self, run: StepFn<C, O, S>) -> Self {
        self.with(Step::Configure, run)
    }

    pub const fn start(self, run: StepFn<C, O, S>) -> Self {
        self.with(Step::Start, run)
    }

    /// It has the old config when it is part of a restart.
    pub const fn stop(self, run: StepFn<C, O, S>) -> Self {
        self.with(Step::Stop, run)
    }

    /// It must leave alone every output that the diff did not name.
    pub const fn update(self, run: StepFn<C, O, S>) -> Self {
        self.with(Step::Update, run)
    }

    /// It must succeed if the object is already gone. With no state, look for it by `id`.
    pub const fn delete(self, run: StepFn<C, O, S>) -> Self {
        self.with(Step::Delete, run)
    }

    /// Offline checks. The files that it reads are the only ones that later calls can see.
    pub const fn validate(self, check: CheckFn<C, S>) -> Self {
        Self { validate: Some(check), ..self }
    }

    /// Read-only checks against the target, before anything is created.
    pub const fn preflight(self, check: CheckFn<C, S>) -> Self {
        Self { preflight: Some(check), ..self }
    }

    /// Offline checks of what lies between resources. It is called once, with all of the plugin's.
    pub const fn review(self, review: ReviewFn) -> Self {
        Self { review: Some(review), ..self }
    }

    /// What a machine has printed while it booted, for `mortise explain`.
    pub const fn console(self, console: ConsoleFn<C, S>) -> Self {
        Self { console: Some(console), ..self }
    }

    /// What exists now, or none if the object is gone. It serves drift and import.
    pub const fn read(self, read: ReadFn<C, O, S>) -> Self {
        Self { read: Some(read), ..self }
    }

    /// Takes the place of the diff that the annotations give. Unknown values are null in it.
    pub const fn diff(self, diff: DiffFn) -> Self {
        Self { diff: Some(diff), ..self }
    }

    /// Adjusts or refuses the diff that the annotations give, where they cannot say enough.
    pub const fn refine(self, refine: RefineFn) -> Self {
        Self { refine: Some(refine), ..self }
    }

    /// Given a state and the version that wrote it, returns it as this version would have.
    pub const fn migrate(self, migrate: MigrateFn) -> Self {
        Self { migrate: Some(migrate), ..self }
    }

    /// `act` is given the name of one of these, or a key of a property marked `x-actions`.
    pub const fn actions(self, actions: &'static [Action], act: ActFn<C, O, S>) -> Self {
        Self { actions, act: Some(act), ..self }
    }

    /// Figures for a server to keep, chart and scale by. None if this object has none.
    pub const fn metrics(self, metrics: MetricsFn<C, S>) -> Self {
        Self { metrics: Some(metrics), ..self }
    }

    /// Configs for the docs and the conformance kit, which creates the first and moves on to each
    /// of the others.
    pub const fn examples(self, examples: fn() -> Vec<Json>) -> Self {
        Self { examples, ..self }
    }

    /// Other names that it answers to, such as `AWS::S3::Bucket`.
    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// It implements the portable type of its name, and ignores other providers' settings.
    pub const fn portable(self) -> Self {
        Self { portable: true, ..self }
    }

    /// Other resources can be `on` it. Its output `login` says how to reach it.
    pub const fn machine(self) -> Self {
        Self { machine: true, ..self }
    }

    /// It must be `on` a machine.
    pub const fn needs_machine(self) -> Self {
        Self { needs_machine: true, ..self }
    }

    /// Two cannot exist at once, so a replacement deletes the old one first.
    pub const fn delete_first(self) -> Self {
        Self { delete_first: true, ..self }
    }
}

/// A [`ResourceType`] whose structs are hidden behind JSON, so that a plugin can list several.
pub trait AnyType {
    fn name(&self) -> &'static str;
    /// Its entry in the manifest.
    fn describe(&self) -> Json;
    fn call_validate(&self, request: RawRequest) -> Result<Vec<Finding>>;
    fn call_preflight(&self, request: RawRequest) -> Result<Vec<Finding>>;
    fn call_review(&self, _: &Review) -> Vec<Finding> {
        Vec::new()
    }
    fn call_console(&self, _: RawRequest) -> Result<Option<String>> {
        Ok(None)
    }
    fn call_diff(&self, request: RawRequest) -> Result<Diff>;
    /// The outputs and the state are JSON text.
    fn call_step(&self, step: Step, request: RawRequest) -> Outcome<String, String>;
    fn call_act(&self, _: RawRequest, action: &str, _: &Arguments) -> Outcome<String, String> {
        Err(Failure::fatal(format!("the type `{}` has no `{action}`", self.name())))
    }
    fn call_metrics(&self, _: RawRequest) -> Result<Option<Metrics>> {
        Ok(None)
    }
    fn call_read(&self, request: RawRequest) -> Result<Option<String>>;
    fn call_migrate(&self, request: RawRequest, from_version: &str) -> Result<Json>;
}

impl<C: DeserializeOwned + JsonSchema, O, S: DeserializeOwned> ResourceType<C, O, S> {
    fn config_schema(&self) -> Json {
        let mut schema = schema::of_config::<C>();
        if self.portable {
            portable::admit_other_providers(&mut schema);
        }
        schema
    }

    fn with_stand_ins(&self, mut request: RawRequest) -> Result<Request<C, S>> {
        if !request.unknown.is_empty() {
            stand_in::fill(&mut request.config, &request.unknown, &self.config_schema());
        }
        request.typed()
    }

    fn check(&self, check: Option<CheckFn<C, S>>, request: RawRequest) -> Result<Vec<Finding>> {
        let Some(check) = check else { return Ok(Vec::new()) };
        let request = self.with_stand_ins(request)?;
        let mut findings = check(&request)?;
        findings.retain(|finding| {
            let Some(property) = &finding.property else { return true };
            finding.holds_if_unknown || !request.unknown.iter().any(|it| is_within(property, it))
        });
        Ok(findings)
    }

    fn lacks(&self, call: &str) -> Failure {
        Failure::fatal(format!("the type `{}` has no `{call}`", self.name))
    }
}

impl<C, O, S> AnyType for ResourceType<C, O, S>
where
    C: DeserializeOwned + JsonSchema,
    O: Serialize + JsonSchema,
    S: Serialize + DeserializeOwned,
{
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> Json {
        let config = self.config_schema();
        let steps = Step::ALL.into_iter().filter(|step| self.steps[*step as usize].is_some());
        let hooks = [
            self.validate.map(|_| "validate"),
            self.read.map(|_| "read"),
            self.preflight.map(|_| "preflight"),
            self.review.map(|_| "review"),
            self.console.map(|_| "console"),
            self.metrics.map(|_| "metrics"),
        ];
        json!({
            "description": config["description"].as_str().unwrap_or_default(),
            "config": config,
            "outputs": schema::of_outputs::<O>(),
            "steps": steps.collect::<Vec<_>>(),
            "hooks": hooks.into_iter().flatten().collect::<Vec<_>>(),
            "actions": self.actions.iter().map(|it| (it.name, json!(it))).collect::<Json>(),
            "aliases": self.aliases,
            "portable": self.portable,
            "machine": self.machine,
            "needs_machine": self.needs_machine,
            "delete_first": self.delete_first,
            "examples": (self.examples)(),
        })
    }

    fn call_validate(&self, request: RawRequest) -> Result<Vec<Finding>> {
        self.check(self.validate, request)
    }

    fn call_preflight(&self, request: RawRequest) -> Result<Vec<Finding>> {
        self.check(self.preflight, request)
    }

    fn call_review(&self, review: &Review) -> Vec<Finding> {
        self.review.map_or_else(Vec::new, |check| check(review))
    }

    fn call_console(&self, request: RawRequest) -> Result<Option<String>> {
        self.console.map_or(Ok(None), |console| console(&request.typed()?))
    }

    fn call_diff(&self, request: RawRequest) -> Result<Diff> {
        let all_known = request.unknown.is_empty();
        if all_known && request.changed_files.is_empty() && request.config == request.previous {
            return Ok(Diff::default());
        }
        if let Some(diff) = self.diff {
            return diff(&request);
        }
        let can_update = self.steps[Step::Update as usize].is_some();
        let effect = if can_update { Effect::Update } else { Effect::Replace };
        let (config, outputs) = (self.config_schema(), schema::of_outputs::<O>());
        let mut diff = diff::by_annotations(&request, &config, &outputs, effect)?;
        self.refine.map_or(Ok(()), |refine| refine(&request, &mut diff))?;
        Ok(diff)
    }

    fn call_step(&self, step: Step, request: RawRequest) -> Outcome<String, String> {
        let run = self.steps[step as usize].ok_or_else(|| self.lacks(step.as_str()))?;
        encoded(run(&request.typed()?)?)
    }

    fn call_act(
        &self,
        request: RawRequest,
        action: &str,
        arguments: &Arguments,
    ) -> Outcome<String, String> {
        encoded(self.act.ok_or_else(|| self.lacks(action))?(&request.typed()?, action, arguments)?)
    }

    fn call_metrics(&self, request: RawRequest) -> Result<Option<Metrics>> {
        self.metrics.map_or(Ok(None), |metrics| metrics(&request.typed()?))
    }

    fn call_read(&self, request: RawRequest) -> Result<Option<String>> {
        let read = self.read.ok_or_else(|| self.lacks("read"))?;
        let observed = read(&self.with_stand_ins(request)?)?;
        Ok(observed.as_ref().map(serde_json::to_string).transpose()?)
    }

    fn call_migrate(&self, request: RawRequest, from_version: &str) -> Result<Json> {
        match (self.migrate, request.state) {
            (Some(migrate), Some(state)) => migrate(state, from_version),
            (_, state) => Ok(state.unwrap_or_default()),
        }
    }
}

fn encoded(progress: Progress<impl Serialize, impl Serialize>) -> Outcome<String, String> {
    Ok(match progress {
        Progress::Done { state, outputs } => Progress::Done {
            state: state.as_ref().map(serde_json::to_string).transpose()?,
            outputs: outputs.as_ref().map(serde_json::to_string).transpose()?,
        },
        Progress::Pending { state, why, wake } => {
            Progress::Pending { state: serde_json::to_string(&state)?, why, wake }
        }
    })
}
