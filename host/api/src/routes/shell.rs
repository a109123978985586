//! A shell on one of a deployment's machines, over a WebSocket. The keys stay on the server.

use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use mortise_model::DeploymentName;
use mortise_model::shell::{Input, Outputs};

use crate::access::scope::Token;
use crate::app::Shared;
use crate::frames::{self, ShellQuery};
use crate::http::extract::{Path, Query};
use crate::http::route::{DEPLOYER, Route};
use crate::openapi::operation::{Documented, Operation, Reply};
use crate::problem::{Code, Problem, Result};

const MESSAGE_BYTES: usize = 1 << 20;
/// How often the token is looked at again.
const RECHECK: Duration = Duration::from_secs(1);
/// Every so many looks, so that no proxy takes the connection for idle.
const PING_EVERY: u32 = 15;

pub fn routes() -> Vec<Route> {
    let about = "Open a shell on a machine\n\
        A WebSocket, whose messages are binary. The first byte of the client's is 0 before input, \
        4 before the terminal's columns and rows (two bytes each, high first), or 5 for the end of \
        input. That of the server's is 1 before stdout, 2 before stderr, 3 before the exit status, \
        or 6 if there is a terminal. It ends if the token does.";
    let route =
        Route::new("openShell", "GET /v1/deployments/{deployment}/shell", DEPLOYER, open, about);
    vec![route.audited().refusing(&[Code::Invalid, Code::Conflict])]
}

struct Upgrade(WebSocketUpgrade);

impl FromRequestParts<Shared> for Upgrade {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let upgrade = WebSocketUpgrade::from_request_parts(parts, app).await;
        upgrade.map(Self).map_err(|why| {
            Problem::new(Code::Invalid, format!("this is not a WebSocket: {}", why.body_text()))
                .help("use `mortise ssh`, and let any proxy pass `Upgrade` on")
        })
    }
}

impl Documented for Upgrade {}

struct Upgraded(Response);

impl IntoResponse for Upgraded {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Reply for Upgraded {
    fn describe(operation: &mut Operation) {
        operation.empty_answer(StatusCode::SWITCHING_PROTOCOLS);
    }
}

async fn open(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Query(query): Query<ShellQuery>,
    Upgrade(upgrade): Upgrade,
) -> Result<Upgraded> {
    let ((typed, inputs), caller) = (mpsc::channel(4), token.caller());
    let outputs =
        app.host.attach(&caller, &name, &query.resource, query.shell(), inputs.boxed()).await;
    let outputs = outputs.map_err(|error| app.withheld.explain(error))?;
    let upgrade = upgrade.max_message_size(MESSAGE_BYTES);
    Ok(Upgraded(upgrade.on_upgrade(|socket| relay(app, token, socket, typed, outputs))))
}

async fn relay(
    app: Shared,
    token: Token,
    socket: WebSocket,
    mut typed: mpsc::Sender<Input>,
    outputs: Outputs,
) {
    let ((mut to_client, mut from_client), (mut pings, due)) = (socket.split(), mpsc::channel(1));
    let receive = async {
        while let Some(Ok(message)) = from_client.next().await {
            if let Message::Binary(frame) = message
                && let Some(input) = frames::to_input(frame)
            {
                // What the command no longer reads is dropped, and its output still goes.
                typed.send(input).await.ok();
            }
        }
    };
    let send = async {
        let printed = outputs.map(|output| Some(Message::Binary(frames::of_output(output))));
        let mut messages =
            futures::stream::select(printed.chain(futures::stream::iter([None])), due);
        while let Some(Some(message)) = messages.next().await {
            to_client.send(message).await?;
        }
        to_client.close().await?;
        // Hanging up on a client that is still typing would reset the connection under its reader.
        tokio::time::sleep(RECHECK * 5).await;
        Ok::<_, axum::Error>(())
    };
    let allowed = async {
        for look in 1.. {
            tokio::time::sleep(RECHECK).await;
            if !app.tokens.holds(&token).await.unwrap_or(false) {
                return;
            }
            if look % PING_EVERY == 0 {
                pings.try_send(Some(Message::Ping(Default::default()))).ok();
            }
        }
    };
    tokio::select! {
        () = receive => {}
        _ = send => {}
        () = allowed => {}
        () = app.stages.drained.cancelled() => {}
    }
}
