//! The one thread that writes. Whatever is waiting when it comes round shares a transaction, and
//! so an fsync.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use mortise_model::store::{StoreError, StoreResult};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::fault::Fault;
use crate::disk::cannot;

type Queue = Sender<Box<dyn Write>>;

pub(super) struct Writer {
    /// Taken on drop.
    running: Option<(Queue, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(db: Connection, path: PathBuf) -> StoreResult<Self> {
        let (queue, waiting) = mpsc::channel();
        let served = path.clone();
        let thread = thread::Builder::new()
            .name("store-writer".to_owned())
            .spawn(move || serve(db, &served, &waiting))
            .map_err(cannot("start a thread to write", &path))?;
        Ok(Self { running: Some((queue, thread)) })
    }

    /// Returns once the change is on disk. `change` may be run again after it has been undone.
    pub async fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> StoreResult<T> {
        let (reply, answer) = oneshot::channel();
        if let Some((queue, _)) = &self.running {
            // A write that cannot be sent is dropped, which the wait below reports.
            queue.send(Box::new(Waiting { change, outcome: None, reply })).ok();
        }
        answer.await.unwrap_or_else(|_| Err(stopped()))
    }
}

impl Drop for Writer {
    /// Waits for the database to close, which folds its log into the one file.
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.running.take() {
            drop(queue);
            thread.join().ok();
        }
    }
}

fn stopped() -> StoreError {
    StoreError::Other("the store's writer has stopped: start Mortise again".to_owned())
}

trait Write: Send {
    fn apply(&mut self, db: &Connection) -> Result<(), Fault>;
    fn answer(self: Box<Self>, committed: StoreResult<()>);
}

struct Waiting<F, T> {
    change: F,
    outcome: Option<T>,
    reply: oneshot::Sender<StoreResult<T>>,
}

impl<F: Fn(&Connection) -> Result<T, Fault> + Send, T: Send> Write for Waiting<F, T> {
    fn apply(&mut self, db: &Connection) -> Result<(), Fault> {
        self.outcome = Some((self.change)(db)?);
        Ok(())
    }

    fn answer(self: Box<Self>, committed: StoreResult<()>) {
        self.reply.send(committed.and(self.outcome.ok_or_else(stopped))).ok();
    }
}

fn serve(mut db: Connection, path: &Path, waiting: &Receiver<Box<dyn Write>>) {
    while let Ok(first) = waiting.recv() {
        let group = std::iter::once(first).chain(waiting.try_iter()).collect();
        settle(&mut db, path, group);
    }
}

/// A group that fails is undone and tried again in halves, so that a write fails only for a cause
/// of its own, and the usual case pays for no savepoints.
fn settle(db: &mut Connection, path: &Path, mut group: Vec<Box<dyn Write>>) {
    let committed = match db.transaction_with_behavior(TransactionBehavior::Immediate) {
        // No write is the cause of this one.
        Err(error) => Err((Fault::from(error), false)),
        Ok(db) => (group.iter_mut().try_for_each(|write| write.apply(&db)))
            .and_then(|()| Ok(db.commit()?))
            .map_err(|fault| (fault, group.len() > 1)),
    };
    if let Err((_, true)) = committed {
        let later = group.split_off(group.len() / 2);
        settle(db, path, group);
        return settle(db, path, later);
    }
    let committed = committed.map_err(|(fault, _)| fault.explain(path));
    for write in group {
        write.answer(committed.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Settles one group that inserts a value of each size, in a database with room for 100 KB.
    fn insert_together(sizes: &[u32]) -> (Vec<StoreResult<usize>>, u32) {
        let mut db = Connection::open_in_memory().unwrap();
        db.execute_batch("CREATE TABLE t (x); PRAGMA max_page_count = 25").unwrap();
        let (mut group, mut answers) = (Vec::<Box<dyn Write>>::new(), Vec::new());
        for &size in sizes {
            let (reply, answer) = oneshot::channel();
            let change = move |db: &Connection| -> Result<usize, Fault> {
                Ok(db.execute("INSERT INTO t VALUES (zeroblob(?))", [size])?)
            };
            group.push(Box::new(Waiting { change, outcome: None, reply }));
            answers.push(answer);
        }
        settle(&mut db, Path::new("store.db"), group);
        let rows = db.query_row("SELECT count(*) FROM t", [], |row| row.get(0)).unwrap();
        (answers.into_iter().map(|mut answer| answer.try_recv().unwrap()).collect(), rows)
    }

    #[test]
    fn a_write_that_does_not_fit_is_full_and_the_rest_of_its_group_is_written_once() {
        let (answers, rows) = insert_together(&[10, 10, 1_000_000, 10, 10]);
        assert!(matches!(answers[..], [Ok(_), Ok(_), Err(StoreError::Full), Ok(_), Ok(_)]));
        assert_eq!(rows, 4);
    }
}
