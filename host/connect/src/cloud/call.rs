//! The few requests that the host makes for itself: to log in, and to ask who it is.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use mortise_model::target::{Authorities, CloudRequest};
use mortise_model::{Failure, FailureKind};
use reqwest::{Certificate, Client, redirect};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const LIMIT: Duration = Duration::from_secs(30);
/// A catalogue with a thousand endpoints is far smaller.
const LARGEST_REPLY: usize = 8 << 20;

/// Fails as `invalid` if there can be no trust in the server, and otherwise as `transient`.
pub(super) async fn send(
    whom: &str,
    request: CloudRequest,
) -> Result<http::Response<Bytes>, Failure> {
    let uri = request.uri();
    let place = format!("{whom} at {}", uri.authority().map_or("", |it| it.as_str()));
    let failed = |error: reqwest::Error| {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        if error.is_builder() || cause.contains("invalid peer certificate") {
            Failure::new(FailureKind::Invalid, format!("cannot trust {place}: {cause}"))
        } else {
            Failure::new(FailureKind::Transient, format!("cannot reach {place}: {cause}"))
        }
    };
    // A redirect could take a password elsewhere. Plugins' requests use no proxy either.
    let client = Client::builder()
        .user_agent(concat!("mortise/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_proxy()
        .connect_timeout(CONNECT_LIMIT)
        .timeout(LIMIT);
    let client = match request.extensions().get() {
        Some(Authorities(pem)) => {
            client.tls_certs_only(Certificate::from_pem_bundle(pem).map_err(failed)?)
        }
        None if uri.scheme_str() == Some("http") => client.tls_certs_only([]),
        None => client,
    };
    let (client, request) = (client.build().map_err(failed)?, request.try_into().map_err(failed)?);
    let mut incoming = client.execute(request).await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = incoming.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > LARGEST_REPLY {
            return Err(Failure::new(
                FailureKind::Fatal,
                format!("{place} sent too large a reply"),
            ));
        }
    }
    let mut reply = http::Response::new(body.into());
    *reply.status_mut() = incoming.status();
    *reply.headers_mut() = std::mem::take(incoming.headers_mut());
    Ok(reply)
}
