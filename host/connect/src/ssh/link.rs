//! The one connection to a machine or a jump host, which all its users share.

use std::sync::Arc;
use std::time::Instant;

use mortise_model::{Failure, FailureKind};
use tokio::sync::{Mutex, Notify};

use super::connection::Connection;
use super::endpoint::Endpoint;
use super::{Ssh, handshake};

#[derive(Default)]
pub(crate) struct Link {
    last: Mutex<Option<Attempt>>,
    closing: Notify,
}

struct Attempt {
    endpoint: Endpoint,
    ended: Instant,
    outcome: Result<Arc<Connection>, Failure>,
    /// Keeps the way here open, also between attempts to reach a machine that boots.
    _jumps: Vec<Arc<Link>>,
}

impl Link {
    /// `close` cuts it short: a machine that has moved never answers at its old address.
    pub(super) async fn get(&self, ssh: &Ssh) -> Result<Arc<Connection>, Failure> {
        tokio::select! {
            biased;
            () = self.closing.notified() => {
                let message = format!("it is no longer at {}", ssh.endpoint);
                Err(Failure::new(FailureKind::Transient, message))
            }
            outcome = self.share(ssh) => outcome,
        }
    }

    /// Callers that arrive during an attempt share its outcome, even a failure.
    async fn share(&self, ssh: &Ssh) -> Result<Arc<Connection>, Failure> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(attempt) = last.as_ref().filter(|attempt| attempt.endpoint == ssh.endpoint) {
            match &attempt.outcome {
                Ok(connection) if connection.is_open() => return Ok(connection.clone()),
                Err(failure) if attempt.ended > asked => return Err(failure.clone()),
                _ => {}
            }
        }
        let (handle, endpoint) = (handshake::open(ssh).await, ssh.endpoint.clone());
        let outcome = handle.map(|handle| Arc::new(Connection::new(handle, endpoint.to_string())));
        let jumps = std::iter::successors(ssh.via.as_deref(), |jump| jump.via.as_deref());
        let jumps = jumps.map(|jump| jump.link.clone()).collect();
        last.insert(Attempt { endpoint, ended: Instant::now(), outcome, _jumps: jumps })
            .outcome
            .clone()
    }

    pub async fn close(&self) {
        self.closing.notify_waiters();
        let last = self.last.lock().await.take();
        if let Some(Attempt { outcome: Ok(connection), .. }) = last {
            connection.close().await;
        }
    }
}
