//! What is kept for each URL: whose it is, when it expires, and its signals in order.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;
use mortise_model::ObjectId;
use mortise_model::peers::Topic;
use mortise_model::store::Store;
use mortise_service::Result;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, broadcast};

use super::message::{Receipt, Signal, Status};
use super::seal::Seal;
use crate::records::Records;
use crate::turns::LocalTurns;

const SIGNALS: &str = "signals";
const SEAL: &str = "urls";

#[derive(Serialize, Deserialize)]
pub struct Mailbox {
    pub deployment: String,
    expires: Timestamp,
}

/// Why a URL takes no more signals.
#[derive(Debug, thiserror::Error)]
pub enum Closed {
    #[error("the URL ended when its resource was deleted")]
    Ended,
    #[error("the URL expired at {0:.0}")]
    Expired(Timestamp),
    #[error("the URL has had its limit of {0} signals")]
    Full(usize),
}

impl Closed {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Ended => "use the URL of a handle that exists now",
            Self::Expired(_) => {
                "change its handle's `expires` and run `up`, which renews the same URL; then signal again"
            }
            Self::Full(_) => "raise `per_url` under [signals] in config.toml, or use a new handle",
        }
    }
}

pub struct Mailboxes {
    mailboxes: Records<Mailbox>,
    /// Numbered from 0 with no gap, under their owner's ID.
    signals: Records<Signal>,
    store: Arc<dyn Store>,
    seals: Records<Seal>,
    seal: OnceCell<Seal>,
    capacity: usize,
    turns: LocalTurns,
    arrivals: broadcast::Sender<ObjectId>,
}

impl Mailboxes {
    pub fn new(store: &Arc<dyn Store>, capacity: usize) -> Self {
        Self {
            mailboxes: Records::new(store, "mailboxes"),
            signals: Records::new(store, SIGNALS),
            store: store.clone(),
            seals: Records::new(store, "signal-keys"),
            seal: OnceCell::new(),
            capacity,
            turns: LocalTurns::default(),
            arrivals: broadcast::Sender::new(256),
        }
    }

    /// Makes the object's mailbox or renews it, and gives its token.
    pub async fn open(
        &self,
        deployment: &str,
        owner: &ObjectId,
        lifetime: Duration,
    ) -> Result<String> {
        let expires = Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
        let mailbox = Mailbox { deployment: deployment.to_owned(), expires };
        self.mailboxes.put(owner.as_str(), &mailbox).await?;
        Ok(self.seal().await?.token(owner))
    }

    /// None if the token is forged.
    pub async fn owner_of(&self, token: &str) -> Result<Option<ObjectId>> {
        Ok(self.seal().await?.owner_of(token))
    }

    pub async fn get(&self, owner: &ObjectId) -> Result<Option<Mailbox>> {
        self.mailboxes.get(owner.as_str()).await
    }

    pub async fn signals(&self, owner: &ObjectId) -> Result<Vec<Signal>> {
        let all = self.signals.all(&format!("{owner}/")).await?;
        Ok(all.into_iter().map(|(_, signal)| signal).collect())
    }

    /// Returns once the signal is on disk. One with an empty ID is given a number.
    pub async fn add(&self, owner: &ObjectId, signal: Signal) -> Result<Result<Receipt, Closed>> {
        // Across processes it is `put_new` that decides. The turn only saves rounds of it.
        let _turn = self.turns.take(owner.as_str()).await;
        loop {
            let earlier = self.signals(owner).await?;
            let duplicate = repeats_a_success(&signal, &earlier);
            match self.closed(owner, earlier.len()).await? {
                None | Some(Closed::Full(_)) if duplicate => {
                    return Ok(Ok(Receipt { id: signal.id, duplicate }));
                }
                Some(closed) => return Ok(Err(closed)),
                None => {}
            }
            let signal = numbered(signal.clone(), &earlier);
            if !self.signals.put_new(&key(owner, earlier.len()), &signal).await? {
                continue;
            }
            self.arrivals.send(owner.clone()).ok();
            if self.get(owner).await?.is_none() {
                // It was removed meanwhile, and nobody else would clear this away.
                self.remove(owner).await?;
            }
            return Ok(Ok(Receipt { id: signal.id, duplicate }));
        }
    }

    /// Waits until the mailbox holds more than `seen` signals, or never will.
    pub async fn more_than(&self, owner: &ObjectId, seen: usize) -> Result<Result<(), Closed>> {
        let mut arrivals = self.arrivals.subscribe();
        loop {
            let from_others = self.store.news(Topic::Records(SIGNALS, owner.as_str()));
            // In this order, so that a signal that came just in time is not missed.
            let closed = self.closed(owner, seen).await?;
            if self.signals.get(&key(owner, seen)).await?.is_some() {
                return Ok(Ok(()));
            }
            if let Some(closed) = closed {
                return Ok(Err(closed));
            }
            let arrival = async { while arrivals.recv().await.is_ok_and(|it| it != *owner) {} };
            tokio::select! {
                () = arrival => {}
                () = from_others => {}
            }
        }
    }

    /// It writes nothing for an object that never had a mailbox.
    pub async fn remove(&self, owner: &ObjectId) -> Result<()> {
        if self.get(owner).await?.is_some() {
            self.mailboxes.delete(owner.as_str()).await?;
        }
        let signals = self.signals.all(&format!("{owner}/")).await?;
        try_join_all(signals.iter().map(|(key, _)| self.signals.delete(key))).await.map(drop)
    }

    async fn closed(&self, owner: &ObjectId, held: usize) -> Result<Option<Closed>> {
        Ok(match self.get(owner).await? {
            None => Some(Closed::Ended),
            Some(it) if it.expires <= Timestamp::now() => Some(Closed::Expired(it.expires)),
            Some(_) => (held >= self.capacity).then_some(Closed::Full(self.capacity)),
        })
    }

    /// The first process to need one makes it for all.
    async fn seal(&self) -> Result<&Seal> {
        let load = async || loop {
            if let Some(seal) = self.seals.get(SEAL).await? {
                return Ok(seal);
            }
            self.seals.put_new(SEAL, &Seal::random()).await?;
        };
        self.seal.get_or_try_init(load).await
    }
}

fn key(owner: &ObjectId, number: usize) -> String {
    format!("{owner}/{number:010}")
}

/// A failure is always kept: after a `resume`, the same one again is news.
fn repeats_a_success(signal: &Signal, earlier: &[Signal]) -> bool {
    let last = earlier.iter().rfind(|it| it.id == signal.id);
    signal.status == Status::Success && last.is_some_and(|it| it.status == Status::Success)
}

/// Counts from 1 as Heat does, and passes over the numbers that senders have chosen.
fn numbered(mut signal: Signal, earlier: &[Signal]) -> Signal {
    if signal.id.is_empty() {
        let mut numbers = (earlier.len() + 1..).map(|number| number.to_string());
        signal.id = numbers.find(|id| earlier.iter().all(|it| it.id != *id)).unwrap_or_default();
    }
    signal
}
