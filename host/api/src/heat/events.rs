//! A deployment's events as Heat tells them: each resource and each run begins, and ends.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use axum::http::StatusCode;
use mortise_model::{Address, Json};
use mortise_service::{Action, Event, EventKind, Outline, RunStatus, Time};
use serde_json::json;

use super::course::{Course, Stage, State, Verb};
use super::fault::{Fault, Result};
use super::listing::{Columns, PAGING, Query};
use super::resources::{FAILURES_TOLD, failure, physical_id};
use super::stacks::Known;
use super::visit::Visit;
use crate::paging::MOST_PER_PAGE;

pub const CHANGED: &str = "state changed";

const COLUMNS: &Columns = &[
    ("resource_name", "resource_name"),
    ("resource_type", "resource_type"),
    ("resource_status", "resource_status"),
    ("resource_action", "resource_status"),
    ("event_time", "event_time"),
];

pub struct Happening {
    number: u64,
    pub at: Time,
    /// Its address and our name for its type. None for the stack itself.
    pub resource: Option<(Address, String)>,
    pub state: State,
    reason: String,
}

/// What is known of the run whose events are being read.
struct Telling {
    course: Course,
    planned: HashMap<Address, Outline>,
    begun: HashSet<Address>,
    failures: Vec<String>,
}

impl Telling {
    fn new(course: Course, resources: Vec<Outline>) -> Self {
        let planned = resources.into_iter().map(|it| (it.name.clone(), it)).collect();
        Self { course, planned, begun: HashSet::new(), failures: Vec::new() }
    }

    /// The resource that the event is about, if any, with its new state and the reason.
    fn tell(&mut self, kind: EventKind) -> Option<(Option<Address>, State, String)> {
        let (resource, stage, reason) = match kind {
            EventKind::RunEnded { status, undone_by } => {
                self.course = self.course.ended(status, undone_by);
                let ending = (None, self.course.state(), self.course.reason(&self.failures));
                return (status != RunStatus::Interrupted).then_some(ending);
            }
            EventKind::StepStarted { resource, .. } if self.begun.insert(resource.clone()) => {
                (resource, Stage::InProgress, CHANGED.to_owned())
            }
            // The old object of a replacement goes unmentioned, or the resource would seem gone.
            EventKind::ResourceDone { resource, action }
                if is_removal(action) == (self.verb(&resource) == Verb::Delete) =>
            {
                (resource, Stage::Complete, CHANGED.to_owned())
            }
            EventKind::ResourceFailed { resource, error, .. } => {
                let reason = failure(&resource, &error);
                if self.failures.len() < FAILURES_TOLD {
                    self.failures.push(reason.clone());
                }
                (resource, Stage::Failed, reason)
            }
            _ => return None,
        };
        let state = State(self.verb(&resource), stage);
        Some((Some(resource), state, reason))
    }

    fn verb(&self, resource: &Address) -> Verb {
        match self.planned.get(resource).map(|outline| outline.action) {
            Some(action) if is_removal(action) => Verb::Delete,
            Some(Action::Create) => Verb::Create,
            _ if self.course.verb == Verb::Create => Verb::Create,
            _ => Verb::Update,
        }
    }

    fn typed(&self, resource: Address) -> (Address, String) {
        let type_name = self.planned.get(&resource).map(|it| it.type_name.clone());
        (resource, type_name.unwrap_or_default())
    }
}

fn is_removal(action: Action) -> bool {
    matches!(action, Action::Delete | Action::Forget)
}

