//! OpenStack's Orchestration API v1, as one more face of the service. See `docs/heat-api.md`.
//!
//! A stack is a deployment, and its status and events are read from the deployment's runs. Only
//! what a client sent, which the engine has no use for, is kept here. OpenStack describes these
//! routes, so they are not in the OpenAPI document.

mod changes;
mod course;
mod draft;
mod events;
mod fault;
mod keystone;
mod listing;
mod outputs;
mod previews;
mod resources;
mod settings;
mod show;
mod source;
mod stacks;
mod visit;
mod warden;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, delete, get, on, post, put};
use mortise_model::Limits;
use mortise_model::store::Store;

use self::fault::Fault;
pub use self::fault::restate;
use self::keystone::Keystone;
pub use self::settings::KeystoneSettings;
use self::stacks::Stacks;
use self::visit::Visit;
pub use self::warden::watch;
use crate::access::scope::Role::{self, Deployer, Viewer};
use crate::app::Shared;
use crate::http::guard::Guard;

const ROOT: &str = "/heat";

/// The parts of Heat's URLs under which Mortise has nothing.
const LACKING: [&str; 9] = [
    "abandon",
    "export",
    "metadata",
    "resource_types",
    "services",
    "snapshots",
    "software_configs",
    "software_deployments",
    "template_versions",
];

pub struct Heat {
    stacks: Stacks,
    keystone: Option<Keystone>,
    limits: Limits,
}

impl Heat {
    pub fn new(store: &Arc<dyn Store>, keystone: Option<KeystoneSettings>, limits: Limits) -> Self {
        Self { stacks: Stacks::new(store), keystone: keystone.map(Keystone::new), limits }
    }
}

/// A path under a project, and who may call it. One that changes something has a name for the audit.
struct Row(String, MethodRouter<Shared>, Role, Option<&'static str>);

fn table() -> Vec<Row> {
    let project = |path: &str| path.to_owned();
    let stack = |path: &str| format!("/stacks/{{stack}}/{{id}}{path}");
    let resource = |path: &str| stack(&format!("/resources/{{resource}}{path}"));
    let update = put(changes::update).patch(changes::update);
    let preview_update = put(previews::update).patch(previews::update);
    let mut rows = vec![
        Row(project("/build_info"), get(show::build), Viewer, None),
        Row(project("/validate"), post(previews::validate), Deployer, None),
        Row(project("/stacks"), get(show::list), Viewer, None),
        Row(project("/stacks"), post(changes::create), Deployer, Some("createStack")),
        Row(project("/stacks/detail"), get(show::list_in_detail), Viewer, None),
        Row(project("/stacks/preview"), post(previews::create), Deployer, None),
        Row(stack(""), get(show::stack), Viewer, None),
        Row(stack(""), update, Deployer, Some("updateStack")),
        Row(stack(""), delete(changes::delete), Deployer, Some("deleteStack")),
        Row(stack("/actions"), post(changes::act), Deployer, Some("cancelStack")),
        Row(stack("/preview"), preview_update, Deployer, None),
        Row(stack("/template"), get(show::template), Deployer, None),
        Row(stack("/environment"), get(show::environment), Deployer, None),
        Row(stack("/files"), get(show::files), Deployer, None),
        Row(stack("/outputs"), get(outputs::list), Viewer, None),
        Row(stack("/outputs/{output}"), get(outputs::show), Viewer, None),
        Row(stack("/events"), get(events::list), Viewer, None),
        Row(stack("/resources"), get(resources::list), Viewer, None),
        Row(resource(""), get(resources::show), Viewer, None),
        Row(resource("/events"), get(events::list), Viewer, None),
        Row(resource("/events/{event}"), get(events::show), Viewer, None),
        Row(resource("/signal"), post(resources::signal), Deployer, Some("signalResource")),
    ];
    let changing = MethodFilter::PUT.or(MethodFilter::PATCH).or(MethodFilter::DELETE);
    let read = ["/environment", "/events", "/files", "/outputs", "/resources", "/template"];
    let others = [("", changing.or(MethodFilter::GET)), ("/actions", MethodFilter::POST)];
    for (part, methods) in read.map(|part| (part, MethodFilter::GET)).into_iter().chain(others) {
        let redirect =
            on(methods, move |visit: Visit, request: Request| show::redirect(visit, part, request));
        rows.push(Row(format!("/stacks/{{stack}}{part}"), redirect, Viewer, None));
    }
    rows
}

pub fn router(app: &Shared) -> Router<Shared> {
    let mut router = Router::new();
    for path in ["", "/", "/v1", "/v1/"] {
        router = router.route(&format!("{ROOT}{path}"), get(show::versions));
    }
    for Row(path, handler, role, audited) in table() {
        let (action, changes) = (audited.unwrap_or_default(), audited.is_some());
        let rules = Guard { app: app.clone(), action, role, changes };
        let handler = handler.route_layer(from_fn_with_state(rules, visit::guard));
        router = router.route(&format!("{ROOT}/v1/{{project}}{path}"), handler);
    }
    router
}

pub fn owns(path: &str) -> bool {
    path.strip_prefix(ROOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Clients read a 404 as "no such stack", so what is only lacking gets another status.
pub fn no_route(path: &str) -> Response {
    match path.split('/').find(|part| LACKING.contains(part)) {
        Some(part) => Fault::unsupported(&format!("`{part}`"), "docs/heat-api.md lists what is"),
        None => {
            let message = format!("there is nothing at {path}: stacks are under {ROOT}/v1/PROJECT");
            Fault::new(StatusCode::NOT_FOUND, "HTTPNotFound", message)
        }
    }
    .into_response()
}
