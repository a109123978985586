//! What a supervisor, a load balancer and a reader of the docs ask for.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use tokio::time::timeout;

use crate::access::scope::Token;
use crate::app::Shared;
use crate::http::answer::Html;
use crate::http::route::{Access, Route, VIEWER};
use crate::metrics::Gauges;
use crate::openapi::{DOCUMENT, page};
use crate::problem::{Code, Problem, Result};

/// A store that is restarting keeps its callers waiting, and a balancer should not be one.
const STORE_ANSWER: Duration = Duration::from_secs(2);

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "health",
            "GET /healthz",
            Access::Anyone,
            health,
            "See that the process is alive",
        ),
        Route::new(
            "readiness",
            "GET /readyz",
            Access::Anyone,
            readiness,
            "See that it can start runs\n\
             It cannot until it has resumed unfinished runs, while it drains, or without its store.",
        ),
        Route::new(
            "metrics",
            "GET /metrics",
            VIEWER,
            metrics,
            "Read metrics, in Prometheus's text format",
        ),
        Route::new(
            "openapi",
            "GET /v1/openapi.json",
            Access::Anyone,
            document,
            "Read the OpenAPI document",
        ),
        Route::new("docs", "GET /v1/docs", Access::Anyone, docs, "Browse the OpenAPI document"),
    ]
}

async fn health() -> String {
    "ok\n".to_owned()
}

/// Anyone may ask, so the store's own words stay in the log.
async fn readiness(State(app): State<Shared>) -> Result<String> {
    let why = if app.stages.draining.is_cancelled() {
        "the server is stopping"
    } else if !app.stages.recovered.is_cancelled() {
        "the server is resuming unfinished runs"
    } else if let problem @ (Err(_) | Ok(Err(_))) =
        timeout(STORE_ANSWER, app.host.list("", 1)).await
    {
        tracing::error!(?problem, "not ready");
        "the store cannot be read"
    } else {
        return Ok("ready\n".to_owned());
    };
    Err(Problem::new(Code::Unavailable, why))
}

async fn metrics(State(app): State<Shared>, token: Token) -> Result<String> {
    let (mut all, mut deployments) = (app.all_deployments().await?, BTreeMap::new());
    for summary in &all {
        let status = serde_json::json!(summary.status).as_str().unwrap_or_default().to_owned();
        *deployments.entry(status).or_default() += 1;
    }
    all.retain(|it| token.covers_name(it.name.as_str()) && token.covers_target(&it.target));
    let health = app.host.health_of(&all).await?;
    let open_streams = usize::from(app.settings.streams) - app.streams.available_permits();
    Ok(app.metrics.render(&Gauges {
        active_runs: app.host.active_runs(),
        open_streams,
        deployments,
        health,
    }))
}

async fn document() -> Json<&'static mortise_model::Json> {
    Json(&DOCUMENT)
}

async fn docs() -> Html {
    Html { text: &page::PAGE, content_security_policy: &page::POLICY }
}
