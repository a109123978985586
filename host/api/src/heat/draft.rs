//! The body of a request to validate, create or update, checked and made ready to run.

use indexmap::IndexMap;
use mortise_model::Json;
use mortise_service::{CheckReport, DeclaredInput, Goal, Submission, UpOptions};
use serde::Deserialize;

use super::fault::{Fault, Result};
use super::listing::flag;
use super::source::Source;
use super::stacks::{Definition, Known};
use super::visit::Visit;
use crate::http::body::Upload;
use crate::problem::Problem;

pub const HIDDEN: &str = "******";

/// Clients send null for what they have not, and text for numbers and flags.
#[derive(Deserialize)]
pub struct Sent {
    pub stack_name: Option<String>,
    template: Option<Json>,
    files: Option<IndexMap<String, Json>>,
    environment: Option<Json>,
    environment_files: Option<Vec<String>>,
    parameters: Option<IndexMap<String, Json>>,
    clear_parameters: Option<Vec<String>>,
    disable_rollback: Option<Json>,
    timeout_mins: Option<Json>,
    tags: Option<Json>,
    #[serde(flatten)]
    others: IndexMap<String, Json>,
}

const REFUSED: [(&str, &str); 3] = [
    ("template_url", "the server fetches nothing: send the template itself"),
    ("files_container", "the server fetches nothing: send the files themselves"),
    ("adopt_stack_data", "adopt what exists with `mortise up --import`"),
];

/// Every update compares with what exists, so `converge` asks for nothing more.
const NEEDLESS: [&str; 3] = ["converge", "existing", "stack_id"];

impl Sent {
    pub fn parse(Upload(body): &Upload) -> Result<Self> {
        let mut sent: Self = serde_json::from_slice(body)
            .map_err(|error| Fault::bad_request(format!("the body is wrong: {error}")))?;
        sent.others.retain(|key, value| !value.is_null() && !NEEDLESS.contains(&key.as_str()));
        match REFUSED.iter().find(|(key, _)| sent.others.contains_key(*key)) {
            Some((key, help)) => Err(Fault::unsupported(&format!("`{key}`"), help)),
            None => Ok(sent),
        }
    }
}

