//! Stands before every handler that needs a token: who is it, how often, may they, and the audit.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use axum::RequestExt;
use axum::extract::{ConnectInfo, RawPathParams, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use crate::access::scope::{Role, Token};
use crate::app::{App, Shared};
use crate::problem::{Code, Problem, Result};

#[derive(Clone)]
pub struct Guard {
    pub app: Shared,
    pub action: &'static str,
    pub role: Role,
    pub changes: bool,
}

pub async fn guard(
    State(guard): State<Guard>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let token = identify(&guard.app, bearer(request.headers()), peer.ip()).await?;
    guard.admit(token, peer.ip(), request, next).await
}

impl Guard {
    /// All that follows once the caller is known.
    pub async fn admit(
        self,
        token: Token,
        from: IpAddr,
        request: Request,
        next: Next,
    ) -> Result<Response> {
        let span = tracing::Span::current();
        span.record("who", token.name.as_str());
        if request.method().is_safe() && !self.changes {
            return self.pass(token, request, next).await;
        }
        // A task of its own, so that a client that hangs up cannot cut a change in half.
        let workers = self.app.workers.clone();
        let work = async move {
            match self.changes {
                true => self.audit(token, from, request, next).await,
                false => self.pass(token, request, next).await,
            }
        };
        workers.spawn(work.instrument(span)).await.map_err(|_| Problem::internal())?
    }

    async fn audit(
        &self,
        token: Token,
        from: IpAddr,
        request: Request,
        next: Next,
    ) -> Result<Response> {
        let (audit, path) = (&self.app.audit, request.uri().path().to_owned());
        let entry = audit.open(token.name.as_str(), Some(from), self.action, path).await?;
        let response = self.pass(token, request, next).await.into_response();
        let made = response.headers().get(header::LOCATION).and_then(|path| path.to_str().ok());
        audit.close(entry, response.status().as_u16(), made.map(str::to_owned)).await;
        Ok(response)
    }

    /// Limits hold by the names of path parameters, so a new route is limited without asking.
    async fn pass(&self, token: Token, mut request: Request, next: Next) -> Result<Response> {
        token.require_role(self.role)?;
        let parameters = request
            .extract_parts::<RawPathParams>()
            .await
            .map_err(|rejection| Problem::new(Code::Malformed, rejection.body_text()))?;
        for (parameter, value) in &parameters {
            match parameter {
                "deployment" => {
                    let name = value
                        .parse()
                        .map_err(|bad| Problem::new(Code::Malformed, format!("{bad}")))?;
                    token.require_deployment(self.app.host.as_ref(), &name).await?;
                }
                "blueprint" => token.require_name(value)?,
                "target" => token.require_target(value)?,
                _ => {}
            }
        }
        request.extensions_mut().insert(token);
        Ok(next.run(request).await)
    }
}

pub async fn identify(app: &App, secret: Option<&str>, peer: IpAddr) -> Result<Token> {
    let token = match secret {
        Some(secret) => app.tokens.recognise(secret).await,
        None => Err(Problem::new(Code::Unauthenticated, "this server needs a token")
            .help("send `Authorization: Bearer TOKEN`, or set MORTISE_TOKEN for the CLI")),
    };
    count(app, token.as_ref().ok(), peer)?;
    token
}

/// Strangers are counted by address and apart from tokens, so they can lock no one out.
pub fn count(app: &App, token: Option<&Token>, peer: IpAddr) -> Result<()> {
    let client = match token {
        Some(token) => format!("the token `{}`", token.name),
        None => format!("the address {peer}"),
    };
    if !app.rate.admits(&client, Instant::now()) {
        let rate = app.settings.requests_per_second;
        let detail = format!("{client} is past its limit of {rate} requests a second");
        return Err(Problem::new(Code::RateLimited, detail)
            .help("slow down, or raise `requests_per_second` under [server] in config.toml"));
    }
    Ok(())
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
