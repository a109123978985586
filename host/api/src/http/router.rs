//! Builds the router from the table of routes.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use tracing::Instrument;

use super::guard::{Guard, guard};
use super::route::Access;
use crate::app::Shared;
use crate::problem::{Code, Problem};
use crate::{console, heat, routes, signals};

pub fn router(app: Shared) -> Router {
    let mut router = heat::router(&app);
    for route in routes::table().into_iter().flat_map(|section| section.routes) {
        let handler = match route.access {
            Access::Anyone => route.handler,
            Access::Needs(role) => {
                let rules =
                    Guard { app: app.clone(), action: route.id, role, changes: route.changes };
                route.handler.route_layer(from_fn_with_state(rules, guard))
            }
        };
        router = router.route(route.path, handler);
    }
    router
        .route(signals::stacks::PATH, app.inbox.stacks().route())
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .layer(from_fn(heat::restate))
        .layer(from_fn_with_state(app.clone(), observe))
        .with_state(app)
}

/// The router adds `Allow`.
pub async fn wrong_method(method: Method, uri: Uri) -> Problem {
    Problem::new(Code::MethodNotAllowed, format!("{} does not take {method}", uri.path()))
        .help("the Allow header lists the methods that it takes")
}

async fn no_route(method: Method, uri: Uri) -> Response {
    let path = uri.path();
    if heat::owns(path) {
        return heat::no_route(path);
    }
    let for_api = path == "/v1" || path.starts_with("/v1/");
    let page =
        (!for_api && matches!(method, Method::GET | Method::HEAD)).then(|| console::page(path));
    page.flatten().unwrap_or_else(|| {
        Problem::new(Code::NotFound, format!("there is nothing at {path}"))
            .help("/v1/docs lists the routes")
            .into_response()
    })
}

/// Logs and counts each request. Headers, queries, bodies and the tokens of signal URLs are never
/// logged.
async fn observe(State(app): State<Shared>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let id = format!("{:016x}", rand::random::<u64>());
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let path = request.uri().path().split_inclusive(signals::PATH).next().unwrap_or_default();
    let span = tracing::info_span!("request", id, %method, path, who = tracing::field::Empty);

    let answer = AssertUnwindSafe(next.run(request).instrument(span.clone())).catch_unwind().await;
    let mut response = answer.unwrap_or_else(|_| Problem::internal().into_response());

    let (status, took) = (response.status().as_u16(), began.elapsed());
    app.metrics.request(&method, route.as_ref().map(MatchedPath::as_str), status, took);
    tracing::info!(parent: &span, status, microseconds = took.as_micros() as u64, "answered");

    let headers = response.headers_mut();
    headers.insert("x-request-id", HeaderValue::from_str(&id).expect("hex digits"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers
        .entry(header::CONTENT_SECURITY_POLICY)
        .or_insert(HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'"));
    response
}
