//! A stack's resources, as its template declares them, and signals to them.

use std::collections::{BTreeSet, HashMap};

use axum::extract::Request;
use axum::http::StatusCode;
use indexmap::IndexMap;
use mortise_model::{Address, Diagnostic, Json};
use mortise_service::{ResourceState, ResourceStatus, Time};
use serde_json::json;

use super::course::{Stage, State};
use super::events::{CHANGED, happenings};
use super::fault::{Fault, Result};
use super::listing::{Columns, Query};
use super::stacks::Known;
use super::visit::Visit;

/// How many failures a stack's reason names.
pub const FAILURES_TOLD: usize = 5;

const COLUMNS: &Columns = &[
    ("name", "resource_name"),
    ("type", "resource_type"),
    ("status", "resource_status"),
    ("action", "resource_status"),
    ("physical_resource_id", "physical_resource_id"),
];

pub fn failure(resource: &Address, error: &Diagnostic) -> String {
    let help = error.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    format!("resources.{resource}: {}{help}", error.message)
}

/// The cloud's ID for it, or else ours.
pub fn physical_id(resource: &ResourceStatus) -> String {
    let ours = resource.object.as_ref().map(|id| id.as_str());
    resource.outputs["id"].as_str().or(ours).unwrap_or_default().to_owned()
}

/// What the events say of one resource.
#[derive(Clone, Copy)]
struct Life {
    began: Time,
    changed: Time,
    state: State,
}

pub async fn list(visit: Visit, query: Query) -> Result<axum::Json<Json>> {
    query.allow(COLUMNS, &[&["nested_depth", "with_detail"]])?;
    let (is_nested, is_detailed) =
        (query.number("nested_depth")? > Some(0), query.flag("with_detail")? == Some(true));
    let mut rows = rows(&visit, &visit.stack().await?, is_detailed).await?;
    rows.retain(|row| {
        (is_nested || row["parent_resource"].is_null()) && query.admits(COLUMNS, row)
    });
    Ok(axum::Json(json!({ "resources": rows })))
}

pub async fn show(visit: Visit) -> Result<axum::Json<Json>> {
    let (known, name) = (visit.stack().await?, visit.part("resource").unwrap_or_default());
    let row = rows(&visit, &known, true).await?.into_iter().find(|it| it["resource_name"] == name);
    let row = row.ok_or_else(|| Fault::not_found("Resource", name))?;
    Ok(axum::Json(json!({ "resource": row })))
}

pub async fn signal(visit: Visit, request: Request) -> Result<axum::Json<Json>> {
    let (known, name) = (visit.live_stack().await?, visit.part("resource").unwrap_or_default());
    let resource = current(&known).find(|it| it.name.as_str() == name);
    let resource = resource.ok_or_else(|| Fault::not_found("Resource", name))?;
    visit.token.require_target(&resource.target)?;
    let receipt = match &resource.object {
        Some(owner) => visit.app.inbox.receiver().deliver(owner, request).await?,
        None => None,
    };
    receipt.map(|_| axum::Json(Json::Null)).ok_or_else(|| {
        let message = format!(
            "`{name}` takes no signals\nhelp: signal a wait condition's handle, once it exists"
        );
        Fault::new(StatusCode::BAD_REQUEST, "ResourceActionNotSupported", message)
    })
}

fn current(known: &Known) -> impl Iterator<Item = &ResourceStatus> {
    let all = known.status.resources.iter();
    all.filter(|it| it.status != ResourceState::Replaced)
}

/// A row for each declared resource. A group or a nested template is followed by its members.
async fn rows(visit: &Visit, known: &Known, is_detailed: bool) -> Result<Vec<Json>> {
    let Known { stack, definition, .. } = known;
    let lives = lives(visit, known).await?;
    let mut declared = IndexMap::<_, Vec<_>>::new();
    let mut required_by = HashMap::<_, BTreeSet<_>>::new();
    for resource in current(known).filter(|it| !definition.is_added(it.name.as_str())) {
        let root = definition.root_of(resource.name.as_str());
        declared.entry(root).or_default().push(resource);
        let needed = resource.depends_on.iter().map(|it| definition.root_of(it.as_str()));
        for other in needed.filter(|other| *other != root) {
            required_by.entry(other).or_default().insert(root);
        }
    }
    let row = |name: &str, members: &[&ResourceStatus]| {
        let itself = members.iter().find(|it| it.name.as_str() == name);
        let lives: Vec<_> = members.iter().filter_map(|it| lives.get(&it.name)).collect();
        let error = members.iter().find_map(|it| Some(failure(&it.name, it.error.as_ref()?)));
        let state = state(known, &lives, members.len());
        let reason = error.or(state.map(|_| CHANGED.to_owned())).unwrap_or_default();
        let mut row = json!({
            "resource_name": name,
            "logical_resource_id": name,
            "physical_resource_id": itself.map(|it| physical_id(it)).unwrap_or_default(),
            "resource_type": definition.type_of(name, &members[0].type_name),
            "resource_status": state.map_or("INIT_COMPLETE".to_owned(), |it| it.to_string()),
            "resource_status_reason": reason,
            "creation_time": lives.iter().map(|it| it.began).min().unwrap_or(stack.created).to_string(),
            "updated_time": lives.iter().map(|it| it.changed).max().unwrap_or(stack.created).to_string(),
            "required_by": required_by.get(name).cloned().unwrap_or_default(),
            "links": [visit.link("self", stack, &["resources", name]), visit.link("stack", stack, &[])],
        });
        if is_detailed {
            row["description"] = "".into();
            row["attributes"] = itself.map_or(json!({}), |it| it.outputs.clone());
        }
        row
    };
    let mut rows = Vec::new();
    for (root, members) in declared {
        rows.push(row(root, &members));
        for member in members.into_iter().filter(|it| it.name.as_str() != root) {
            let mut nested = row(member.name.as_str(), &[member]);
            nested["parent_resource"] = root.into();
            rows.push(nested);
        }
    }
    Ok(rows)
}

async fn lives(visit: &Visit, known: &Known) -> Result<HashMap<Address, Life>> {
    let mut lives = HashMap::<_, Life>::new();
    for happening in happenings(visit, known).await? {
        let (at, state) = (happening.at, happening.state);
        match happening.resource {
            Some((address, _)) if state == State::DELETED => drop(lives.remove(&address)),
            Some((address, _)) => {
                let began = lives.get(&address).map_or(at, |life| life.began);
                lives.insert(address, Life { began, changed: at, state });
            }
            None => {}
        }
    }
    Ok(lives)
}

/// The state of so many members together. None if no run has come to any.
fn state(known: &Known, lives: &[&Life], members: usize) -> Option<State> {
    let verb = lives.iter().max_by_key(|life| life.changed)?.state.0;
    let any = |stage| lives.iter().any(|life| life.state.1 == stage);
    let is_unfinished = any(Stage::InProgress) || lives.len() < members;
    let stage = match known.course.state().1 {
        _ if any(Stage::Failed) => Stage::Failed,
        _ if !is_unfinished => Stage::Complete,
        // A run that was cancelled leaves some neither done nor failed.
        stage => stage,
    };
    Some(State(verb, stage))
}
