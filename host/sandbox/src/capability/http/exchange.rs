//! One request and its reply, within the limits, with a record of how it went.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::{HeaderValue, Response, header};
use http_body_util::BodyExt;
use mortise_model::target::Authorities;
use mortise_model::{Failure, FailureKind};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::address::{Forbidden, Reachable};
use super::fence::{IN_DOUBT, fence};
use super::scrub::Secrets;
use crate::grant::Destination;
use crate::limit::Breach;
use crate::scope::{Refusal, Scope, Use};

pub(super) struct Exchange {
    scope: Arc<Scope>,
    pub used: Use,
    options: RequestOptions,
}

enum Fault {
    Limit(Breach),
    Network(reqwest::Error),
    Timeout,
}

impl Exchange {
    pub fn begin(
        scope: &Arc<Scope>,
        capability: &str,
        method: &str,
        to: &Destination,
        options: RequestOptions,
    ) -> Result<Self, Error> {
        let used = scope.begin(capability, method, &to.to_string());
        Ok(Self {
            scope: scope.clone(),
            used: used.map_err(|breach| stop(scope, breach))?,
            options,
        })
    }

    pub fn refuse(self, attempt: &str, refusal: Refusal) -> Error {
        self.used.refuse(attempt, refusal);
        Error::HttpRequestDenied
    }

    pub fn abandon(self, failure: Failure) -> Error {
        self.used.abandon(failure);
        Error::ConfigurationError
    }

    /// Takes the request's body from the plugin.
    pub async fn collect(&self, mut body: WasiBody) -> Result<Bytes, Error> {
        let mut whole = BytesMut::new();
        while let Some(frame) = body.frame().await {
            if let Some(chunk) = frame?.data_ref() {
                self.append(&mut whole, chunk).map_err(|breach| stop(&self.scope, breach))?;
            }
        }
        Ok(whole.freeze())
    }

    fn append(&self, whole: &mut BytesMut, chunk: &[u8]) -> Result<(), Breach> {
        let (limits, mut notes) = (&self.scope.host.limits, self.scope.notes());
        notes.traffic += chunk.len() as u64;
        if (whole.len() + chunk.len()) as u64 > limits.plugin_output_bytes {
            return Err(Breach::Message);
        }
        if notes.traffic > limits.plugin_memory_bytes {
            return Err(Breach::Traffic);
        }
        whole.extend_from_slice(chunk);
        Ok(())
    }

    /// Sends a request that has passed its checks. A redirect is a reply like any other: if the
    /// plugin follows it, that is a new request.
    pub async fn send(
        self,
        mut request: reqwest::Request,
        reachable: Reachable,
        authorities: Option<Authorities>,
        secrets: Secrets,
    ) -> Result<(Self, Response<Bytes>), Error> {
        if !secrets.is_empty() {
            // An echoed secret must come whole and in the clear, or it could not be found.
            request
                .headers_mut()
                .insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            request.headers_mut().remove(header::RANGE);
        }
        let secure = request.url().scheme() == "https";
        let client = match self.scope.host.connections.client(reachable, secure, authorities).await
        {
            Ok(client) => client,
            Err(failure) => return Err(self.abandon(failure)),
        };
        if let Some(observer) = self.scope.subject().map(|subject| &subject.reach.observer) {
            if !observer.may_act() {
                return Err(self.abandon(Failure::new(FailureKind::Transient, IN_DOUBT)));
            }
            fence(&mut request, observer);
        }
        let reply = match self.used.during(self.receive(&client, request)).await {
            Ok(reply) => reply,
            Err(fault) => return Err(self.fail(fault)),
        };
        let Some(reply) = secrets.scrub(reply) else {
            let place = &self.used.record.place;
            let message = format!("{place} sent an encoded reply, which could hide a credential");
            let failure = Failure::new(FailureKind::Fatal, message);
            return Err(self.abandon(failure.hint("it must honour `Accept-Encoding: identity`")));
        };
        Ok((self, reply))
    }

    /// Records the reply that the plugin gets.
    pub fn finish(self, reply: Response<Bytes>) -> Response<Bytes> {
        self.used.end(reply.status().as_str());
        reply
    }

    /// As `finish`, for a reply that another call's request fetched.
    pub fn finish_in_batch(self, reply: Response<Bytes>) -> Response<Bytes> {
        self.used.end(&format!("{}, in a batch", reply.status().as_str()));
        reply
    }

    async fn receive(
        &self,
        client: &reqwest::Client,
        request: reqwest::Request,
    ) -> Result<Response<Bytes>, Fault> {
        let RequestOptions { connect_timeout, first_byte_timeout, between_bytes_timeout } =
            self.options;
        let for_head =
            first_byte_timeout.map(|t| t.saturating_add(connect_timeout.unwrap_or_default()));
        let mut incoming = within(for_head, client.execute(request)).await?;
        let mut body = BytesMut::new();
        while let Some(chunk) = within(between_bytes_timeout, incoming.chunk()).await? {
            self.append(&mut body, &chunk).map_err(Fault::Limit)?;
        }
        let mut reply = Response::new(body.freeze());
        *reply.status_mut() = incoming.status();
        *reply.headers_mut() = std::mem::take(incoming.headers_mut());
        Ok(reply)
    }

    fn fail(self, fault: Fault) -> Error {
        let place = self.used.record.place.clone();
        let (code, seen) = match fault {
            Fault::Limit(breach) => {
                (stop(&self.scope, breach), "the reply is too large".to_owned())
            }
            Fault::Timeout => (Error::HttpResponseTimeout, "no reply in time".to_owned()),
            Fault::Network(error) => {
                let causes = || std::iter::successors(error.source(), |&cause| cause.source());
                if let Some(Forbidden(address)) = causes().find_map(|cause| cause.downcast_ref()) {
                    let port = error.url().and_then(|url| url.port());
                    return self.refuse_address(&place, *address, port);
                }
                // The outermost error quotes the URL, whose query may hold a secret.
                let seen = causes().last().map_or("the request failed".into(), ToString::to_string);
                (error_code(&error, &seen), seen)
            }
        };
        self.scope.notes().trouble = Some(format!("{place}: {seen}"));
        self.used.end(&seen);
        code
    }

    pub fn refuse_address(
        self,
        place: &str,
        address: std::net::IpAddr,
        port: Option<u16>,
    ) -> Error {
        let host = if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
        let needed = format!("{host}{}", port.map(|p| format!(":{p}")).unwrap_or_default());
        let attempt = format!("call {place} at the private address {address}");
        self.used.refuse(&attempt, Refusal::host(needed));
        Error::DestinationIpProhibited
    }
}

/// Plugins decide by the code whether trying again can help.
fn error_code(error: &reqwest::Error, cause: &str) -> Error {
    if error.is_dns() {
        Error::DnsError { rcode: None, info_code: None }
    } else if !error.is_connect() {
        Error::ConnectionTerminated
    } else if error.is_timeout() {
        Error::ConnectionTimeout
    } else if cause.contains("invalid peer certificate") {
        Error::TlsCertificateError
    } else {
        Error::ConnectionRefused
    }
}

async fn within<T>(
    time: Option<Duration>,
    work: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Fault> {
    let result = match time {
        Some(time) => tokio::time::timeout(time, work).await.map_err(|_| Fault::Timeout)?,
        None => work.await,
    };
    result.map_err(Fault::Network)
}

/// A request runs beside the plugin and cannot trap it, so the scope ends the call instead.
fn stop(scope: &Scope, breach: Breach) -> Error {
    scope.notes().breach.get_or_insert(breach);
    Error::InternalError(Some(breach.to_string()))
}
