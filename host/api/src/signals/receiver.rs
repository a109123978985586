//! Takes one signal from a request, on the API's listener or on one of its own.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::routing::put;
use axum::{Json, Router};
use bytes::Bytes;
use mortise_model::ObjectId;

use super::PATH;
use super::mailboxes::{Closed, Mailboxes};
use super::message::{CloudFormationSignal, Form, HeatSignal, Receipt};
use crate::http::body::{Bounds, read_within};
use crate::http::router::wrong_method;
use crate::problem::{Code, Problem, Result};

const BODY_SECONDS: u64 = 30;

#[derive(Clone)]
pub struct Receiver {
    mailboxes: Arc<Mailboxes>,
    body_bytes: usize,
}

impl Receiver {
    pub(super) fn new(mailboxes: Arc<Mailboxes>, body_bytes: usize) -> Self {
        Self { mailboxes, body_bytes }
    }

    /// The body is read only once the token is known to be good.
    pub async fn receive<F: Form>(&self, token: &str, request: Request) -> Result<Json<Receipt>> {
        let Some(owner) = self.mailboxes.owner_of(token).await.map_err(unavailable)? else {
            return Err(Problem::new(Code::Forbidden, "the URL's signature is wrong")
                .help("send to the whole URL, just as its handle gave it"));
        };
        self.keep::<F>(&owner, self.read(request).await?).await
    }

    /// For a sender whom a token has admitted, in either form. None if the object has no URL.
    pub async fn deliver(
        &self,
        owner: &ObjectId,
        request: Request,
    ) -> Result<Option<Json<Receipt>>> {
        let body = self.read(request).await?;
        if self.mailboxes.get(owner).await.map_err(unavailable)?.is_none() {
            return Ok(None);
        }
        let receipt = match serde_json::from_slice(&body) {
            Ok(serde_json::Value::Null) => self.keep::<HeatSignal>(owner, Bytes::new()).await,
            Ok(sent) if sent.get("Status").is_some() => {
                self.keep::<CloudFormationSignal>(owner, body).await
            }
            _ => self.keep::<HeatSignal>(owner, body).await,
        };
        receipt.map(Some)
    }

    async fn read(&self, request: Request) -> Result<Bytes> {
        let bounds = Bounds {
            bytes: self.body_bytes,
            larger: "send less, or raise `body_bytes` under [signals] in config.toml",
            seconds: BODY_SECONDS,
            longer: "send it again",
        };
        read_within(request, &bounds).await
    }

    async fn keep<F: Form>(&self, owner: &ObjectId, body: Bytes) -> Result<Json<Receipt>> {
        let sent: HeatSignal = F::parse(body).map_err(|it| it.help(F::HELP))?.into();
        let added = self.mailboxes.add(owner, sent.into()).await.map_err(unavailable)?;
        added.map(Json).map_err(|closed| {
            let code = if matches!(closed, Closed::Full(_)) { Code::Conflict } else { Code::Gone };
            Problem::new(code, closed.to_string()).help(closed.remedy())
        })
    }

    /// Serves signals and nothing else.
    pub(super) fn into_router(self) -> Router {
        async fn take<F: Form>(
            State(receiver): State<Receiver>,
            Path(token): Path<String>,
            request: Request,
        ) -> Result<Json<Receipt>> {
            receiver.receive::<F>(&token, request).await
        }
        let methods = put(take::<CloudFormationSignal>).post(take::<HeatSignal>);
        Router::new()
            .route(&format!("{PATH}{{signature}}"), methods)
            .method_not_allowed_fallback(wrong_method)
            .fallback(async || Problem::new(Code::NotFound, "this address takes only signals"))
            .with_state(self)
    }
}

/// Anyone may ask, so the store's own words stay in the log.
fn unavailable(error: mortise_service::Error) -> Problem {
    tracing::error!(%error, "cannot take a signal");
    Problem::new(Code::Unavailable, "the signal could not be stored").help("send it again")
}
