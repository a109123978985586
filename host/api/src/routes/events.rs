//! A deployment's events, as pages and as a stream. Both read the store by number, so a client
//! that comes back with the last number it saw loses none and sees none twice.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures::{StreamExt, stream};
use mortise_model::DeploymentName;
use mortise_service::{Event, EventKind, RunStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;

use crate::access::scope::Token;
use crate::app::{App, Shared};
use crate::http::answer::EventStream;
use crate::http::extract::{LastEventId, Path, Query};
use crate::http::route::{Route, VIEWER};
use crate::paging::Limit;
use crate::problem::{Code, Problem, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long a quiet stream goes without looking at its token again.
const RECHECK: Duration = Duration::from_secs(1);
const BATCH: usize = 256;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "listEvents",
            "GET /v1/deployments/{deployment}/events",
            VIEWER,
            list,
            "List events, oldest first\nThe last one's `number` is the `after` of the next page.",
        ),
        Route::new(
            "streamEvents",
            "GET /v1/deployments/{deployment}/events/stream",
            VIEWER,
            follow,
            "Follow events\n\
             Server-sent events: each message's `id` is the event's number, and its `data` is \
             the event as JSON. The stream ends if the server stops or the token does.",
        ),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct EventsQuery {
    /// Give only the events whose numbers are above this.
    after: u64,
    limit: Limit,
    /// If there are none yet, wait this many milliseconds for one. The server waits 30 s at most.
    wait: u32,
}

async fn list(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Query(EventsQuery { after, limit, wait }): Query<EventsQuery>,
) -> Result<Json<Vec<Event>>> {
    let wait = Duration::from_millis(wait.into()).min(LONGEST_WAIT);
    next_events(&app, &token, &name, after, limit.get(), wait).await.map(Json)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StreamQuery {
    /// Send only the events whose numbers are above this.
    after: u64,
    /// Send only this run's events, and end when it does.
    run: Option<u32>,
}

async fn follow(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Query(StreamQuery { after, run }): Query<StreamQuery>,
    LastEventId(last_seen): LastEventId,
) -> Result<EventStream> {
    let mut after = last_seen.unwrap_or(after);
    match run {
        Some(run) => after = after.max(app.host.run(&name, run).await?.first_event - 1),
        None => drop(app.host.status(&name).await?),
    }
    let permit = app.streams.clone().try_acquire_owned().map_err(|_| {
        let detail = format!("the server has its limit of {} streams open", app.settings.streams);
        Problem::new(Code::RateLimited, detail)
            .help("close one, or raise `streams` under [server] in config.toml")
    })?;
    let follower = Follower { app, token, name, run, after, ended: false, _permit: permit };
    let batches = stream::unfold(follower, |mut follower| async {
        // An error ends the stream. The client learns why when it comes back.
        let batch = if follower.ended { None } else { follower.next_batch().await.ok() }?;
        Some((stream::iter(batch), follower))
    });
    Ok(EventStream(batches.flatten().boxed()))
}

struct Follower {
    app: Shared,
    token: Token,
    name: DeploymentName,
    run: Option<u32>,
    after: u64,
    ended: bool,
    _permit: OwnedSemaphorePermit,
}

impl Follower {
    async fn next_batch(&mut self) -> Result<Vec<Event>> {
        let mut events = self.read(RECHECK).await?;
        if events.is_empty() && self.is_over().await? {
            // What was written just before the end has yet to be read.
            events = self.read(Duration::ZERO).await?;
            self.ended = events.is_empty();
        }
        self.after = events.last().map_or(self.after, |last| last.number);
        if let Some(run) = self.run {
            let is_past =
                |it: &Event| it.run > run || matches!(it.kind, EventKind::RunEnded { .. });
            self.ended |= events.iter().any(is_past);
            events.retain(|event| event.run == run);
        }
        Ok(events)
    }

    async fn read(&self, wait: Duration) -> Result<Vec<Event>> {
        next_events(&self.app, &self.token, &self.name, self.after, BATCH, wait).await
    }

    async fn is_over(&self) -> Result<bool> {
        let stages = &self.app.stages;
        Ok(match self.run {
            _ if stages.drained.is_cancelled() => true,
            // Recovery writes an interrupted run's last event.
            Some(run) if stages.recovered.is_cancelled() => {
                self.app.host.run(&self.name, run).await?.status != RunStatus::Running
            }
            _ => false,
        })
    }
}

/// Looks at the token after the wait, so that nothing is told to one that was revoked during it.
async fn next_events(
    app: &App,
    token: &Token,
    name: &DeploymentName,
    after: u64,
    limit: usize,
    wait: Duration,
) -> Result<Vec<Event>> {
    let events = tokio::select! {
        biased;
        () = app.stages.drained.cancelled() => {
            app.host.events(name, after, limit, Duration::ZERO).await?
        }
        events = app.host.events(name, after, limit, wait) => events?,
    };
    if !app.tokens.holds(token).await? {
        let detail = format!("the token `{}` has expired or been revoked", token.name);
        return Err(Problem::new(Code::Unauthenticated, detail));
    }
    // Only a new run can move the deployment to a target that the token does not cover.
    if events.iter().any(|event| matches!(event.kind, EventKind::RunStarted { .. })) {
        token.require_deployment(app.host.as_ref(), name).await?;
    }
    Ok(events)
}
