//! Machines that are reached over SSH.

mod connection;
mod handshake;
mod host_keys;
mod identities;
mod login;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use mortise_model::machine::Login;
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind, ObjectId};
use tokio::sync::{Mutex, Notify};

use self::connection::Connection;
pub(crate) use self::host_keys::HostKeys;
pub(crate) use self::identities::KeyRing;
use crate::transport::{Dialled, Proof, Shell, Stay, Transport};
use crate::{host_and_port, variable};

#[derive(Clone, PartialEq, Eq)]
struct Endpoint {
    host: String,
    port: u16,
    user: String,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            22 => f.write_str(&self.host),
            port => f.write_str(&host_and_port(&self.host, port)),
        }
    }
}

/// The one connection to a machine, which all its resources share.
pub(crate) struct Link {
    machine: ObjectId,
    host_keys: HostKeys,
    key_ring: Arc<KeyRing>,
    last: Mutex<Option<Attempt>>,
    closing: Notify,
}

struct Attempt {
    endpoint: Endpoint,
    ended: Instant,
    outcome: Result<Arc<Connection>, Failure>,
}

impl Link {
    pub fn new(machine: ObjectId, host_keys: HostKeys, key_ring: Arc<KeyRing>) -> Self {
        Self { machine, host_keys, key_ring, last: Mutex::default(), closing: Notify::new() }
    }

    /// `close` cuts it short: a machine that has moved never answers at its old address.
    async fn get(&self, endpoint: &Endpoint, target: &Target) -> Result<Arc<Connection>, Failure> {
        tokio::select! {
            biased;
            () = self.closing.notified() => {
                let message = format!("it is no longer at {endpoint}");
                Err(Failure::new(FailureKind::Transient, message))
            }
            outcome = self.share(endpoint, target) => outcome,
        }
    }

    /// Callers that arrive during an attempt share its outcome, even a failure.
    async fn share(
        &self,
        endpoint: &Endpoint,
        target: &Target,
    ) -> Result<Arc<Connection>, Failure> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(attempt) = last.as_ref().filter(|attempt| attempt.endpoint == *endpoint) {
            match &attempt.outcome {
                Ok(connection) if connection.is_open() => return Ok(connection.clone()),
                Err(failure) if attempt.ended > asked => return Err(failure.clone()),
                _ => {}
            }
        }
        let handle = Box::pin(handshake::open(self, endpoint, target)).await;
        let outcome = handle.map(|handle| Arc::new(Connection::new(handle, endpoint.to_string())));
        let (endpoint, ended) = (endpoint.clone(), Instant::now());
        last.insert(Attempt { endpoint, ended, outcome }).outcome.clone()
    }

    pub async fn close(&self) {
        self.closing.notify_waiters();
        let last = self.last.lock().await.take();
        if let Some(Attempt { outcome: Ok(connection), .. }) = last {
            connection.close().await;
        }
    }
}

pub(crate) struct Ssh {
    link: Arc<Link>,
    endpoint: Endpoint,
    target: Arc<Target>,
}

impl Ssh {
    pub fn new(link: Arc<Link>, login: &Login, target: Arc<Target>) -> Self {
        let settings = &target.ssh;
        let public = login.public_address.as_ref().filter(|_| !settings.private);
        let user = settings.user.clone().or_else(|| login.user.clone());
        let endpoint = Endpoint {
            host: public.unwrap_or(&login.private_address).clone(),
            port: login.port.or(settings.port).unwrap_or(22),
            user: user.or_else(|| variable("USER")).unwrap_or_else(|| "root".to_owned()),
        };
        Self { link, endpoint, target }
    }

    pub fn place(&self) -> String {
        self.endpoint.to_string()
    }

    /// A pooled connection may have died unnoticed. Opening a channel changes nothing on the
    /// machine, so it is safe to do again on a new one.
    async fn open<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        open: impl Fn(Arc<Connection>) -> F,
    ) -> Result<T, Failure> {
        let connection = self.link.get(&self.endpoint, &self.target).await?;
        match open(connection.clone()).await {
            Err(_) if !connection.is_open() => {
                open(self.link.get(&self.endpoint, &self.target).await?).await
            }
            outcome => outcome,
        }
    }
}

#[async_trait]
impl Transport for Ssh {
    async fn connect(&self) -> Result<Proof, Failure> {
        Ok(self.link.get(&self.endpoint, &self.target).await?.proof.clone())
    }

    async fn shell(&self, stay: Stay) -> Result<Shell, Failure> {
        self.open(|connection| connection.shell(stay)).await
    }

    async fn lasting_shell(&self) -> Result<Option<Shell>, Failure> {
        self.open(Connection::lasting_shell).await
    }

    async fn dial(&self, host: &str, port: u16) -> Result<Dialled, Failure> {
        self.open(|connection| connection.dial(host.to_owned(), port)).await
    }
}
