//! What the job protocol needs from a way of reaching a machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use mortise_model::Failure;
use mortise_model::shell::{self, Inputs, Outputs};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OnceCell;

#[async_trait]
pub(crate) trait Transport: Send + Sync {
    /// Succeeds once there is a link, and says what is known to hold at its far end.
    async fn connect(&self) -> Result<Arc<Proof>, Failure>;

    /// Starts `sh` with the protocol's bootstrap, as the leader of a new session.
    async fn shell(&self, stay: Stay) -> Result<Shell, Failure>;

    /// A shell that may stay for as long as a job runs, unless that would crowd out other calls.
    async fn lasting_shell(&self) -> Result<Option<Shell>, Failure>;

    /// Starts a person's shell, in `folder` if that exists.
    async fn attach(
        &self,
        folder: &str,
        shell: shell::Shell,
        inputs: Inputs,
    ) -> Result<Outputs, Failure>;

    /// Whether the machine's files are this process's own to open.
    fn is_the_host(&self) -> bool {
        false
    }

    /// Opens a TCP connection from the machine's side.
    async fn dial(&self, host: &str, port: u16) -> Result<Dialled, Failure>;
}

/// What need be found out only once over a link. A new link has a new one.
#[derive(Default)]
pub(crate) struct Proof {
    /// A shell has answered.
    pub shell: AtomicBool,
    /// cloud-init has finished, or does not run.
    pub boot: OnceCell<()>,
}

/// How long a shell is needed.
#[derive(Clone, Copy)]
pub(crate) enum Stay {
    /// For the protocol's own work.
    Brief,
    /// For as long as a user's command takes.
    Command,
}

pub(crate) struct Shell {
    pub stdin: Box<dyn AsyncWrite + Send + Sync + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Sync + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Sync + Unpin>,
    /// Set before the streams close, if the shell ended by itself and not with a broken link.
    pub exited: Arc<AtomicBool>,
}

impl Shell {
    pub fn has_exited(&self) -> bool {
        self.exited.load(Ordering::Acquire)
    }
}

pub(crate) enum Dialled {
    Open(Stream),
    /// Says what was seen.
    Closed(String),
    /// The transport may not make connections, though a program on the machine may.
    Forbidden,
}

pub(crate) type Stream = Box<dyn Duplex>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
