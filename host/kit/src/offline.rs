//! The checks that make nothing.

use mortise_model::manifest::Step;
use mortise_model::plugin::{Change, Diff, Finding, Request};
use mortise_model::value::child_pointer;
use mortise_model::{Failure, Json, Severity, machine};

use crate::report::Fault;
use crate::schema;
use crate::subject::Subject;

pub fn manifest(subject: &Subject) -> Result<(), Fault> {
    let (spec, asked) = (subject.spec, &subject.kit.plugin.manifest().capabilities);
    let describes_a_map = |schema: &Json| schema.get("type").is_none_or(|it| it == "object");
    let late = schema::properties(&spec.config).filter(|(_, it)| it["x-late"] == true);
    let late: Vec<_> = late.map(|(name, _)| name.as_str()).collect();
    let rules = [
        (spec.steps.contains(&Step::Create), "`steps` lacks `create`", "every type needs it"),
        (
            describes_a_map(&spec.config) && describes_a_map(&spec.outputs),
            "the config and the outputs must each be an object",
            "give both schemas `\"type\": \"object\"`",
        ),
        (
            !spec.machine || schema::lists(&spec.outputs, machine::LOGIN_OUTPUT),
            "it is a machine, and has no output `login`",
            "add it, as in `wit/types/instance.json`",
        ),
        (
            !spec.machine || asked.ssh_machines || asked.local_machines,
            "it is a machine that nothing could log in to",
            "ask for the capability `ssh_machines` or `local_machines`",
        ),
        (
            late.is_empty() || spec.steps.contains(&Step::Update),
            "a property is `x-late`, and there is no `update` to set it",
            "add the step, or remove the mark",
        ),
        (
            !schema::required(&spec.config).any(|name| late.contains(&name)),
            "a property is both `x-late` and required",
            "`create` must work without it, so make it optional",
        ),
    ];
    match rules.into_iter().find(|(kept, ..)| !kept) {
        Some((_, message, help)) => Err(Fault::new(message, help)),
        None => Ok(()),
    }
}

pub async fn validate(subject: &Subject<'_>, configs: &[Json]) -> Result<(), Fault> {
    for (config, number) in configs.iter().zip(1..) {
        let result = validate_one(subject, config).await;
        result.map_err(|fault| match subject.improvised {
            true => Fault::new(
                format!("the type has no examples, and with an empty config {}", fault.message),
                "list `examples` in its manifest, or give configs with `--config FILE`",
            ),
            false => fault.when(&format!("with config {number}")),
        })?;
    }
    Ok(())
}

async fn validate_one(subject: &Subject<'_>, config: &Json) -> Result<(), Fault> {
    if let Some(misfit) = config_misfit(subject, config) {
        let message = format!("the schema refuses it: {misfit}");
        return Err(Fault::new(message, "mend the config, or the schema in the manifest"));
    }
    let (plugin, request) = (&subject.kit.plugin, subject.proposal(config));
    let reach = subject.reach(&request.id);
    no_errors("validate", plugin.validate(&request, &reach).await)?;
    no_errors("preflight", plugin.preflight(&request, &reach).await)
}

/// As in a blueprint, a property that the schema does not list is a mistake.
pub fn config_misfit(subject: &Subject, config: &Json) -> Option<String> {
    let Some(given) = config.as_object() else { return Some("it is not a map".to_owned()) };
    let schema = &subject.spec.config;
    let is_open = schema.get("additionalProperties").is_some_and(|it| *it != false);
    let stray = given.keys().find(|name| !is_open && !schema::lists(schema, name));
    stray.map(|name| format!("`{name}` is not a property")).or(schema::misfit(schema, config))
}

fn no_errors(call: &str, found: Result<Vec<Finding>, Failure>) -> Result<(), Fault> {
    let found = found.map_err(|failure| Fault::failed(call, failure))?;
    match found.into_iter().find(|it| it.severity == Severity::Error && it.provided.is_none()) {
        None => Ok(()),
        Some(Finding { message, help, .. }) => {
            Err(Fault { message: format!("`{call}` found an error: {message}"), help })
        }
    }
}

pub async fn empty_diff(subject: &Subject<'_>) -> Result<(), Fault> {
    for (config, number) in subject.configs.iter().zip(1..) {
        let request = Request { previous: config.clone(), ..subject.proposal(config) };
        if let Some(Change { property, .. }) = subject.diff(&request).await?.changes.first() {
            return Err(Fault::new(
                format!(
                    "`diff` of config {number} with itself is not empty: it names `{property}`"
                ),
                "equal configs must have no changes, or every plan would change the resource",
            ));
        }
    }
    Ok(())
}

/// A plan that was made before a value was known must not promise less than then happens.
pub async fn unknown_values(subject: &Subject<'_>, configs: &[Json]) -> Result<(), Fault> {
    for (previous, config) in configs.iter().zip(&configs[1..]) {
        let known = Request { previous: previous.clone(), ..subject.proposal(config) };
        for change in subject.diff(&known).await?.changes {
            let when = format!("with `{}` unknown", change.property);
            unknown_value(subject, known.clone(), &change).await.map_err(|it| it.when(&when))?;
        }
    }
    Ok(())
}

async fn unknown_value(
    subject: &Subject<'_>,
    mut request: Request,
    known: &Change,
) -> Result<(), Fault> {
    request.config[&known.property] = Json::Null;
    request.unknown = vec![child_pointer("", &known.property)];
    let Diff { changes, .. } = subject.diff(&request).await?;
    if !changes.iter().any(|it| it.property == known.property && it.effect >= known.effect) {
        return Err(Fault::new(
            "`diff` promises less than it does once the value is known",
            "count each property in the request's `unknown` as changed, with its greatest effect",
        ));
    }
    request.previous = Json::Null;
    no_errors("validate", subject.kit.plugin.validate(&request, &subject.reach(&request.id)).await)
}
