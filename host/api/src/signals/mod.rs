//! Callbacks from machines: the [`Inbox`] that the engine is given.
//!
//! Signals live in the store, so any process on it can receive what another waits for. `address`
//! decides where machines call, `listeners` answers there, and `mailboxes` keeps what they send.

mod address;
mod documents;
mod listeners;
mod mailboxes;
pub mod message;
mod receiver;
mod seal;
pub(crate) mod stacks;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use mortise_model::signals::{Inbox, Signals};
use mortise_model::store::Store;
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind, Json, ObjectId, locked};
use mortise_service::Error;
use serde_json::json;

pub use self::address::CallbackUrl;
use self::address::{Reception, reception};
use self::documents::Documents;
use self::listeners::Listeners;
use self::mailboxes::Mailboxes;
pub use self::receiver::Receiver;
use self::stacks::Stacks;
use crate::records::Records;
use crate::settings::SignalSettings;

/// What follows it in a URL is a credential.
pub const PATH: &str = "/v1/signals/";

/// The key of the port on which this store's `local` machines call.
const LOOPBACK: &str = "loopback";

/// It touches neither the store nor the network until it is used. Clones are one inbox.
#[derive(Clone)]
pub struct StoredInbox(Arc<Parts>);

struct Parts {
    receiver: Receiver,
    mailboxes: Arc<Mailboxes>,
    documents: Arc<Documents>,
    stacks: Stacks,
    listeners: Listeners,
    ports: Records<u16>,
    listen: Option<SocketAddr>,
    /// Where this process serves the API, if it does.
    api: OnceLock<SocketAddr>,
}

impl StoredInbox {
    /// In `folder`, the processes that share the store note where they listen.
    pub fn new(store: &Arc<dyn Store>, folder: PathBuf, settings: &SignalSettings) -> Self {
        let mailboxes = Arc::new(Mailboxes::new(store, settings.per_url));
        let documents = Arc::new(Documents::new(store));
        let receiver = Receiver::new(mailboxes.clone(), settings.body_bytes);
        let stacks = Stacks { mailboxes: mailboxes.clone(), documents: documents.clone() };
        let router = receiver.clone().into_router().route(stacks::PATH, stacks.clone().route());
        Self(Arc::new(Parts {
            listeners: Listeners::new(folder, router),
            ports: Records::new(store, "signal-ports"),
            listen: settings.listen,
            api: OnceLock::new(),
            receiver,
            mailboxes,
            documents,
            stacks,
        }))
    }

    pub(crate) fn receiver(&self) -> &Receiver {
        &self.0.receiver
    }

    pub(crate) fn stacks(&self) -> Stacks {
        self.0.stacks.clone()
    }

    pub(crate) async fn served_with_api(&self, address: SocketAddr) {
        self.0.api.get_or_init(|| address);
        self.0.listeners.adopt(address).await;
    }

    /// Listens wherever a URL may already lead, so that a server hears signals between runs too.
    /// What fails here is tried again, and reported, when a run needs it.
    pub async fn listen_ahead(&self, targets: &[Target]) {
        for target in targets {
            let in_use = match self.reception(target) {
                Ok(Reception::Loopback) => matches!(self.0.ports.get(LOOPBACK).await, Ok(Some(_))),
                other => other.is_ok(),
            };
            if in_use && let Err(Failure { message, hint, .. }) = self.listen(target).await {
                tracing::warn!(help = hint, "{message}");
            }
        }
    }

    /// Stops listening, once the answers under way have left. The signal that ends a run would
    /// otherwise seem to its sender to have failed.
    pub async fn close(&self) {
        self.0.listeners.close().await;
    }

    fn reception(&self, target: &Target) -> Result<Reception, Failure> {
        reception(target, self.0.listen, self.0.api.get().is_some())
    }

    /// Chosen once for the store, so that a URL outlives the process that issued it.
    async fn loopback(&self) -> Result<SocketAddr, Failure> {
        loop {
            if let Some(port) = self.0.ports.get(LOOPBACK).await.map_err(unavailable)? {
                return Ok((Ipv4Addr::LOCALHOST, port).into());
            }
            self.0.ports.put_new(LOOPBACK, &listeners::spare_port()).await.map_err(unavailable)?;
        }
    }
}

#[async_trait]
impl Inbox for StoredInbox {
    fn check(&self, target: &Target) -> Result<(), Failure> {
        self.reception(target).map(drop)
    }

