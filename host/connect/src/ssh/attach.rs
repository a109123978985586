//! A person's shell over SSH.

use std::sync::Arc;

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use mortise_model::shell::{Input, Inputs, Output, Outputs, Shell, Terminal};
use russh::client::Msg;
use russh::{Channel, ChannelMsg};

use super::Link;

/// What `ssh` exits with when a command was killed.
const KILLED: u8 = 255;

pub(super) async fn start(
    channel: &Channel<Msg>,
    folder: &str,
    shell: &Shell,
) -> Result<(), russh::Error> {
    if let Some(Terminal { kind, size }) = &shell.terminal {
        channel.request_pty(false, kind, size.columns.into(), size.rows.into(), 0, 0, &[]).await?;
    }
    // It means the same to sh, csh and fish.
    let enter = format!("test -d {folder} && cd {folder}");
    let command = shell.command.as_deref().unwrap_or("exec $SHELL -l");
    channel.exec(false, format!("{enter}; {command}")).await
}

pub(super) fn relay(
    channel: Channel<Msg>,
    has_terminal: bool,
    mut inputs: Inputs,
    link: Arc<Link>,
) -> Outputs {
    let (mut outputs, stream) = mpsc::channel(16);
    let (alive, abandoned) = tokio::sync::oneshot::channel::<()>();
    tokio::spawn(async move {
        let (mut reader, writer) = channel.split();
        let send = async {
            while let Some(input) = inputs.next().await {
                // If it fails, the reader hears why.
                let _ = match input {
                    Input::Typed(bytes) => writer.data(&bytes[..]).await,
                    Input::Resized(to) => {
                        writer.window_change(to.columns.into(), to.rows.into(), 0, 0).await
                    }
                    Input::End => writer.eof().await,
                };
            }
            std::future::pending().await
        };
        let receive = async {
            if has_terminal {
                outputs.send(Output::Terminal).await?;
            }
            // The status can overtake the last of the output.
            let mut status = None;
            while let Some(message) = reader.wait().await {
                match message {
                    ChannelMsg::Data { data } => {
                        outputs.send(Output::Stdout(data.to_vec().into())).await?
                    }
                    ChannelMsg::ExtendedData { data, .. } => {
                        outputs.send(Output::Stderr(data.to_vec().into())).await?
                    }
                    ChannelMsg::ExitStatus { exit_status } => {
                        status = Some(exit_status.try_into().unwrap_or(KILLED))
                    }
                    ChannelMsg::ExitSignal { .. } => status = Some(KILLED),
                    ChannelMsg::Close => break,
                    _ => {}
                }
            }
            outputs
                .send_all(&mut futures::stream::iter(status.map(|it| Ok(Output::Exit(it)))))
                .await
        };
        tokio::select! {
            () = send => {}
            _ = receive => {}
            _ = abandoned => {}
        }
        drop(reader);
        let _ = writer.close().await;
        link.close().await;
    });
    stream.inspect(move |_| _ = &alive).boxed()
}
