//! The service, the plugin directory and the tokens of a server, over HTTP.

mod admin;
mod outgoing;
mod service;
mod shell;

use std::time::Duration;

use mortise_model::Limits;
use mortise_service::{Error, ErrorKind, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::cause::root_cause;
use crate::paging::{Limit, Page, Paging};
use crate::problem::Problem;

const CONNECT: Duration = Duration::from_secs(10);
/// How often a request that was refused for its rate is sent again, a second apart.
const RATE_RETRIES: usize = 5;

/// How to reach a server.
pub struct Connection {
    pub url: String,
    pub token: Option<String>,
    /// PEM certificates to trust in place of the system's.
    pub authority: Option<Vec<u8>>,
    /// Bounds the folders that are packed and sent.
    pub limits: Limits,
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    limits: Limits,
}

impl Client {
    pub fn new(Connection { url, token, authority, limits }: Connection) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorKind::Invalid, message);
        let base = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            invalid(format!("`{url}` is not a server's URL"))
                .help("give the one that `mortise serve` prints, such as http://127.0.0.1:7420")
        })?;

        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let mut value = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
                .map_err(|_| invalid("the token has a character that no token has".to_owned()))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let mut http = reqwest::Client::builder()
            .default_headers(headers)
            .redirect(Policy::none())
            // A shell needs `Upgrade`.
            .http1_only()
            .connect_timeout(CONNECT);
        if let Some(pem) = authority {
            let certificates =
                Certificate::from_pem_bundle(&pem).ok().filter(|all| !all.is_empty());
            let missing =
                || invalid("the file of certificates to trust has none in PEM".to_owned());
            http = http.tls_certs_only(certificates.ok_or_else(missing)?);
        } else if base.scheme() == "http" {
            // Loading the system's certificates would be the slowest part of most commands.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(|error| invalid(root_cause(&error)))?;
        Ok(Self { http, base, limits })
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .push("v1")
            .extend(path);
        self.http.request(method, url)
    }

    fn get(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    fn post(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::POST, path)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let mut retries = RATE_RETRIES;
        let response = loop {
            let attempt = request.try_clone().expect("no body is a stream");
            let response = attempt.send().await.map_err(|error| self.unreachable(&error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || retries == 0 {
                break response;
            }
            retries -= 1;
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        match response.status().is_success() || response.status().is_informational() {
            true => Ok(response),
            false => Err(self.decode::<Problem>(response).await?.into()),
        }
    }

    async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.decode(self.send(request).await?).await
    }

    /// Up to `limit` items of a listing, however many pages they take.
    async fn gather<T: DeserializeOwned>(
        &self,
        path: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut next = Some(after.to_owned());
        while let Some(cursor) = next.filter(|_| items.len() < limit) {
            let paging = Paging { cursor, limit: Limit::near(limit - items.len()) };
            let page: Page<T> = self.ask(self.get(&[path]).query(&paging)).await?;
            items.extend(page.items);
            next = page.next;
        }
        Ok(items)
    }

    async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status();
        let body = response.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|cause| {
            let message =
                format!("{} answered {status}, and not as Mortise does: {cause}", self.origin());
            Error::new(ErrorKind::Unavailable, message)
                .help("check the URL, and that the server is no older than this command")
        })
    }

    fn unreachable(&self, error: &reqwest::Error) -> Error {
        let cause = root_cause(error);
        let help = match cause.contains("certificate") {
            true => "if a private authority signed its certificate, name that in MORTISE_SERVER_CA",
            false => "check that `mortise serve` is running there; it resumes its runs by itself",
        };
        Error::new(ErrorKind::Unavailable, format!("cannot reach {}: {cause}", self.origin()))
            .help(help)
    }

    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}
