//! Plugins, their types and their grants.

use std::collections::HashSet;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use mortise_model::manifest::TypeSpec;
use mortise_service::{Consent, Package, PluginCall, PluginInfo, PluginList};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::scope::Token;
use crate::app::Shared;
use crate::http::answer::Created;
use crate::http::body::{Body, JsonBody, Upload};
use crate::http::extract::{Path, Query};
use crate::http::route::{ADMINISTRATOR, Route, VIEWER};
use crate::paging::Limit;
use crate::problem::{Code, Problem, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("listPlugins", "GET /v1/plugins", VIEWER, list, "List plugins, with their types and grants"),
        Route::new("getPlugin", "GET /v1/plugins/{plugin}", VIEWER, get, "Read one plugin"),
        Route::new("listTypes", "GET /v1/types", VIEWER, types, "List every plugin's resource types"),
        Route::new("inspectPlugin", "POST /v1/plugin-inspections", ADMINISTRATOR, inspect,
            "See what a component is and what it asks for\nThe body is the component. Nothing is installed.")
            .changing_nothing(),
        Route::new("installPlugin", "POST /v1/plugins", ADMINISTRATOR, install,
            "Install or replace a plugin\n\
             The body is the component. It keeps an older one's grant if it asks for no more, \
             and otherwise has no capability until it is granted.")
            .refusing(&[Code::Conflict]),
        Route::new("removePlugin", "DELETE /v1/plugins/{plugin}", ADMINISTRATOR, remove,
            "Remove a plugin\nDeployments that have pinned it keep their copy.")
            .refusing(&[Code::Conflict, Code::Invalid]),
        Route::new("grantPlugin", "POST /v1/plugins/{plugin}/grant", ADMINISTRATOR, grant, "Give a plugin all that it asks for")
            .refusing(&[Code::Stale, Code::Conflict]),
        Route::new("revokePlugin", "POST /v1/plugins/{plugin}/revoke", ADMINISTRATOR, revoke, "Take a plugin's capabilities away")
            .refusing(&[Code::Conflict, Code::Invalid]),
        Route::new("listPluginCalls", "GET /v1/plugins/{plugin}/calls", VIEWER, calls,
            "List a plugin's latest uses of a capability, newest first\n\
             Those for deployments that the token does not cover are then left out."),
    ]
}

async fn list(State(app): State<Shared>) -> Result<Json<PluginList>> {
    Ok(Json(app.plugins.list().await?))
}

/// A resource type, as one plugin offers it.
#[derive(Serialize, JsonSchema)]
struct TypeInfo {
    name: String,
    plugin: String,
    #[serde(flatten)]
    spec: TypeSpec,
}

async fn types(State(app): State<Shared>) -> Result<Json<Vec<TypeInfo>>> {
    let mut types = Vec::new();
    for PluginInfo { manifest, .. } in app.plugins.list().await?.plugins {
        for (name, spec) in manifest.types {
            types.push(TypeInfo { name, plugin: manifest.name.clone(), spec });
        }
    }
    Ok(Json(types))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PackageDetails {
    /// A detached signature, checked against the operator's trusted keys.
    pub signature: Option<String>,
    /// Where it came from. The server remembers it and never fetches it.
    pub source: Option<String>,
}

fn package(Upload(component): Upload, details: PackageDetails) -> Package {
    Package { component, signature: details.signature, source: details.source }
}

async fn inspect(
    State(app): State<Shared>,
    Query(details): Query<PackageDetails>,
    Body(component): Body<Upload>,
) -> Result<Json<PluginInfo>> {
    Ok(Json(app.plugins.inspect(package(component, details)).await?))
}

async fn install(
    State(app): State<Shared>,
    Query(details): Query<PackageDetails>,
    Body(component): Body<Upload>,
) -> Result<Created<PluginInfo>> {
    let installed = app.plugins.install(package(component, details)).await?;
    Ok(Created(format!("/v1/plugins/{}", installed.manifest.name), installed))
}

async fn get(State(app): State<Shared>, Path(name): Path<String>) -> Result<Json<PluginInfo>> {
    let mut plugins = app.plugins.list().await?.plugins.into_iter();
    let missing = || Problem::new(Code::NotFound, format!("there is no plugin `{name}`"));
    plugins.find(|plugin| plugin.manifest.name == name).map(Json).ok_or_else(missing)
}

async fn remove(State(app): State<Shared>, Path(name): Path<String>) -> Result<NoContent> {
    app.plugins.remove(&name).await?;
    Ok(NoContent)
}

impl JsonBody for Consent {}

async fn grant(
    State(app): State<Shared>,
    Path(name): Path<String>,
    Body(consent): Body<Consent>,
) -> Result<Json<PluginInfo>> {
    Ok(Json(app.plugins.grant(&name, consent).await?))
}

async fn revoke(State(app): State<Shared>, Path(name): Path<String>) -> Result<Json<PluginInfo>> {
    Ok(Json(app.plugins.revoke(&name).await?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CallsQuery {
    limit: Limit,
}

async fn calls(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<String>,
    Query(CallsQuery { limit }): Query<CallsQuery>,
) -> Result<Json<Vec<PluginCall>>> {
    let mut calls = app.host.plugin_calls(&name, limit.get()).await?;
    calls.retain(|call| token.covers_name(&call.deployment));
    if token.targets.is_some() {
        let deployments = app.all_deployments().await?;
        let covered = deployments.iter().filter(|summary| token.covers_target(&summary.target));
        let covered: HashSet<_> = covered.map(|summary| summary.name.as_str()).collect();
        calls.retain(|call| covered.contains(call.deployment.as_str()));
    }
    Ok(Json(calls))
}
