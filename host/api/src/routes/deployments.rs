//! What is known of deployments.

use std::net::{IpAddr, SocketAddr};

use axum::Json;
use axum::extract::{ConnectInfo, State};
use indexmap::IndexMap;
use mortise_model::DeploymentName;
use mortise_service::{DiagnosticPage, Drift, Explanation, History, Series, Status, Summary};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::access::scope::{Role, Token};
use crate::app::{App, Shared};
use crate::http::extract::{Path, Query};
use crate::http::route::{DEPLOYER, Route, VIEWER};
use crate::origin;
use crate::paging::{Page, Paging};
use crate::problem::{Code, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "listDeployments",
            "GET /v1/deployments",
            VIEWER,
            list,
            "List deployments by name, destroyed ones included",
        ),
        Route::new(
            "getDeployment",
            "GET /v1/deployments/{deployment}",
            VIEWER,
            status,
            "Read a deployment's status and resources",
        ),
        Route::new(
            "getMetrics",
            "GET /v1/deployments/{deployment}/metrics",
            VIEWER,
            metrics,
            "Read what was sampled lately",
        ),
        Route::new(
            "getOutputs",
            "GET /v1/deployments/{deployment}/outputs",
            VIEWER,
            outputs,
            "Read a deployment's outputs",
        ),
        Route::new(
            "getHistory",
            "GET /v1/deployments/{deployment}/history",
            VIEWER,
            history,
            "List a deployment's revisions and runs",
        ),
        Route::new(
            "getExplanation",
            "GET /v1/deployments/{deployment}/explanation",
            VIEWER,
            explain,
            "Explain why a deployment's last run failed",
        ),
        Route::new(
            "getDiagnosticPage",
            "GET /v1/diagnostics/{code}",
            VIEWER,
            page,
            "Read what a diagnostic's code means",
        ),
        Route::new(
            "drift",
            "POST /v1/deployments/{deployment}/drift",
            DEPLOYER,
            drift,
            "Compare the record with what exists\nIt changes neither.",
        )
        .changing_nothing()
        .refusing(&[Code::Busy, Code::Conflict, Code::Invalid]),
    ]
}

async fn list(
    State(app): State<Shared>,
    token: Token,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Summary>>> {
    let host = &app.host;
    let fetch = |after: String, limit| async move {
        let summaries = host.list(&after, limit).await?;
        Ok(summaries.into_iter().map(|summary| (summary.name.to_string(), summary)).collect())
    };
    let visible =
        |it: &Summary| token.covers_name(it.name.as_str()) && token.covers_target(&it.target);
    Ok(Json(paging.fill(fetch, visible).await?))
}

async fn status(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
) -> Result<Json<Status>> {
    let mut status = app.host.status(&name).await?;
    status.origin = status.origin.and_then(|origin| origin::shown_to(&token, &origin));
    Ok(Json(status))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct OutputsQuery {
    /// Show secrets. It needs the role `deployer`, and is audited.
    reveal: bool,
}

async fn outputs(
    State(app): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Query(OutputsQuery { reveal }): Query<OutputsQuery>,
) -> Result<Json<IndexMap<String, mortise_model::Json>>> {
    if !reveal {
        return Ok(Json(app.host.outputs(&name, false).await?));
    }
    Ok(Json(reveal_outputs(&app, &token, peer.ip(), &name).await?))
}

pub async fn reveal_outputs(
    app: &App,
    token: &Token,
    from: IpAddr,
    name: &DeploymentName,
) -> Result<IndexMap<String, mortise_model::Json>> {
    let (who, path) = (token.name.as_str(), format!("/v1/deployments/{name}/outputs"));
    let revealed = async {
        token.require_role(Role::Deployer)?;
        // A secret may come from a resource on another target than the deployment's own.
        for resource in app.host.status(name).await?.resources {
            token.require_target(&resource.target)?;
        }
        app.host.outputs(name, true).await
    };
    Ok(app.audit.around(who, Some(from), "revealOutputs", path, revealed).await?)
}

async fn metrics(
    State(app): State<Shared>,
    Path(name): Path<DeploymentName>,
) -> Result<Json<Vec<Series>>> {
    Ok(Json(app.host.metrics(&name).await?))
}

async fn history(
    State(app): State<Shared>,
    Path(name): Path<DeploymentName>,
) -> Result<Json<History>> {
    Ok(Json(app.host.history(&name).await?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ExplanationQuery {
    /// Ask clouds for the console output of the machines in question. A `viewer` gets none.
    consoles: bool,
}

async fn explain(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Query(ExplanationQuery { consoles }): Query<ExplanationQuery>,
) -> Result<Json<Explanation>> {
    let consoles = consoles && token.require_role(Role::Deployer).is_ok();
    Ok(Json(app.host.explain(&token.caller(), &name, consoles).await?))
}

async fn page(Path(code): Path<String>) -> Result<Json<DiagnosticPage>> {
    Ok(Json(DiagnosticPage::of(&code)?))
}

async fn drift(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
) -> Result<Json<Drift>> {
    let drift = app.host.drift(&token.caller(), &name).await;
    drift.map(Json).map_err(|error| app.withheld.explain(error))
}