    async fn listen(&self, target: &Target) -> Result<(), Failure> {
        let (address, otherwise) = match self.reception(target)? {
            Reception::Api(_) => return Ok(()),
            Reception::Loopback => {
                (self.loopback().await?, "give the target a `callback_url` with a free port")
            }
            Reception::Port(url) => (
                url.socket(),
                "change the port of its `callback_url`, or, behind a proxy, set `listen` under [signals]",
            ),
            Reception::Listener(_, address) => (address, "change `listen` under [signals]"),
        };
        self.0.listeners.open(address).await.map_err(|cause| {
            let message = format!(
                "cannot listen on {address} for the signals of target `{}`: {cause}",
                target.name
            );
            Failure::new(FailureKind::Invalid, message)
                .hint(format!("free that address, or in config.toml {otherwise}"))
        })
    }

    fn signals(
        &self,
        deployment: &str,
        owner: &ObjectId,
        target: &Arc<Target>,
    ) -> Arc<dyn Signals> {
        Arc::new(ObjectSignals {
            inbox: self.clone(),
            deployment: deployment.to_owned(),
            owner: owner.clone(),
            target: target.clone(),
            seen: Mutex::default(),
        })
    }

    async fn forget(&self, deployment: &str, owner: &ObjectId) -> Result<(), Failure> {
        self.0.documents.remove(deployment, owner).await.map_err(unavailable)?;
        self.0.mailboxes.remove(owner).await.map_err(unavailable)
    }
}

struct ObjectSignals {
    inbox: StoredInbox,
    deployment: String,
    owner: ObjectId,
    target: Arc<Target>,
    /// How many signals `received` last gave, for each mailbox.
    seen: Mutex<HashMap<ObjectId, usize>>,
}

impl ObjectSignals {
    fn seen(&self) -> MutexGuard<'_, HashMap<ObjectId, usize>> {
        locked(&self.seen)
    }

    /// Only the token matters, so a URL stays good when its target's address changes.
    async fn mailbox_at(&self, url: &str) -> Result<ObjectId, Failure> {
        let mailboxes = &self.inbox.0.mailboxes;
        let token = url.rsplit_once(PATH).map_or("", |(_, token)| token);
        if let Some(owner) = mailboxes.owner_of(token).await.map_err(unavailable)?
            && let Some(mailbox) = mailboxes.get(&owner).await.map_err(unavailable)?
            && mailbox.deployment == self.deployment
        {
            return Ok(owner);
        }
        Err(Failure::new(FailureKind::NotFound, "that is not a signal URL of this deployment")
            .hint("give it the `url` of a handle in the same blueprint"))
    }
}

#[async_trait]
impl Signals for ObjectSignals {
    /// An object has one URL, so a replay gives the same again, with its time counted from now.
    async fn issue(&self, lifetime: Duration) -> Result<String, Failure> {
        let base = match self.inbox.reception(&self.target)? {
            Reception::Loopback => format!("http://{}", self.inbox.loopback().await?),
            Reception::Api(url) | Reception::Port(url) | Reception::Listener(url, _) => {
                url.to_string()
            }
        };
        let token = self.inbox.0.mailboxes.open(&self.deployment, &self.owner, lifetime).await;
        Ok(format!("{base}{PATH}{}", token.map_err(unavailable)?))
    }

    async fn publish(&self, document: Json) -> Result<(), Failure> {
        let documents = &self.inbox.0.documents;
        documents.put(&self.deployment, &self.owner, &document).await.map_err(unavailable)
    }

    async fn received(&self, url: &str) -> Result<Vec<Json>, Failure> {
        let owner = self.mailbox_at(url).await?;
        let signals = self.inbox.0.mailboxes.signals(&owner).await.map_err(unavailable)?;
        self.seen().insert(owner, signals.len());
        Ok(signals.iter().map(|signal| json!(signal)).collect())
    }

    async fn next(&self, url: &str) -> Result<(), Failure> {
        let owner = self.mailbox_at(url).await?;
        let seen = self.seen().get(&owner).copied().unwrap_or_default();
        match self.inbox.0.mailboxes.more_than(&owner, seen).await.map_err(unavailable)? {
            Ok(()) => Ok(()),
            Err(closed) => {
                Err(Failure::new(FailureKind::Fatal, format!("no signal can come: {closed}"))
                    .hint(closed.remedy()))
            }
        }
    }
}

fn unavailable(error: Error) -> Failure {
    Failure { hint: error.help, ..Failure::new(FailureKind::Transient, error.message) }
}
