//! Requests to the hosts that a grant names, with the secret headers that it gives them.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response};
use mortise_model::{Failure, FailureKind};
use url::Url;
use wasmtime_wasi_http::{Error, WasiBody};

use super::address::Reachable;
use super::exchange::Exchange;
use super::overrides_method;
use super::scrub::Secrets;
use crate::grant::{Destination, Grant, HostPattern, SecretHeader, SecretSource};
use crate::scope::{Mode, Refusal, Scope};

pub(super) async fn send(
    scope: &Scope,
    exchange: Exchange,
    to: &Destination,
    url: Url,
    request: Request<WasiBody>,
) -> Result<Response<Bytes>, Error> {
    let (mut head, body) = request.into_parts();
    let only_looks =
        matches!(head.method, Method::GET | Method::HEAD) && !overrides_method(&head.headers, &url);
    let attempt = format!("send {} to {to}", head.method);
    let grant = match scope.needs(if only_looks { Mode::Look } else { Mode::Change }) {
        Ok(subject) => &subject.grant,
        Err(refusal) => return Err(exchange.refuse(&attempt, refusal)),
    };
    let hosts = grant.hosts();
    if !hosts.iter().any(|host| host.matches(to)) {
        return Err(exchange.refuse(&attempt, Refusal::host(to.to_string())));
    }
    let reachable = Reachable::granted(&hosts, to);
    if let Some(address) = to.address().filter(|address| !reachable.allows(*address)) {
        return Err(exchange.refuse_address(&to.to_string(), address, url.port()));
    }
    let secrets = match add_secrets(grant, to, &url, &mut head.headers).await {
        Ok(secrets) => secrets,
        Err(failure) => return Err(exchange.abandon(failure)),
    };
    let body = exchange.collect(body).await?;
    let mut request = reqwest::Request::new(head.method, url);
    *request.headers_mut() = head.headers;
    *request.body_mut() = Some(body.into());
    let (exchange, reply) = exchange.send(request, reachable, None, secrets).await?;
    Ok(exchange.finish(reply))
}

async fn add_secrets(
    grant: &Grant,
    to: &Destination,
    url: &Url,
    headers: &mut HeaderMap,
) -> Result<Secrets, Failure> {
    let is_for_here = |secret: &&SecretHeader| {
        secret.host.parse::<HostPattern>().is_ok_and(|host| host.matches(to))
    };
    let mut secrets = Secrets::default();
    for SecretHeader { header, prefix, source, .. } in
        grant.secret_headers.iter().filter(is_for_here)
    {
        let denied = |why: String| {
            Failure::new(FailureKind::Denied, format!("cannot add `{header}` for {to}: {why}"))
        };
        if !is_private_link(url, to) {
            return Err(denied("plain HTTP would show it to the network".into()).hint("use HTTPS"));
        }
        let (place, value) = match source {
            SecretSource::Env(name) => (format!("the variable {name}"), std::env::var(name).ok()),
            SecretSource::File(path) => {
                (format!("the file {}", path.display()), tokio::fs::read_to_string(path).await.ok())
            }
        };
        let unusable = |why: &str| {
            denied(format!("{place} {why}")).hint(format!("put the value in {place}, on one line"))
        };
        let value = value.as_deref().map(str::trim).filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| unusable("is missing, empty or unreadable"))?;
        let (Ok(name), Ok(mut whole)) =
            (HeaderName::try_from(header), HeaderValue::try_from(format!("{prefix}{value}")))
        else {
            return Err(unusable("holds something that no header can"));
        };
        whole.set_sensitive(true);
        headers.insert(name, whole);
        secrets.add(value);
        // A server that quotes `Bearer TOKEN` back may leave out the scheme.
        if let Some((_, token)) = value.split_once(' ') {
            secrets.add(token.trim_start());
        }
    }
    Ok(secrets)
}

fn is_private_link(url: &Url, to: &Destination) -> bool {
    url.scheme() == "https"
        || url.domain() == Some("localhost")
        || to.address().is_some_and(|address| address.is_loopback())
}
