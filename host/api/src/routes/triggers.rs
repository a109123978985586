//! What another system sends to scale a deployment. Its signature stands in for a token.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, FromRequest, Request, State};
use bytes::Bytes;
use mortise_model::{DeploymentName, Digest};
use mortise_service::{Resize, Time, Triggered};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::app::Shared;
use crate::http::body::{self, Body, Content, JsonBody};
use crate::http::extract::Path;
use crate::http::guard;
use crate::http::route::{Access, Route};
use crate::idempotency::Claim;
use crate::openapi::operation::{Documented, Operation};
use crate::problem::{Code, Problem, Result};
use crate::webhooks::signature;

/// How far a message's time may be from the server's, in seconds.
const TOLERANCE: u64 = 300;
const HEADERS: [(&str, &str); 3] = [
    ("webhook-id", "Names the message. Sent again, it gets its first answer."),
    ("webhook-timestamp", "Seconds since 1970, within five minutes of now."),
    ("webhook-signature", "`v1,` and the base64 of the HMAC-SHA256 of `ID.TIMESTAMP.BODY`."),
];

pub fn routes() -> Vec<Route> {
    let about = "Ask a policy to scale\n\
        Signed with the policy's `webhook` secret, as Standard Webhooks describes. The policy's \
        bounds, cool-down and budget hold, and the answer says what it decided.";
    let line = "POST /v1/deployments/{deployment}/policies/{policy}/trigger";
    let refusals =
        [Code::Forbidden, Code::Busy, Code::Conflict, Code::KeyReused, Code::RateLimited];
    vec![Route::new("triggerPolicy", line, Access::Anyone, trigger, about).refusing(&refusals)]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TriggerRequest {
    /// The new size. Give this or `by`.
    to: Option<u32>,
    /// How many to add, or with a minus to take away.
    by: Option<i32>,
}

impl JsonBody for TriggerRequest {}

/// A body that is not to be parsed until its signature has been checked.
struct Signed([String; 3], Bytes);

impl FromRequest<Shared> for Signed {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Shared) -> Result<Self> {
        let sent = HEADERS.map(|(name, _)| request.headers().get(name)?.to_str().ok());
        let headers = sent.map(|value| value.unwrap_or_default().to_owned());
        Ok(Self(headers, body::read(request, app, false).await?))
    }
}

impl Documented for Signed {
    fn describe(operation: &mut Operation) {
        Body::<TriggerRequest>::describe(operation);
        for (name, about) in HEADERS {
            operation.header(name, about, json!({ "type": "string" }));
        }
    }
}

async fn trigger(
    State(app): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Path((name, policy)): Path<(DeploymentName, String)>,
    Signed([id, timestamp, signatures], body): Signed,
) -> Result<Json<Triggered>> {
    guard::count(&app, None, peer.ip())?;
    let secret = app.host.webhook_secret(&name, &policy).await?;
    // The same for a name that does not exist, so that a stranger learns nothing.
    if !secret
        .is_some_and(|secret| signature::is_genuine(&secret, &id, &timestamp, &body, &signatures))
    {
        return Err(Problem::new(Code::Forbidden, "that is not signed for this policy")
            .help("sign it with the policy's `webhook` secret, as /v1/docs describes"));
    }
    if !timestamp.parse().is_ok_and(|at: i64| at.abs_diff(Time::now().0.as_second()) <= TOLERANCE) {
        return Err(Problem::new(
            Code::Forbidden,
            "its `webhook-timestamp` is over five minutes from now",
        )
        .help("sign each attempt anew, and check the sender's clock"));
    }
    let key = format!("/{name}/{policy}/{}", Digest::of(id.as_bytes()).hex());
    let claim = Claim { key, request: Digest::of(&body) };
    let TriggerRequest { to, by } = TriggerRequest::parse(body)?;
    // A task of its own, so that a sender that hangs up cannot start a run that is not remembered.
    let work = app.workers.clone().spawn(async move {
        let resize = Resize { policy: Some(policy), to, by };
        let decided = async { Ok(app.host.trigger(&name, &resize, &id).await?) };
        app.answers.once(Some(&claim), decided).await
    });
    work.await.map_err(|_| Problem::internal())?.map(Json)
}
