//! Requests to `https://SERVICE.CLOUD.invalid/`, which the host checks, signs and sends on.

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use mortise_model::manifest::{Capabilities, CloudAccess};
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};
use url::Url;
use wasmtime_wasi_http::{Error, WasiBody};

use super::action::{self, Action};
use super::address::Reachable;
use super::batch::{self, Place};
use super::clock;
use super::exchange::Exchange;
use super::scrub::Secrets;
use crate::grant::{Destination, Route, names_action};
use crate::scope::{Mode, Refusal, Scope, Subject, brief};

/// Real credentials are longer. Masking a simulator's `test` would garble honest replies.
const SHORTEST_CREDENTIAL: usize = 16;

/// A token may be revoked while the request that renewed it is on its way.
const RENEWALS: usize = 2;

/// What signing adds that is no credential.
const PUBLIC_HEADERS: [&str; 7] = [
    "host",
    "accept",
    "content-type",
    "content-length",
    "user-agent",
    "x-amz-date",
    "x-amz-content-sha256",
];

pub(super) struct Service {
    cloud: String,
    name: String,
}

impl Service {
    /// Every name under `.invalid` is taken for one, so none is ever looked up.
    pub fn of(url: &Url) -> Option<Self> {
        let rest = url.domain()?.strip_suffix(".invalid")?;
        let (name, cloud) = rest.rsplit_once('.').unwrap_or(("", rest));
        Some(Self { cloud: cloud.into(), name: name.into() })
    }

    fn needed(&self, mode: Mode, Action { name, dry_run }: &Action) -> Capabilities {
        let changes = Route::parse(name)
            .map_or(mode == Mode::Change || *dry_run, |route| !route.can_only_look());
        let action = vec![name.clone()];
        let (read, write) = if changes { (vec![], action) } else { (action, vec![]) };
        let access =
            CloudAccess { cloud: self.cloud.clone(), service: self.name.clone(), read, write };
        Capabilities { clouds: vec![access], ..Capabilities::default() }
    }

    fn granted<'a>(&self, subject: &'a Subject) -> impl Iterator<Item = &'a CloudAccess> {
        let all = subject.grant.capabilities.clouds.iter();
        all.filter(|access| access.cloud == self.cloud && access.service == self.name)
    }

    fn only_reads(&self, subject: &Subject, action: &Action) -> bool {
        self.granted(subject).any(|access| names_action(&access.read, &action.name))
    }

    fn check(&self, subject: &Subject, action: &Action) -> Result<(), Refusal> {
        if self.only_reads(subject, action) {
            Ok(())
        } else if !self.granted(subject).any(|access| names_action(&access.write, &action.name)) {
            Err(Refusal::Ungranted(self.needed(subject.mode, action)))
        } else if subject.mode < Mode::Change && !action.dry_run {
            Err(Refusal::Mode)
        } else {
            Ok(())
        }
    }
}

