//! The client's end of a shell's WebSocket.

use futures::{StreamExt, stream};
use mortise_model::DeploymentName;
use mortise_model::shell::{Inputs, Outputs};
use mortise_service::Result;
use reqwest::header;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::Client;
use crate::frames::{self, ShellQuery};

impl Client {
    pub(super) async fn shell(
        &self,
        name: &DeploymentName,
        query: ShellQuery,
        inputs: Inputs,
    ) -> Result<Outputs> {
        let request = (self.get(&["deployments", name.as_str(), "shell"]).query(&query))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let upgraded =
            self.send(request).await?.upgrade().await.map_err(|it| self.unreachable(&it))?;
        let (to_server, from_server) =
            WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await.split();
        // The socket stays open after the last input, since output is yet to come.
        let typed = inputs.map(|input| Ok(Message::Binary(frames::of_input(input))));
        let sending = tokio::spawn(typed.chain(stream::pending()).forward(to_server));
        let sending = tokio_util::task::AbortOnDropHandle::new(sending);
        let messages = from_server.scan(sending, |_, message| std::future::ready(message.ok()));
        let output = async |message| {
            if let Message::Binary(frame) = message { frames::to_output(frame) } else { None }
        };
        Ok(messages.filter_map(output).boxed())
    }
}
