//! Finding, listing and showing stacks.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures::StreamExt;
use mortise_model::Json;
use mortise_service::{DeploymentStatus, ResourceStatus};
use serde_json::json;

use super::course::Verb;
use super::draft::HIDDEN;
use super::fault::{Fault, Result};
use super::listing::{Columns, PAGING, Query};
use super::source::{Source, data};
use super::stacks::{Definition, Known, Stack};
use super::visit::{Visit, versioned_root};
use super::{outputs, resources};
use crate::app::Shared;

type Answer = Result<axum::Json<Json>>;

const COLUMNS: &Columns = &[
    ("id", "id"),
    ("name", "stack_name"),
    ("stack_name", "stack_name"),
    ("status", "stack_status"),
    ("stack_status", "stack_status"),
    ("action", "stack_status"),
    ("stack_action", "stack_status"),
    ("username", "stack_owner"),
    ("stack_owner", "stack_owner"),
    ("tenant", "stack_user_project_id"),
    ("creation_time", "creation_time"),
    ("updated_time", "updated_time"),
];

/// Each filter, with whether it looks for all of its tags, and whether they must be there.
const TAG_FILTERS: [(&str, bool, bool); 4] = [
    ("tags", true, true),
    ("tags_any", false, true),
    ("not_tags", true, false),
    ("not_tags_any", false, false),
];

/// No stack is hidden, and a nested template is a part of its parent's.
const SWITCHES: [&str; 5] =
    ["global_tenant", "show_deleted", "show_hidden", "show_nested", "with_count"];

pub async fn versions(State(app): State<Shared>, parts: Parts) -> impl IntoResponse {
    let link = json!({ "rel": "self", "href": versioned_root(&app, &parts) + "/" });
    let version = json!({ "id": "v1.0", "status": "CURRENT", "links": [link] });
    (StatusCode::MULTIPLE_CHOICES, axum::Json(json!({ "versions": [version] })))
}

pub async fn build(_: Visit) -> axum::Json<Json> {
    let build = json!({ "revision": concat!("mortise ", env!("CARGO_PKG_VERSION")) });
    axum::Json(json!({ "api": build, "engine": build }))
}

/// From a stack's name or ID to the URL that has both.
pub async fn redirect(
    visit: Visit,
    part: &str,
    request: Request,
) -> Result<impl IntoResponse + use<>> {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    // Answered while it is still sending, a client would see a broken connection.
    let body = request.into_body().into_data_stream().all(|chunk| async move { chunk.is_ok() });
    tokio::time::timeout(Duration::from_secs(visit.app.settings.body_seconds), body).await.ok();
    let location = visit.url(&visit.stack().await?.stack, &[]) + part + &query;
    Ok((StatusCode::FOUND, [(header::LOCATION, location)]))
}

pub async fn list(visit: Visit, query: Query) -> Answer {
    query.allow(COLUMNS, &[&PAGING, &SWITCHES, &TAG_FILTERS.map(|(name, ..)| name)])?;
    if query.flag("global_tenant")? == Some(true) {
        let message =
            "each project is listed by itself\nhelp: `mortise list` shows all deployments";
        return Err(Fault::new(StatusCode::FORBIDDEN, "Forbidden", message));
    }
    let show_deleted = query.flag("show_deleted")? == Some(true);
    let keep = |row: &Json| {
        let has = |tag| row["tags"].as_array().is_some_and(|all| all.iter().any(|it| it == tag));
        let is_tagged = TAG_FILTERS.iter().all(|(name, all, wanted)| {
            let Some(mut tags) = query.text(name).map(|it| it.split(',')) else { return true };
            *wanted == if *all { tags.all(has) } else { tags.any(has) }
        });
        is_tagged && (show_deleted || row["deletion_time"].is_null()) && query.admits(COLUMNS, row)
    };
    let rows: Vec<_> = visit.stacks().await?.iter().map(|it| summary(&visit, it)).collect();
    let count = rows.iter().filter(|row| keep(row)).count();
    let mut answer = json!({ "stacks": query.page(COLUMNS, rows, keep)? });
    if query.flag("with_count")? == Some(true) {
        answer["count"] = count.into();
    }
    Ok(axum::Json(answer))
}

pub async fn list_in_detail(visit: Visit) -> Answer {
    let all = visit.stacks().await?;
    let live = all.iter().rev().filter(|known| !known.is_deleted());
    Ok(axum::Json(json!({ "stacks": live.map(|it| detail(&visit, it)).collect::<Json>() })))
}

