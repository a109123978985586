//! The channels of one SSH connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mortise_model::{Failure, FailureKind, shell};
use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelOpenFailure, Disconnect};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use super::attach;
use super::handshake::Handle;
use crate::protocol::BOOTSTRAP;
use crate::transport::{Dialled, Proof, Shell, Stay};

// sshd allows 10 sessions, and frees one a moment after it closes. Followers cannot take all
// the room for commands, nor the two together all there is, so no kind of call can starve another.
const SESSIONS: usize = 9;
const COMMANDS_AND_FOLLOWERS: usize = 7;
const FOLLOWERS: usize = 5;

const PIPE_BYTES: usize = 64 << 10;
/// How long a shell has to end after its stdin has closed.
const LINGER: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    handle: Handle,
    place: String,
    pub proof: Arc<Proof>,
    broken: AtomicBool,
    sessions: Arc<Semaphore>,
    commands_and_followers: Arc<Semaphore>,
    followers: Arc<Semaphore>,
}

impl Connection {
    pub fn new(handle: Handle, place: String) -> Self {
        Self {
            handle,
            place,
            proof: Arc::default(),
            broken: false.into(),
            sessions: Semaphore::new(SESSIONS).into(),
            commands_and_followers: Semaphore::new(COMMANDS_AND_FOLLOWERS).into(),
            followers: Semaphore::new(FOLLOWERS).into(),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.handle.is_closed() && !self.broken.load(Ordering::Relaxed)
    }

    pub async fn close(&self) {
        self.broken.store(true, Ordering::Relaxed);
        // It fails only if the connection has closed already.
        let _ = self.handle.disconnect(Disconnect::ByApplication, "", "").await;
    }

    pub async fn shell(self: Arc<Self>, stay: Stay) -> Result<Shell, Failure> {
        let permits = match stay {
            Stay::Brief => Vec::new(),
            Stay::Command => vec![acquire(&self.commands_and_followers).await],
        };
        self.start(permits).await
    }

    pub async fn lasting_shell(self: Arc<Self>) -> Result<Option<Shell>, Failure> {
        let permits = [&self.followers, &self.commands_and_followers]
            .map(|limit| limit.clone().try_acquire_owned().ok());
        match permits.into_iter().collect() {
            Some(permits) => self.start(permits).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn attach(
        &self,
        folder: &str,
        shell: &shell::Shell,
    ) -> Result<Channel<Msg>, Failure> {
        let channel = self.handle.channel_open_session().await.map_err(|_| self.broke())?;
        attach::start(&channel, folder, shell).await.map(|()| channel).map_err(|_| self.broke())
    }

    pub async fn dial(self: Arc<Self>, host: String, port: u16) -> Result<Dialled, Failure> {
        // In a task of its own, so that a channel that opens after its caller has left is closed.
        let dial = tokio::spawn(async move {
            match self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await {
                Ok(channel) => Ok(Dialled::Open(Box::new(channel.into_stream()))),
                Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::ConnectFailed)) => {
                    Ok(Dialled::Closed("connection refused, or no route".to_owned()))
                }
                Err(russh::Error::ChannelOpenFailure(_)) => Ok(Dialled::Forbidden),
                Err(_) => Err(self.broke()),
            }
        });
        dial.await.map_err(|error| Failure::new(FailureKind::Transient, error.to_string()))?
    }

    async fn start(
        self: Arc<Self>,
        mut permits: Vec<OwnedSemaphorePermit>,
    ) -> Result<Shell, Failure> {
        permits.push(acquire(&self.sessions).await);
        let (sender, receiver) = oneshot::channel();
        // The task owns the channel from first to last. However its caller leaves, the session
        // is closed, and its permits are held until then.
        tokio::spawn(async move {
            match self.open_session().await {
                Ok(channel) => {
                    let (shell, ends) = pipes();
                    drop(sender.send(Ok(shell)));
                    pump(channel, ends).await;
                }
                Err(failure) => drop(sender.send(Err(failure))),
            }
            drop(permits);
        });
        receiver.await.map_err(|error| Failure::new(FailureKind::Transient, error.to_string()))?
    }

    async fn open_session(&self) -> Result<Channel<Msg>, Failure> {
        // The server may allow fewer sessions than is usual, and most end within moments.
        for pause in (0..10).map(|attempt| Duration::from_millis(2 << attempt)) {
            match self.handle.channel_open_session().await {
                Ok(channel) => {
                    let command = format!("exec sh -c '{BOOTSTRAP}'");
                    channel.exec(true, command).await.map_err(|_| self.broke())?;
                    return Ok(channel);
                }
                Err(russh::Error::ChannelOpenFailure(_)) => sleep(pause).await,
                Err(_) => return Err(self.broke()),
            }
        }
        Err(Failure::new(FailureKind::Transient, format!("{} has no SSH session free", self.place))
            .hint("set `MaxSessions` in its sshd_config to 10 or more, or lower `ssh.parallel`"))
    }

    fn broke(&self) -> Failure {
        self.broken.store(true, Ordering::Relaxed);
        Failure::new(FailureKind::Transient, format!("the connection to {} broke", self.place))
            .hint("the machine may be restarting")
    }
}

async fn acquire(limit: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    limit.clone().acquire_owned().await.expect("the semaphore is never closed")
}

/// The far ends of a [`Shell`].
struct Ends {
    stdin: DuplexStream,
    stdout: DuplexStream,
    stderr: DuplexStream,
    exited: Arc<AtomicBool>,
}

fn pipes() -> (Shell, Ends) {
    let [stdin, stdout, stderr] = [(); 3].map(|()| duplex(PIPE_BYTES));
    let exited = Arc::<AtomicBool>::default();
    let ends = Ends { stdin: stdin.1, stdout: stdout.1, stderr: stderr.1, exited: exited.clone() };
    let (stdin, stdout, stderr) = (Box::new(stdin.0), Box::new(stdout.0), Box::new(stderr.0));
    (Shell { stdin, stdout, stderr, exited }, ends)
}

async fn pump(channel: Channel<Msg>, Ends { stdin, mut stdout, mut stderr, exited }: Ends) {
    let (mut reader, writer) = channel.split();
    let send = async {
        let _ = writer.data(stdin).await;
        let _ = writer.eof().await;
        sleep(LINGER).await;
    };
    // What nobody reads any more is dropped: a full channel would stall the whole connection.
    let receive = async {
        while let Some(message) = reader.wait().await {
            match message {
                ChannelMsg::Data { data } => drop(stdout.write_all(&data).await),
                ChannelMsg::ExtendedData { data, .. } => drop(stderr.write_all(&data).await),
                ChannelMsg::ExitStatus { .. } => exited.store(true, Ordering::Release),
                ChannelMsg::Failure => {
                    exited.store(true, Ordering::Release);
                    return false;
                }
                ChannelMsg::Close => break,
                _ => {}
            }
        }
        true
    };
    let closed = tokio::select! {
        () = send => false,
        closed = receive => closed,
    };
    if !closed {
        drop(reader);
        let _ = timeout(LINGER, writer.close()).await;
    }
}
