//! Writing a deployment's journal under its lease.
//!
//! A write takes effect on the record at once, and reaches the disk with the next commit. Commits
//! keep the order of writes and follow each other with no pause, so whatever is written during
//! one fsync shares the next. Only a step that is about to act on the world waits for the disk.

use std::sync::{Arc, Mutex};

use mortise_model::locked;
use mortise_model::store::{Batch, Lease, StoreError};
use mortise_service::{Event, EventKind, Time};
use tokio::sync::Notify;

use crate::record::{Ending, Entry, Record};
use crate::{Engine, to_json, views};

pub struct Journal {
    engine: Engine,
    lease: Lease,
    pending: Mutex<Pending>,
    work: Notify,
    /// How many writes are on disk, or why no more will be.
    durable: Mutex<Result<u64, StoreError>>,
    /// It wakes steps in a fixed order, which a replay needs and a `watch` channel does not give.
    committed: Notify,
}

/// The record, and what the disk does not yet have of it.
pub struct Pending {
    record: Record,
    batch: Batch,
    writes: u64,
    /// An impossible entry, after which nothing more may be committed.
    fault: Option<StoreError>,
}

impl Pending {
    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn entry(&mut self, mut entry: Entry) {
        if let Entry::RunBegan(record) = &mut entry {
            record.last_event = self.record.last_event;
            self.batch.compact = true;
            self.batch.entries.clear();
        }
        self.batch.entries.push(to_json(&entry).into_bytes());
        if let Err(impossible) = self.record.apply(entry) {
            self.fault = Some(StoreError::Other(format!("a fault in Mortise: {impossible}")));
        }
    }

    pub fn end_run(&mut self, ending: Ending) {
        self.event(EventKind::RunEnded { status: ending.status, undone_by: ending.undone_by });
        self.entry(Entry::RunEnded(ending));
    }

    pub fn event(&mut self, kind: EventKind) {
        self.record.last_event += 1;
        let number = self.record.last_event;
        let run = self.record.runs.last().map_or(0, |run| run.number);
        self.batch.events.push((number, to_json(&Event { number, run, at: Time::now(), kind })));
    }
}

impl Journal {
    pub fn new(engine: &Engine, lease: Lease, record: Record) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            lease,
            pending: Mutex::new(Pending {
                record,
                batch: Batch::default(),
                writes: 0,
                fault: None,
            }),
            work: Notify::new(),
            durable: Mutex::new(Ok(0)),
            committed: Notify::new(),
        })
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn read<T>(&self, look: impl FnOnce(&Record) -> T) -> T {
        look(&locked(&self.pending).record)
    }

    /// All that `change` writes is committed together.
    pub fn write_all<T>(&self, change: impl FnOnce(&mut Pending) -> T) -> T {
        let mut pending = locked(&self.pending);
        pending.writes += 1;
        self.work.notify_one();
        change(&mut pending)
    }

    pub fn write(&self, entry: Entry) {
        self.write_all(|pending| pending.entry(entry));
    }

    pub fn announce(&self, kind: EventKind) {
        self.write_all(|pending| pending.event(kind));
    }

    pub fn write_and_announce(&self, entry: Entry, kind: EventKind) {
        self.write_all(|pending| {
            pending.entry(entry);
            pending.event(kind);
        });
    }

    /// Returns once all that has been written so far is on disk.
    pub async fn sync(&self) -> Result<(), StoreError> {
        let writes = locked(&self.pending).writes;
        loop {
            let committed = self.committed.notified();
            if locked(&self.durable).clone()? >= writes {
                return Ok(());
            }
            committed.await;
        }
    }

    /// Commits until the store fails, and gives its error. Nothing is written unless this runs.
    pub async fn commit_forever(&self) -> StoreError {
        loop {
            self.work.notified().await;
            let committed = self.commit().await;
            locked(&self.durable).clone_from(&committed);
            self.committed.notify_waiters();
            self.engine.wake_followers(&self.lease.deployment);
            if let Err(error) = committed {
                return error;
            }
        }
    }

    /// For a few writes with no run to go with them.
    pub async fn commit_now(&self) -> Result<(), StoreError> {
        self.commit().await.map(drop)
    }

    async fn commit(&self) -> Result<u64, StoreError> {
        let (batch, writes) = {
            let pending = &mut *locked(&self.pending);
            if let Some(fault) = &pending.fault {
                return Err(fault.clone());
            }
            if pending.batch.entries.is_empty() && pending.batch.events.is_empty() {
                return Ok(pending.writes);
            }
            pending.entry(Entry::Counted(pending.record.last_event));
            pending.batch.summary = views::summary(&pending.record).as_ref().map(to_json);
            pending.batch.unfinished =
                pending.record.runs.last().is_some_and(|run| run.status.is_unfinished());
            pending.batch.watched = pending.record.watched;
            (std::mem::take(&mut pending.batch), pending.writes)
        };
        self.engine.store.commit(&self.lease, batch).await.map(|()| writes)
    }
}