/// What a request starts from.
#[derive(Clone, Copy)]
pub enum Basis<'a> {
    Nothing,
    /// A PUT keeps the stack's settings.
    Settings(&'a Known),
    /// A PATCH keeps all that it does not replace.
    All(&'a Known),
}

pub struct Draft {
    pub source: Source,
    pub definition: Definition,
    pub report: CheckReport,
    submission: Submission,
}

impl Draft {
    pub async fn new(visit: &Visit, mut sent: Sent, basis: Basis<'_>) -> Result<Self> {
        let (app, limits) = (&visit.app, &visit.app.heat.limits);
        let (mut source, mut definition, target) = match basis {
            Basis::Nothing => (Source::default(), Definition::default(), &visit.project.target),
            Basis::Settings(known) => {
                let definition = Definition { tags: Vec::new(), ..known.definition.clone() };
                (Source::default(), definition, &known.status.target)
            }
            Basis::All(known) => {
                let source = app.heat.stacks.source(known).await?;
                (source, known.definition.clone(), &known.status.target)
            }
        };
        take_settings(&sent, &mut definition)?;
        let others = std::mem::take(&mut sent.others);
        let mut kept = std::mem::take(&mut source.parameters);
        kept.retain(|name, _| !sent.clear_parameters.iter().flatten().any(|it| it == name));
        take_source(visit, sent, &mut source)?;
        kept.retain(|name, _| !source.parameters.contains_key(name));
        source.parameters.extend(kept.clone());

        let (submission, report) = loop {
            let submission = source.submission(target, limits)?;
            let report = app.host.check(&visit.token.caller(), submission.clone(), false).await?;
            // An earlier value goes when the template no longer has its parameter.
            let is_declared = |name: &String| report.inputs.iter().any(|it| it.name == *name);
            let before = source.parameters.len();
            source.parameters.retain(|name, _| !kept.contains_key(name) || is_declared(name));
            if source.parameters.len() == before {
                break (submission, report);
            }
        };
        if !report.ok {
            let mut found = report.diagnostics;
            app.withheld.explain_each(&mut found);
            return Err(Fault::invalid(&found, source.describer(limits)));
        }
        describe(&report, &source, &mut definition);
        let unread = others.keys().map(|key| format!("the request's `{key}` is not applied"));
        definition.warnings =
            report.diagnostics.iter().map(source.describer(limits)).chain(unread).collect();
        Ok(Self { source, definition, report, submission })
    }

    pub fn goal(&self, origin: Option<String>) -> Goal {
        Goal::Up(Box::new(Submission { origin, ..self.submission.clone() }), UpOptions::default())
    }

    /// Why it could not be planned or run.
    pub fn fault(&self, visit: &Visit, problem: impl Into<Problem>) -> Fault {
        let problem = visit.app.withheld.explain(problem);
        if problem.diagnostics.is_empty() {
            return problem.into();
        }
        Fault::invalid(&problem.diagnostics, self.source.describer(&visit.app.heat.limits))
    }
}

fn take_source(visit: &Visit, sent: Sent, source: &mut Source) -> Result<()> {
    if let Some(template) = sent.template {
        source.template = template;
    }
    if !source.template.is_object() && !source.template.is_string() {
        return Err(Fault::bad_request("No template specified"));
    }
    source.files.extend(sent.files.unwrap_or_default());
    // Beside a list of files, `environment` is only the client's own merging of them.
    let mut environments = Vec::new();
    for name in sent.environment_files.unwrap_or_default() {
        let missing = || Fault::bad_request(format!("the environment `{name}` is not in `files`"));
        environments.push(source.files.get(&name).cloned().ok_or_else(missing)?);
        source.environment_files.insert(name);
    }
    if environments.is_empty() {
        let is_empty = |it: &Json| it.as_object().is_some_and(|it| it.is_empty()) || it == "";
        environments.extend(sent.environment.filter(|it| !is_empty(it)));
    }
    for environment in environments {
        source.add_environment(environment, &visit.app.heat.limits)?;
    }
    source.parameters.extend(sent.parameters.unwrap_or_default());
    Ok(())
}

fn take_settings(sent: &Sent, definition: &mut Definition) -> Result<()> {
    if let Some(disabled) = &sent.disable_rollback {
        definition.rollback = !flag("disable_rollback", &text(disabled))?;
    }
    if let Some(minutes) = &sent.timeout_mins {
        let minutes: u32 = (text(minutes).parse())
            .map_err(|_| Fault::bad_request("`timeout_mins` must be a whole number"))?;
        definition.timeout_mins = (minutes > 0).then_some(minutes);
    }
    if let Some(tags) = &sent.tags {
        definition.tags = text(tags).split_terminator(',').map(str::to_owned).collect();
        if definition.tags.len() > 50 || definition.tags.iter().any(|it| it.chars().count() > 80) {
            return Err(Fault::bad_request("a stack may have 50 tags, of 80 characters each"));
        }
    }
    Ok(())
}

fn describe(report: &CheckReport, source: &Source, definition: &mut Definition) {
    let shown = |input: &DeclaredInput| match input.secret {
        true => HIDDEN.to_owned(),
        false => text(source.parameters.get(&input.name).unwrap_or(&input.default)),
    };
    let CheckReport { description, inputs, resources, outputs, .. } = report;
    definition.description.clone_from(description);
    definition.parameters = inputs.iter().map(|it| (it.name.clone(), shown(it))).collect();
    definition.hidden = inputs.iter().filter(|it| it.secret).map(|it| it.name.clone()).collect();
    definition.resources =
        resources.iter().map(|it| (it.name.clone(), it.source_type.clone())).collect();
    definition.outputs =
        outputs.iter().map(|it| (it.name.clone(), it.description.clone())).collect();
}

/// Heat shows each parameter as text.
fn text(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(items) if items.iter().all(|it| it.is_string() || it.is_number()) => {
            items.iter().map(text).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    }
}
