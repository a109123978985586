//! Creating, updating, deleting and cancelling.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use mortise_model::Json;
use mortise_service::{DeploymentStatus, ErrorKind, Goal, Order, Time, Work};
use serde_json::json;

use super::course::{Stage, State, Verb};
use super::draft::{Basis, Draft, Sent};
use super::fault::{Fault, Result};
use super::stacks::{Known, Stack, status_of};
use super::visit::Visit;
use crate::http::answer::Created;
use crate::http::body::{Body, Upload};
use crate::problem::{self, Code, Problem};
use crate::routes::launch;
use crate::turns::Turn;

/// How long a cancelled run has to stop, for the one that is to follow it.
const STOPPING: Duration = Duration::from_secs(60);
/// Under `/stacks`, these paths mean something else.
const RESERVED: [&str; 2] = ["detail", "preview"];

pub async fn create(visit: Visit, Body(body): Body<Upload>) -> Result<Created<Json>> {
    let (sent, stacks) = (Sent::parse(&body)?, &visit.app.heat.stacks);
    let (stack, _turn) = vacancy(&visit, sent.stack_name.clone()).await?;
    let mut draft = Draft::new(&visit, sent, Basis::Nothing).await?;
    let earlier = stacks.get(&stack.deployment).await?;
    if let Some(earlier) = earlier.clone().filter(|it| !it.is_cleared) {
        stacks.clear(earlier).await?;
    }
    stacks.put(&stack).await?;
    if let Err(problem) = deploy(&visit, &stack, &mut draft, stack.first_run).await {
        // After a failure of the store, the run may have been recorded all the same.
        if problem.code != Code::Unavailable {
            stacks.remove(&stack).await?;
            if let Some(earlier) = earlier {
                stacks.put(&earlier).await?;
            }
        }
        return Err(draft.fault(&visit, problem));
    }
    let made = json!({ "id": stack.id, "links": [visit.link("self", &stack, &[])] });
    Ok(Created(visit.url(&stack, &[]), json!({ "stack": made })))
}

/// The stack that would have this name, and the turn that keeps the name free for it.
pub async fn vacancy(visit: &Visit, name: Option<String>) -> Result<(Stack, Turn)> {
    let name = name.ok_or_else(|| Fault::bad_request("No stack name specified"))?;
    let fits = name.starts_with(|it: char| it.is_ascii_alphabetic()) && !RESERVED.contains(&&*name);
    let Some(deployment) = visit.deployment_for(&name).filter(|_| fits) else {
        let message = format!(
            "`{name}` cannot name a stack\nhelp: use up to {} letters, digits, `_`, `.` and `-`, \
             starting with a letter, and neither `detail` nor `preview`",
            64 - visit.project.prefix.len()
        );
        return Err(Fault::new(StatusCode::BAD_REQUEST, "StackValidationFailed", message));
    };
    let (stacks, host) = (&visit.app.heat.stacks, visit.app.host.as_ref());
    visit.token.require_deployment(host, &deployment).await?;
    let turn = stacks.turn(&deployment).await?;
    let exists = |message| Err(Fault::new(StatusCode::CONFLICT, "StackExists", message));
    if let Some(stack) = stacks.get(&deployment).await?
        && stacks.know(host, stack).await?.is_some_and(|known| !known.is_deleted())
    {
        return exists(format!("The Stack ({name}) already exists."));
    }
    let (last_run, last_event) = match status_of(host, &deployment).await? {
        None => (0, 0),
        Some(it) if it.status == DeploymentStatus::Destroyed => (it.last_run.number, it.last_event),
        Some(_) => return exists(format!("The name ({name}) is taken by a deployment.")),
    };
    let stack = Stack {
        id: Stack::new_id(),
        name,
        project: visit.project.id.clone(),
        owner: visit.user.clone(),
        created: Time::now(),
        deployment,
        first_run: last_run + 1,
        first_event: last_event + 1,
        is_cleared: false,
    };
    Ok((stack, turn))
}

pub fn basis<'a>(method: &Method, known: &'a Known) -> Basis<'a> {
    if method == Method::PATCH { Basis::All(known) } else { Basis::Settings(known) }
}

