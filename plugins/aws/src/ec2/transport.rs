//! Fits the AWS SDK to the sandbox, which has no clock, no executor and no credentials.

use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::SystemTime;
use std::{error, fmt};

use aws_sdk_ec2::config::retry::RetryConfig;
use aws_sdk_ec2::config::timeout::TimeoutConfig;
use aws_sdk_ec2::config::{BehaviorVersion, IdentityCache, StalledStreamProtectionConfig};
use aws_sdk_ec2::{Client, Config};
use aws_smithy_async::time::StaticTimeSource;
use aws_smithy_runtime_api::client::endpoint::EndpointFuture;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::endpoint::Endpoint;
use mortise_sdk::{Failure, Result, http};

/// The host fills in the real endpoint, and signs.
const HOST: &str = "ec2.aws.invalid";

thread_local!(static BATCH: Cell<bool> = const { Cell::new(false) });

/// Lets the host send what `ask` sends as one with other resources' requests, if those differ at
/// most in the value of the first filter.
pub fn in_a_batch<T>(ask: impl FnOnce() -> T) -> T {
    BATCH.set(true);
    let answer = ask();
    BATCH.set(false);
    answer
}

/// Retries and time limits are off, since the engine owns both.
pub fn client() -> Client {
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .http_client(http_client_fn(|_, _| SharedHttpConnector::new(Host)))
        .endpoint_resolver(Host)
        .allow_no_auth()
        .identity_cache(IdentityCache::no_cache())
        .retry_config(RetryConfig::disabled())
        .timeout_config(TimeoutConfig::disabled())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .time_source(StaticTimeSource::new(SystemTime::UNIX_EPOCH));
    Client::from_conf(config.build())
}

/// Every request blocks inside its first poll, so there is never anything to wait for.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

/// Carries the host's own failure through the AWS SDK.
#[derive(Debug)]
pub struct Unsent(pub Failure);

impl fmt::Display for Unsent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl error::Error for Unsent {}

#[derive(Debug)]
struct Host;

impl aws_sdk_ec2::config::endpoint::ResolveEndpoint for Host {
    fn resolve_endpoint(&self, _: &aws_sdk_ec2::config::endpoint::Params) -> EndpointFuture<'_> {
        EndpointFuture::ready(Ok(Endpoint::builder().url(format!("https://{HOST}")).build()))
    }
}

impl HttpConnector for Host {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let unsent = |failure| ConnectorError::other(Unsent(failure).into(), None);
        HttpConnectorFuture::ready(send(&request).map_err(unsent))
    }
}

fn send(request: &HttpRequest) -> Result<HttpResponse> {
    let mut outgoing = http::Request::new(request.method(), request.uri());
    // The SDK's other headers describe retries and an invocation ID that mean nothing here.
    if let Some(content_type) = request.headers().get("content-type") {
        outgoing = outgoing.header("content-type", content_type);
    }
    if BATCH.get() {
        outgoing = outgoing.header("mortise-batch", "Filter.1.Value");
    }
    outgoing.body = request.body().bytes().unwrap_or_default().to_vec();
    let answer = outgoing.send().map_err(|mut failure| {
        failure.message = failure.message.replace(&format!("`{HOST}`"), "EC2");
        failure
    })?;
    Ok(HttpResponse::new(answer.status.try_into()?, answer.body.into()))
}