pub(super) async fn send(
    scope: &Scope,
    mut exchange: Exchange,
    service: &Service,
    url: &Url,
    request: Request<WasiBody>,
) -> Result<Response<Bytes>, Error> {
    let Service { cloud, name } = service;
    let attempt = format!("have a request to {name} signed with {cloud} credentials");
    let subject = match scope.needs(Mode::Look) {
        Ok(subject) => subject,
        Err(refusal) => return Err(exchange.refuse(&attempt, refusal)),
    };
    let target = &subject.reach.target;
    if target.cloud() != cloud {
        let why = format!("target `{}` is not on {cloud}", target.name);
        return Err(exchange.refuse(&attempt, Refusal::Never(why)));
    }

    let (head, body) = request.into_parts();
    let mut request = Request::new(exchange.collect(body).await?);
    *request.method_mut() = head.method;
    *request.headers_mut() = head.headers;
    // The parsed URL has no `..` left in it that could lead out of the service's endpoint.
    *request.uri_mut() = url.as_str().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
    let parameter = request.headers_mut().remove(batch::HEADER);
    let action = match action::identify(cloud, name, url, &mut request) {
        Ok(action) => action,
        Err(why) => return Err(exchange.refuse(&attempt, Refusal::Never(why.into()))),
    };
    let called =
        format!("{name}:{}{}", action.name, if action.dry_run { " (dry run)" } else { "" });
    exchange.used.record.action = brief(&called);
    if let Err(refusal) = service.check(subject, &action) {
        return Err(exchange.refuse(&format!("call {called} on {cloud}"), refusal));
    }

    let parameter = parameter.as_ref().and_then(|it| it.to_str().ok());
    if let Some(parameter) =
        parameter.filter(|_| action.dry_run || service.only_reads(subject, &action))
    {
        let whose = format!("{} {}", subject.manifest.name, target.name);
        match exchange.used.during(scope.host.batches.join(&whose, parameter, &request)).await {
            Place::Served(reply) => return Ok(exchange.finish_in_batch(reply)),
            Place::Leading(batch) => {
                let reply;
                (exchange, reply) = deliver(scope, exchange, target, name, &batch.request).await?;
                if batch.share(&reply) {
                    return Ok(exchange.finish(reply));
                }
            }
            Place::Alone => {}
        }
    }
    let (exchange, reply) = deliver(scope, exchange, target, name, &request).await?;
    Ok(exchange.finish(reply))
}

async fn deliver(
    scope: &Scope,
    mut exchange: Exchange,
    target: &Target,
    name: &str,
    request: &Request<Bytes>,
) -> Result<(Exchange, Response<Bytes>), Error> {
    let (signer, mut renewals) = (&scope.host.signer, 0);
    loop {
        let signing = signer.sign(target, name, request.clone());
        let signed = exchange.used.during(signing).await.and_then(|mut signed| {
            let authorities = signed.extensions_mut().remove();
            let signed = reqwest::Request::try_from(signed).map_err(|_| {
                let message = format!("the endpoint of target `{}` is not a URL", target.name);
                Failure::new(FailureKind::Invalid, message)
            });
            Ok((signed?, authorities))
        });
        let (signed, authorities) = match signed {
            Ok(signed) => signed,
            Err(failure) => return Err(exchange.abandon(failure)),
        };
        if let Some(endpoint) = Destination::of(signed.url()) {
            exchange.used.record.place = endpoint.to_string();
        }
        let sent = signed.headers().clone();
        let secrets = credentials(request.headers(), &sent);
        // The operator chose the endpoint, so it may be anywhere.
        let reply;
        (exchange, reply) =
            exchange.send(signed, Reachable::Anywhere, authorities, secrets).await?;
        // A service checks the token before it does anything, so sending again repeats nothing.
        let again = reply.status() == StatusCode::UNAUTHORIZED
            && renewals < RENEWALS
            && exchange.used.during(signer.rejected(target, &sent)).await;
        if !again {
            return match clock::skew(&sent, &reply) {
                Some(failure) => Err(exchange.abandon(failure)),
                None => Ok((exchange, reply)),
            };
        }
        renewals += 1;
    }
}

/// What signing added, whole and in the parts that a server might quote.
fn credentials(unsigned: &HeaderMap, signed: &HeaderMap) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in signed {
        if PUBLIC_HEADERS.contains(&name.as_str()) || unsigned.get(name) == Some(value) {
            continue;
        }
        let value = String::from_utf8_lossy(value.as_bytes());
        let mut parts = vec![&*value];
        if name == http::header::AUTHORIZATION {
            parts.extend(value.split([' ', ',']).skip(1).filter_map(|field| {
                match field.split_once('=') {
                    Some(("SignedHeaders", _)) => None,
                    Some(("Credential", scope)) => scope.split('/').next(),
                    Some(("Signature", signature)) => Some(signature),
                    _ => Some(field),
                }
            }));
        }
        parts
            .into_iter()
            .filter(|part| part.len() >= SHORTEST_CREDENTIAL)
            .for_each(|part| secrets.add(part));
    }
    secrets
}