/// All that has happened to the stack, oldest first.
pub async fn happenings(visit: &Visit, Known { stack, .. }: &Known) -> Result<Vec<Happening>> {
    let (mut all, mut telling, mut after) = (Vec::new(), None::<Telling>, stack.first_event - 1);
    loop {
        let events =
            visit.app.host.events(&stack.deployment, after, MOST_PER_PAGE, Duration::ZERO).await?;
        let is_last = events.len() < MOST_PER_PAGE;
        for Event { number, run, at, kind } in events {
            after = number;
            let told = match kind {
                EventKind::RunStarted { goal, resources, .. } => {
                    let before = telling.as_ref().map(|it| it.course);
                    let course = Course::begin(goal, run == stack.first_run, before);
                    telling = Some(Telling::new(course, resources));
                    (!course.is_resumed).then(|| (None, course.state(), course.reason(&[])))
                }
                kind => telling.as_mut().and_then(|it| it.tell(kind)),
            };
            let Some(((resource, state, reason), telling)) = told.zip(telling.as_ref()) else {
                continue;
            };
            // What follows belongs to whoever has the name next.
            let is_over = resource.is_none() && state == State::DELETED;
            let resource = resource.map(|it| telling.typed(it));
            all.push(Happening { number, at, resource, state, reason });
            if is_over {
                return Ok(all);
            }
        }
        if is_last {
            return Ok(all);
        }
    }
}

/// Of the resource that the path names, if it does.
pub async fn list(visit: Visit, query: Query) -> Result<axum::Json<Json>> {
    query.allow(COLUMNS, &[&PAGING, &["nested_depth"]])?;
    let known = visit.stack().await?;
    let rows = rows(&visit, &known).await?;
    if let Some(name) = visit.part("resource").filter(|_| rows.is_empty()) {
        let message = format!("No events found for resource {name}");
        return Err(Fault::new(StatusCode::NOT_FOUND, "HTTPNotFound", message));
    }
    let mut events = query.page(COLUMNS, rows, |row| query.admits(COLUMNS, row))?;
    events.iter_mut().for_each(|event| add_links(&visit, &known, event));
    Ok(axum::Json(json!({ "events": events })))
}

pub async fn show(visit: Visit) -> Result<axum::Json<Json>> {
    let (known, id) = (visit.stack().await?, visit.part("event").unwrap_or_default());
    let event = rows(&visit, &known).await?.into_iter().find(|row| row["id"] == id);
    let mut event = event.ok_or_else(|| Fault::not_found("Event", id))?;
    add_links(&visit, &known, &mut event);
    Ok(axum::Json(json!({ "event": event })))
}

async fn rows(visit: &Visit, known: &Known) -> Result<Vec<Json>> {
    let Known { stack, definition, status, .. } = known;
    // Earlier events may be of objects that have been replaced, so only the last has the ID.
    let mut ids: HashMap<_, _> = status.resources.iter().map(|it| (&it.name, it)).collect();
    let mut rows = Vec::new();
    for Happening { number, at, resource, state, reason } in
        happenings(visit, known).await?.into_iter().rev()
    {
        let (name, type_name, id) = match &resource {
            None => (stack.name.as_str(), "OS::Heat::Stack", Some(stack.id.clone())),
            Some((address, ours)) => {
                let (name, id) = (address.as_str(), ids.remove(address).map(physical_id));
                if definition.is_added(name) && state.1 != Stage::Failed {
                    continue;
                }
                (name, definition.type_of(name, ours), id)
            }
        };
        if visit.part("resource").is_none_or(|it| it == name || it == definition.root_of(name)) {
            rows.push(json!({
                "id": format!("{}{number:012x}", &stack.id[..24]),
                "event_time": at.to_string(),
                "resource_name": name,
                "logical_resource_id": name,
                "physical_resource_id": id,
                "resource_type": type_name,
                "resource_status": state.to_string(),
                "resource_status_reason": reason,
            }));
        }
    }
    rows.reverse();
    Ok(rows)
}

/// `root_stack` tells a client that it need not look for the events of nested stacks.
fn add_links(visit: &Visit, Known { stack, .. }: &Known, event: &mut Json) {
    let [id, name] = ["id", "resource_name"].map(|key| event[key].as_str().unwrap_or_default());
    event["links"] = json!([
        visit.link("self", stack, &["resources", name, "events", id]),
        visit.link("resource", stack, &["resources", name]),
        visit.link("stack", stack, &[]),
        visit.link("root_stack", stack, &[]),
    ]);
}
