//! `wasi:http`: requests to granted hosts, and to the target's cloud.
//!
//! Bodies are held whole in both directions, so that a request is judged before any of it is
//! sent, and a reply is cleaned before any of it is seen.

mod action;
mod address;
mod batch;
mod clock;
mod cloud;
mod connections;
mod exchange;
mod fence;
mod plain;
mod scrub;

use std::sync::Arc;

use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use tokio::sync::Semaphore;
use url::Url;
use wasmtime::component::Linker;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

pub(crate) use self::batch::Batches;
pub(crate) use self::connections::Connections;
use self::exchange::Exchange;
use crate::call::Call;
use crate::grant::Destination;
use crate::scope::{Refusal, Scope};

/// How many connections one call can tie up. Further requests wait.
const REQUESTS_AT_ONCE: usize = 8;

/// Each makes some servers treat a request as one of another method.
const METHOD_OVERRIDES: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

impl WasiHttpView for Call {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outgoing, table: &mut self.table, ctx: &mut self.http }
    }
}

pub(crate) struct Outgoing {
    scope: Arc<Scope>,
    turns: Arc<Semaphore>,
}

impl Outgoing {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { scope, turns: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)) }
    }
}

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Outgoing {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        let (scope, turns) = (self.scope.clone(), self.turns.clone());
        Box::new(async move {
            let _turn = turns.acquire().await;
            let reply = send(&scope, request, options.unwrap_or_default()).await?;
            let reply =
                reply.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
            Ok((reply, Box::new(async { Ok(()) }) as Done))
        })
    }

    /// What is written to a body waits in the host's memory, once for each handle.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        128 << 10
    }
}

async fn send(
    scope: &Arc<Scope>,
    request: Request<WasiBody>,
    options: RequestOptions,
) -> Result<Response<bytes::Bytes>, Error> {
    let (mut head, body) = request.into_parts();
    let url = Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
    let to = Destination::of(&url).ok_or(Error::HttpRequestUriInvalid)?;
    // Both are worked out again from what is really sent.
    head.headers.remove(header::HOST);
    head.headers.remove(header::CONTENT_LENGTH);

    let service = cloud::Service::of(&url);
    let capability = if service.is_some() { "cloud" } else { "http" };
    let exchange = Exchange::begin(scope, capability, head.method.as_str(), &to, options)?;
    let never = |why: &str| Refusal::Never(why.into());
    if !url.username().is_empty() || url.password().is_some() {
        return Err(exchange.refuse(&format!("call {to}"), never("its URL holds a user name")));
    }
    // One opens a tunnel to anywhere, and the other asks for its own headers back.
    if ["CONNECT", "TRACE", "TRACK"].iter().any(|m| m.eq_ignore_ascii_case(head.method.as_str())) {
        let attempt = format!("send {} to {to}", head.method);
        return Err(exchange.refuse(&attempt, never("the host never sends that method")));
    }
    let request = Request::from_parts(head, body);
    match service {
        Some(service) => cloud::send(scope, exchange, &service, &url, request).await,
        None => plain::send(scope, exchange, &to, url, request).await,
    }
}

fn overrides_method(headers: &HeaderMap, url: &Url) -> bool {
    let mut names = headers.keys().map(|name| name.as_str().replace('_', "-"));
    names.any(|name| METHOD_OVERRIDES.contains(&name.as_str()))
        || url.query_pairs().any(|(key, _)| key.eq_ignore_ascii_case("_method"))
}
