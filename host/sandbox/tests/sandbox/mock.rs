//! Stand-ins for a server, a signer, a machine and a receiver of signals.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::response::{IntoResponse, Redirect, Response};
use bytes::Bytes;
use futures::stream;
use http::{HeaderMap, StatusCode};
use mortise_model::machine::{Command, Exit, Job, Probe, Survey, Vitals, Workplace};
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::signals::Signals;
use mortise_model::target::{CloudRequest, Signer, Target};
use mortise_model::{Failure, Json};
use url::form_urlencoded;

pub const KEY_ID: &str = "AKIAINVENTED0000TEST";
pub const SIGNATURE: &str = "5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7";
pub const TOKEN: &str = "invented/session+token/for+tests==";

#[derive(Clone)]
pub struct Received {
    pub peer: SocketAddr,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A server on loopback. The query's `reply` chooses how it answers.
pub struct Server {
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: listener.local_addr().unwrap(), received: Arc::default() };
        let received = server.received.clone();
        let handle = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>, request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            received.lock().unwrap().push(Received { peer, headers: head.headers.clone(), body });
            reply(head.uri.query().unwrap_or_default(), &head.headers)
        };
        let app = axum::Router::new().fallback(handle);
        let service = app.into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, service).into_future());
        server
    }

    pub fn url(&self, query: &str) -> String {
        format!("http://{}/?{query}", self.address)
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

fn reply(query: &str, headers: &HeaderMap) -> Response {
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let chunk = || Ok::<_, Infallible>(Bytes::from_static(&[b'x'; 8192]));
    match query.get("reply").map(|reply| &**reply) {
        Some("redirect") => Redirect::temporary(&query["to"]).into_response(),
        Some("stall") => {
            Body::from_stream(stream::pending::<Result<Bytes, Infallible>>()).into_response()
        }
        Some("endless") => Body::from_stream(stream::repeat_with(chunk)).into_response(),
        Some("unauthorized") => StatusCode::UNAUTHORIZED.into_response(),
        Some("compressed") => ([("content-encoding", "gzip")], "anything").into_response(),
        Some("echo") => {
            let plain = format!("{headers:?}");
            let encoded: String = form_urlencoded::byte_serialize(plain.as_bytes()).collect();
            let body =
                format!("SignatureDoesNotMatch {plain} {encoded} {}", plain.replace('/', "\\/"));
            (StatusCode::FORBIDDEN, [("x-echo", plain)], body).into_response()
        }
        _ => "hello".into_response(),
    }
}

/// Points requests at the target's endpoint, with headers in the form of AWS's.
#[derive(Default)]
pub struct FakeSigner {
    pub failure: Mutex<Option<Failure>>,
    pub asked: Mutex<Vec<HeaderMap>>,
}

#[async_trait]
impl Signer for FakeSigner {
    async fn sign(
        &self,
        target: &Target,
        _: &str,
        mut request: CloudRequest,
    ) -> Result<CloudRequest, Failure> {
        self.asked.lock().unwrap().push(request.headers().clone());
        if let Some(failure) = self.failure.lock().unwrap().clone() {
            return Err(failure);
        }
        let (endpoint, path) =
            (target.endpoint.as_ref().unwrap(), request.uri().path_and_query().unwrap());
        *request.uri_mut() = format!("{endpoint}{path}").parse().unwrap();
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={KEY_ID}/20260101/eu-west-1/ec2/aws4_request, SignedHeaders=host, Signature={SIGNATURE}"
        );
        request.headers_mut().insert("authorization", authorization.parse().unwrap());
        request.headers_mut().insert("x-amz-security-token", TOKEN.parse().unwrap());
        Ok(request)
    }

    async fn rejected(&self, target: &Target, _: &HeaderMap) -> bool {
        target.cloud() == "openstack"
    }
}

/// Records commands and runs none. A plugin must be able to reach nothing else of a machine.
#[derive(Default)]
pub struct FakeMachine(pub Mutex<Vec<Vec<String>>>);

#[async_trait]
impl Workplace for FakeMachine {
    fn place(&self) -> String {
        "db_host".into()
    }

    async fn vitals(&self) -> Result<Vitals, Failure> {
        unimplemented!("only a watcher asks")
    }

    async fn attach(&self, _: Shell, _: Inputs) -> Result<Outputs, Failure> {
        unimplemented!("only a person asks")
    }

    async fn run(&self, command: Command) -> Result<Exit, Failure> {
        self.0.lock().unwrap().push(command.arguments);
        Ok(Exit { status: 3, ..Exit::default() })
    }

    async fn spawn(&self, _: &str, command: Command) -> Result<Job, Failure> {
        self.0.lock().unwrap().push(command.arguments);
        Ok(Job::Running)
    }

    async fn connect(&self) -> Result<(), Failure> {
        unreachable!()
    }

    async fn survey(&self, _: bool, _: &[String]) -> Result<Survey, Failure> {
        unreachable!()
    }

    async fn booted(&self) -> Result<(), Failure> {
        unreachable!()
    }

    async fn follow(
        &self,
        _: &str,
        _: usize,
        _: &(dyn for<'a> Fn(&'a str) + Send + Sync),
    ) -> Result<(), Failure> {
        unreachable!()
    }

    async fn kill_jobs(&self) -> Result<(), Failure> {
        unreachable!()
    }

    async fn probe(&self, _: &Probe) -> Result<(), Failure> {
        unreachable!()
    }

    async fn remove(&self) -> Result<(), Failure> {
        unreachable!()
    }
}

pub struct FakeSignals;

#[async_trait]
impl Signals for FakeSignals {
    async fn issue(&self, lifetime: Duration) -> Result<String, Failure> {
        Ok(format!("callback for {} s", lifetime.as_secs()))
    }

    async fn publish(&self, _: Json) -> Result<(), Failure> {
        Ok(())
    }

    async fn received(&self, url: &str) -> Result<Vec<Json>, Failure> {
        Ok(vec![url.into()])
    }

    async fn next(&self, _: &str) -> Result<(), Failure> {
        unreachable!()
    }
}
