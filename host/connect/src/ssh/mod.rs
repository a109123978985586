//! Machines that are reached over SSH.

mod attach;
mod connection;
mod endpoint;
mod handshake;
mod host_keys;
mod identities;
mod known_hosts;
mod link;
mod login;
mod tunnel;

use std::sync::Arc;

use async_trait::async_trait;
use mortise_model::machine::{Access, Login, Offer};
use mortise_model::shell::{self, Inputs, Outputs};
use mortise_model::store::Store;
use mortise_model::target::Target;
use mortise_model::{Failure, ObjectId};

use self::connection::Connection;
use self::endpoint::Endpoint;
use self::host_keys::HostKeys;
use self::identities::KeyRing;
pub(crate) use self::identities::grow;
pub(crate) use self::link::Link;
use self::tunnel::JumpLinks;
use crate::transport::{Dialled, Proof, Shell, Stay, Transport};

/// What the connections to all machines have in common.
pub(crate) struct Client {
    host_keys: HostKeys,
    key_ring: KeyRing,
    jump_links: JumpLinks,
}

impl Client {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let host_keys = HostKeys::new(store);
        Self { host_keys, key_ring: KeyRing::default(), jump_links: JumpLinks::default() }
    }

    pub async fn offer(&self, access: &Access, target: &Target) -> Result<Offer, Failure> {
        identities::offer(access, target, &self.key_ring).await
    }

    pub async fn forget(&self, machine: &ObjectId) -> Result<(), Failure> {
        self.host_keys.forget(machine.as_str()).await
    }
}

/// The way to a machine, or to one of the jump hosts before it.
pub(crate) struct Ssh {
    client: Arc<Client>,
    link: Arc<Link>,
    /// The name that its host key is pinned to.
    pinned_to: String,
    endpoint: Endpoint,
    target: Arc<Target>,
    via: Option<Box<Ssh>>,
}

impl Ssh {
    pub fn new(
        client: &Arc<Client>,
        machine: &ObjectId,
        link: Arc<Link>,
        login: &Login,
        target: &Arc<Target>,
    ) -> Self {
        Self::to(client, machine.to_string(), link, Endpoint::of_machine(login, target), target)
    }

    fn to(
        client: &Arc<Client>,
        pinned_to: String,
        link: Arc<Link>,
        endpoint: Endpoint,
        target: &Arc<Target>,
    ) -> Self {
        let via = endpoint.via.as_deref().map(|jump| {
            let link = client.jump_links.get(&target.name, jump);
            Box::new(Self::to(client, host_keys::jump_name(jump), link, jump.clone(), target))
        });
        Self { client: client.clone(), link, pinned_to, endpoint, target: target.clone(), via }
    }

    pub fn place(&self) -> String {
        self.endpoint.address()
    }

    /// A pooled connection may have died unnoticed. Opening a channel changes nothing on the
    /// machine, so it is safe to do again on a new one.
    async fn open<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        open: impl Fn(Arc<Connection>) -> F,
    ) -> Result<T, Failure> {
        let connection = self.link.get(self).await?;
        match open(connection.clone()).await {
            Err(_) if !connection.is_open() => open(self.link.get(self).await?).await,
            outcome => outcome,
        }
    }
}

#[async_trait]
impl Transport for Ssh {
    async fn connect(&self) -> Result<Arc<Proof>, Failure> {
        Ok(self.link.get(self).await?.proof.clone())
    }

    async fn shell(&self, stay: Stay) -> Result<Shell, Failure> {
        self.open(|connection| connection.shell(stay)).await
    }

    async fn lasting_shell(&self) -> Result<Option<Shell>, Failure> {
        self.open(Connection::lasting_shell).await
    }

    /// It has a connection of its own. On the shared one, a person who stops reading would stall
    /// every run and check.
    async fn attach(
        &self,
        folder: &str,
        shell: shell::Shell,
        inputs: Inputs,
    ) -> Result<Outputs, Failure> {
        let Self { client, pinned_to, endpoint, target, .. } = self;
        let own = Self::to(client, pinned_to.clone(), Arc::default(), endpoint.clone(), target);
        let channel = own.link.get(&own).await?.attach(folder, &shell).await?;
        Ok(attach::relay(channel, shell.terminal.is_some(), inputs, own.link))
    }

    async fn dial(&self, host: &str, port: u16) -> Result<Dialled, Failure> {
        self.open(|connection| connection.dial(host.to_owned(), port)).await
    }
}
