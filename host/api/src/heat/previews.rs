//! What a template declares and what a change would do: `check` and `plan` in Heat's forms.

use std::collections::HashMap;

use axum::http::Method;
use indexmap::IndexMap;
use mortise_model::Json;
use mortise_service::{Action, DeclaredInput, Plan};
use serde_json::json;

use super::changes::{basis, vacancy};
use super::draft::{Basis, Draft, HIDDEN, Sent};
use super::fault::Result;
use super::show::{definition_fields, merged_environment};
use super::stacks::Stack;
use super::visit::Visit;
use crate::http::body::{Body, Upload};

/// Keywords of JSON Schema, with Heat's names for them.
const CONSTRAINTS: [(&str, &str); 10] = [
    ("enum", "AllowedValues"),
    ("pattern", "AllowedPattern"),
    ("minimum", "MinValue"),
    ("maximum", "MaxValue"),
    ("minLength", "MinLength"),
    ("maxLength", "MaxLength"),
    ("minItems", "MinLength"),
    ("maxItems", "MaxLength"),
    ("multipleOf", "Step"),
    ("x-help", "ConstraintDescription"),
];

pub async fn validate(visit: Visit, Body(body): Body<Upload>) -> Result<axum::Json<Json>> {
    let Draft { source, definition, report, .. } =
        Draft::new(&visit, Sent::parse(&body)?, Basis::Nothing).await?;
    let described = |it: &DeclaredInput| parameter(it, source.parameters.get(&it.name));
    Ok(axum::Json(json!({
        "Description": report.description.as_deref().unwrap_or("No description"),
        "Parameters": report.inputs.iter().map(|it| (&it.name, described(it))).collect::<Json>(),
        "Environment": merged_environment(&visit, &source, &definition),
        "Warnings": definition.warnings,
    })))
}

fn parameter(input: &DeclaredInput, given: Option<&Json>) -> Json {
    let schema = &input.schema;
    let kind = match schema["type"].as_str() {
        Some("string") => "String",
        Some("number" | "integer") => "Number",
        Some("boolean") => "Boolean",
        Some("array") => "CommaDelimitedList",
        _ => "Json",
    };
    let mut shown = json!({
        "Type": kind,
        "Description": input.description.as_deref().unwrap_or_default(),
        "Label": input.name,
        "NoEcho": input.secret.to_string(),
    });
    for (key, value) in [("Default", (!input.required).then_some(&input.default)), ("Value", given)]
    {
        if let Some(value) = value {
            shown[key] = if input.secret { HIDDEN.into() } else { value.clone() };
        }
    }
    let parts = [schema].into_iter().chain(schema["allOf"].as_array().into_iter().flatten());
    for part in parts.flat_map(|part| [part, &part["items"]]) {
        for (keyword, name) in CONSTRAINTS {
            if let Some(value) = part.get(keyword) {
                shown[name] = value.clone();
            }
        }
    }
    shown
}

pub async fn create(visit: Visit, Body(body): Body<Upload>) -> Result<axum::Json<Json>> {
    let sent = Sent::parse(&body)?;
    let stack = vacancy(&visit, sent.stack_name.clone()).await?.0;
    let stack = Stack { id: "None".to_owned(), ..stack };
    let draft = Draft::new(&visit, sent, Basis::Nothing).await?;
    let plan = plan(&visit, &stack, &draft).await?;
    let definition = &draft.definition;
    let changes = plan.changes.iter().filter(|it| !definition.is_added(it.resource.as_str()));
    let resources = changes.map(|change| {
        let name = change.resource.as_str();
        let mut shown = resource(&visit, &stack, name, definition.type_of(name, &change.type_name));
        shown["properties"] =
            change.properties.iter().map(|it| (&it.property, it.after.clone())).collect();
        shown
    });
    let mut shown = definition_fields(&visit, &stack, definition);
    shown["resources"] = resources.collect();
    Ok(axum::Json(json!({ "stack": shown })))
}

pub async fn update(
    visit: Visit,
    method: Method,
    Body(body): Body<Upload>,
) -> Result<axum::Json<Json>> {
    let known = visit.live_stack().await?;
    let draft = Draft::new(&visit, Sent::parse(&body)?, basis(&method, &known)).await?;
    let plan = plan(&visit, &known.stack, &draft).await?;

    let planned: HashMap<_, _> = plan.changes.iter().map(|it| (&it.resource, it.action)).collect();
    let existing = known.status.resources.iter().map(|it| (&it.name, &it.type_name));
    let changing = plan.changes.iter().map(|it| (&it.resource, &it.type_name));
    let mut groups =
        json!({ "added": [], "deleted": [], "replaced": [], "unchanged": [], "updated": [] });
    for (address, ours) in existing.chain(changing).collect::<IndexMap<_, _>>() {
        let (group, definition) = match planned.get(address) {
            Some(Action::Create) => ("added", &draft.definition),
            Some(Action::Delete | Action::Forget) => ("deleted", &known.definition),
            Some(Action::Replace) => ("replaced", &draft.definition),
            Some(Action::Update | Action::Restart | Action::Finish) => {
                ("updated", &draft.definition)
            }
            Some(Action::Keep | Action::Act) | None => ("unchanged", &draft.definition),
        };
        let name = address.as_str();
        if let Some(group) = groups[group].as_array_mut().filter(|_| !definition.is_added(name)) {
            group.push(resource(&visit, &known.stack, name, definition.type_of(name, ours)));
        }
    }
    Ok(axum::Json(json!({ "resource_changes": groups })))
}

async fn plan(visit: &Visit, stack: &Stack, draft: &Draft) -> Result<Plan> {
    let caller = visit.token.caller();
    let plan = visit.app.host.plan(&caller, &stack.deployment, draft.goal(None), false).await;
    plan.map_err(|error| draft.fault(visit, error))
}

fn resource(visit: &Visit, stack: &Stack, name: &str, type_name: &str) -> Json {
    json!({
        "resource_name": name,
        "resource_type": type_name,
        "stack_name": stack.name,
        "resource_identity": {
            "tenant": visit.project.id,
            "stack_name": stack.name,
            "stack_id": stack.id,
            "path": format!("/resources/{name}"),
        },
    })
}
