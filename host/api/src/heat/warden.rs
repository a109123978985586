//! Ends the runs that pass their stack's time limit, and clears up after deleted stacks.
//!
//! It goes by the store, so both hold across a restart, and after a plain `mortise down`.

use std::collections::HashMap;
use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_service::{Caller, DeploymentStatus, Result, Time};

use super::course::{Stage, State, Verb};
use super::stacks::status_of;
use crate::app::{App, Shared};

const ROUND: Duration = Duration::from_secs(5);

pub async fn watch(app: Shared) {
    loop {
        tokio::time::sleep(ROUND).await;
        if let Err(error) = round(&app).await {
            tracing::error!(%error, "cannot look after stacks");
        }
    }
}

async fn round(app: &App) -> Result<()> {
    let mut stacks = app.heat.stacks.all("").await?;
    stacks.retain(|stack| !stack.is_cleared);
    if stacks.is_empty() {
        return Ok(());
    }
    let all = app.all_deployments().await?;
    let statuses: HashMap<_, _> = all.iter().map(|it| (&it.name, it.status)).collect();
    for stack in stacks {
        let status = statuses.get(&stack.deployment);
        if matches!(status, None | Some(DeploymentStatus::Running | DeploymentStatus::Destroyed))
            && let Err(error) = tend(app, &stack.deployment).await
        {
            tracing::warn!(deployment = %stack.deployment, %error, "cannot look after a stack");
        }
    }
    Ok(())
}

async fn tend(app: &App, deployment: &DeploymentName) -> Result<()> {
    let (stacks, host) = (&app.heat.stacks, app.host.as_ref());
    let _turn = stacks.turn(deployment).await?;
    let Some(stack) = stacks.get(deployment).await? else { return Ok(()) };
    let Some(known) = stacks.know(host, stack.clone()).await? else {
        // While the deployment lasts, a rollback can make it the stack again.
        let status = status_of(host, deployment).await?;
        let is_gone = status.is_none_or(|it| it.status == DeploymentStatus::Destroyed);
        return if is_gone { stacks.clear(stack).await } else { Ok(()) };
    };
    match known.course.state() {
        State::DELETED => stacks.clear(stack).await,
        State(Verb::Create | Verb::Update, Stage::InProgress) if known.is_overdue(Time::now()) => {
            let caller = Caller { name: known.status.last_run.who, targets: None };
            host.cancel(&caller, deployment).await.map(drop)
        }
        _ => Ok(()),
    }
}