pub async fn update(visit: Visit, method: Method, Body(body): Body<Upload>) -> Result<StatusCode> {
    let sent = Sent::parse(&body)?;
    let (known, _turn) = hold(&visit).await?;
    if known.status.status == DeploymentStatus::Running {
        let (name, verb) = (&known.stack.name, known.course.verb);
        let message = format!("Stack {name} already has an action ({verb}) in progress.");
        return Err(Fault::new(StatusCode::CONFLICT, "ActionInProgress", message));
    }
    let mut draft = Draft::new(&visit, sent, basis(&method, &known)).await?;
    let deployed = deploy(&visit, &known.stack, &mut draft, known.status.last_run.number + 1).await;
    deployed.map(|()| StatusCode::ACCEPTED).map_err(|problem| draft.fault(&visit, problem))
}

/// As in Heat, it does not wait for a create or an update to finish.
pub async fn delete(visit: Visit) -> Result<StatusCode> {
    let (known, _turn) = hold(&visit).await?;
    if known.status.status == DeploymentStatus::Running {
        if known.course.verb == Verb::Delete {
            return Ok(StatusCode::NO_CONTENT);
        }
        stop(&visit, &known).await?;
    }
    start(&visit, &known.stack, Goal::Down, false).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn act(visit: Visit, Body(Upload(body)): Body<Upload>) -> Result<StatusCode> {
    let sent: serde_json::Map<String, Json> = serde_json::from_slice(&body).unwrap_or_default();
    let [action] = sent.keys().collect::<Vec<_>>()[..] else {
        return Err(Fault::bad_request("the body must be an object whose one key is the action"));
    };
    let (known, _turn) = hold(&visit).await?;
    match (action.as_str(), known.course.state()) {
        ("cancel_without_rollback", State(Verb::Create | Verb::Update, Stage::InProgress)) => {
            visit.app.host.cancel(&visit.token.caller(), &known.stack.deployment).await?;
        }
        ("cancel_update", State(Verb::Update, Stage::InProgress)) => {
            stop(&visit, &known).await?;
            start(&visit, &known.stack, Goal::Rollback { revision: None }, false).await?;
        }
        ("cancel_update" | "cancel_without_rollback", state) => {
            let what = format!("`{action}` of a stack that is {state}");
            return Err(Fault::unsupported(&what, "update the stack, or delete it"));
        }
        _ => {
            let help = "the actions are `cancel_update` and `cancel_without_rollback`";
            return Err(Fault::unsupported(&format!("the action `{action}`"), help));
        }
    }
    Ok(StatusCode::OK)
}

/// The path's stack, as it is once no other request is changing it.
async fn hold(visit: &Visit) -> Result<(Known, Turn)> {
    let turn = visit.app.heat.stacks.turn(&visit.live_stack().await?.stack.deployment).await?;
    Ok((visit.live_stack().await?, turn))
}

async fn deploy(visit: &Visit, stack: &Stack, draft: &mut Draft, run: u32) -> problem::Result<()> {
    draft.definition.run = run;
    visit.app.heat.stacks.define(stack, &draft.definition, &draft.source).await?;
    start(visit, stack, draft.goal(Some(stack.origin(run))), draft.definition.rollback).await
}

async fn start(visit: &Visit, stack: &Stack, goal: Goal, rollback: bool) -> problem::Result<()> {
    let order = Order { work: Work::Goal { goal, approved: None }, rollback };
    let order = async { Ok((stack.deployment.clone(), order)) };
    launch(&visit.app, &visit.token, None, order).await.map(drop)
}

/// Cancels the run under way, and waits for its end.
async fn stop(visit: &Visit, known: &Known) -> Result<()> {
    let (host, name) = (&visit.app.host, &known.stack.deployment);
    let stopped = async {
        loop {
            let status = host.status(name).await?;
            if status.status != DeploymentStatus::Running {
                return Ok(());
            }
            match host.cancel(&visit.token.caller(), name).await {
                // A conflict means that it has just ended by itself.
                Err(error) if error.kind != ErrorKind::Conflict => return Err(Fault::from(error)),
                _ => host.events(name, status.last_event, 1, Duration::from_secs(1)).await?,
            };
        }
    };
    tokio::time::timeout(STOPPING, stopped).await.map_err(|_| {
        Problem::new(Code::Busy, format!("the stack's {} has yet to stop", known.course.verb))
            .help("it has been cancelled: send the request again")
    })?
}