pub async fn stack(visit: Visit, query: Query) -> Answer {
    let known = visit.stack().await?;
    let mut shown = detail(&visit, &known);
    if query.flag("resolve_outputs")? != Some(false) && !known.is_deleted() {
        let keys = known.definition.outputs.keys();
        shown["outputs"] =
            keys.map(|key| outputs::output(&known, key, known.output(key))).collect();
    }
    Ok(axum::Json(json!({ "stack": shown })))
}

pub async fn template(visit: Visit) -> Answer {
    let source = visit.app.heat.stacks.source(&visit.live_stack().await?).await?;
    Ok(axum::Json(data(&source.template, &visit.app.heat.limits)))
}

pub async fn files(visit: Visit) -> Answer {
    let mut source = visit.app.heat.stacks.source(&visit.live_stack().await?).await?;
    // An environment may hold hidden parameters, which only `environment` knows to mask.
    source.files.retain(|name, _| !source.environment_files.contains(name));
    Ok(axum::Json(json!(source.files)))
}

pub async fn environment(visit: Visit) -> Answer {
    let known = visit.live_stack().await?;
    let source = visit.app.heat.stacks.source(&known).await?;
    Ok(axum::Json(merged_environment(&visit, &source, &known.definition)))
}

pub fn merged_environment(visit: &Visit, source: &Source, definition: &Definition) -> Json {
    let mut merged = json!({ "parameters": source.parameters });
    let environments: Vec<_> =
        source.environments.iter().map(|it| data(it, &visit.app.heat.limits)).collect();
    for section in ["parameter_defaults", "resource_registry"] {
        let entries = environments.iter().filter_map(|it| it[section].as_object()).flatten();
        merged[section] = entries.map(|(name, value)| (name, value.clone())).collect();
    }
    for section in ["parameters", "parameter_defaults"] {
        for name in &definition.hidden {
            if let Some(value) = merged[section].get_mut(name) {
                *value = HIDDEN.into();
            }
        }
    }
    merged
}

fn identity(visit: &Visit, stack: &Stack, definition: &Definition) -> Json {
    json!({
        "id": stack.id,
        "stack_name": stack.name,
        "description": definition.description.as_deref().unwrap_or("No description"),
        "links": [visit.link("self", stack, &[])],
        "creation_time": stack.created.to_string(),
        "stack_owner": stack.owner,
        "stack_user_project_id": stack.project,
        "parent": null,
        "tags": definition.tags,
    })
}

/// What can be shown of a stack before it is made.
pub fn definition_fields(visit: &Visit, stack: &Stack, definition: &Definition) -> Json {
    let identity = identity(visit, stack, definition);
    let more = json!({
        "template_description": identity["description"],
        "parameters": definition.parameters,
        "disable_rollback": !definition.rollback,
        "timeout_mins": definition.timeout_mins,
        "capabilities": [],
        "notification_topics": [],
        "deployment": stack.deployment,
        "warnings": definition.warnings,
    });
    joined(identity, more)
}

fn state_fields(known: &Known) -> Json {
    let Known { status, course, began, ended, .. } = known;
    let reason = match ended {
        Some(at) if status.status == DeploymentStatus::Cancelled && known.is_overdue(*at) => {
            "Timed out".to_owned()
        }
        _ => course.reason(&failures(known)),
    };
    json!({
        "stack_status": course.state().to_string(),
        "stack_status_reason": reason,
        "updated_time": (course.verb != Verb::Create).then(|| began.to_string()),
        "deletion_time": ended.filter(|_| known.is_deleted()).map(|at| at.to_string()),
    })
}

fn failures(Known { status, .. }: &Known) -> Vec<String> {
    let failure = |it: &ResourceStatus| Some(resources::failure(&it.name, it.error.as_ref()?));
    let mut all: Vec<_> = status.resources.iter().filter_map(failure).collect();
    if all.is_empty() {
        all.extend(status.last_run.diagnostics.iter().map(|found| found.message.clone()));
    }
    all.truncate(resources::FAILURES_TOLD);
    all
}

fn summary(visit: &Visit, known: &Known) -> Json {
    joined(identity(visit, &known.stack, &known.definition), state_fields(known))
}

fn detail(visit: &Visit, known: &Known) -> Json {
    joined(definition_fields(visit, &known.stack, &known.definition), state_fields(known))
}

fn joined(mut object: Json, more: Json) -> Json {
    if let (Json::Object(fields), Json::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
