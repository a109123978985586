//! A component at a URL, with its signature beside it.

use bytes::Bytes;
use mortise_model::{Failure, FailureKind};
use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use url::{Host, Position, Url};

use crate::fetch::{CONNECT_TIME, READ_TIME, SIGNATURE_BYTES, USER_AGENT, too_large};
use crate::{Fetched, Transport, invalid, root_cause};

const PLAIN: &str = "anyone on the way could change what plain HTTP brings";
const REDIRECTS: usize = 10;

pub(crate) async fn fetch(url: &Url, transport: Transport) -> Result<Fetched, Failure> {
    let place = &url[..Position::AfterPath];
    if !allows(transport, url) {
        return Err(invalid(format!("will not fetch {place}: {PLAIN}"))
            .hint("use `https://`, or add `--plain-http`"));
    }
    let redirects = Policy::custom(move |attempt| match attempt.previous().len() {
        REDIRECTS.. => attempt.error("it redirects without end"),
        _ if allows(transport, attempt.url()) => attempt.follow(),
        _ => attempt.error(format!("it redirects to `http://`, and {PLAIN}")),
    });
    let client = (Client::builder().user_agent(USER_AGENT).redirect(redirects).referer(false))
        .connect_timeout(CONNECT_TIME)
        .read_timeout(READ_TIME)
        .build()
        .map_err(|error| unreachable(place, &error))?;
    let component = get(&client, url, transport.max_bytes).await?.map_err(|status| {
        Failure::new(FailureKind::NotFound, format!("{place} answered {status}"))
            .hint("check the URL, and that it can be read without a login")
    })?;
    let mut beside = url.clone();
    beside.set_path(&format!("{}.sig", url.path()));
    Ok(Fetched::unlisted(component, get(&client, &beside, SIGNATURE_BYTES).await?.ok()))
}

/// The inner error is an answer that there is no such file. Object stores give that as 403.
async fn get(client: &Client, url: &Url, limit: u64) -> Result<Result<Bytes, StatusCode>, Failure> {
    let place = &url[..Position::AfterPath];
    let failed = |error: reqwest::Error| unreachable(place, &error.without_url());
    let answer = client.get(url.clone()).send().await.map_err(failed)?;
    if answer.status().is_client_error() {
        return Ok(Err(answer.status()));
    }
    let mut answer = answer.error_for_status().map_err(failed)?;
    let mut content = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(failed)? {
        content.extend_from_slice(&chunk);
        if content.len() as u64 > limit {
            return Err(too_large(place, limit));
        }
    }
    Ok(Ok(content.into()))
}

fn unreachable(place: &str, error: &reqwest::Error) -> Failure {
    Failure::new(FailureKind::Transient, format!("cannot fetch {place}: {}", root_cause(error)))
}

fn allows(transport: Transport, url: &Url) -> bool {
    url.scheme() == "https" || transport.plain_http || is_loopback(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_unless_it_is_asked_for() {
        let allowed = |url: &str, plain_http| {
            allows(Transport { plain_http, max_bytes: 0 }, &url.parse().unwrap())
        };
        for url in ["http://localhost:1", "http://127.0.0.9", "http://[::1]", "https://a.example"] {
            assert!(allowed(url, false), "{url}");
        }
        for url in ["http://a.example", "http://localhost.example", "http://127.0.0.1.example"] {
            assert!(!allowed(url, false) && allowed(url, true), "{url}");
        }
    }
}
