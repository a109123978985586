//! Connections for reading. In WAL mode they see the last commit and never wait for the writer.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use mortise_model::locked;
use mortise_model::store::{StoreError, StoreResult};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::fault::Fault;
use super::schema;

/// Enough that a few long reads leave room for short ones.
const THREADS: usize = 6;

type Read = Box<dyn FnOnce() + Send>;

/// Reads queue for threads of their own. Were they to queue for a permit, each would hold up the
/// rest until its own task was next polled, which on a busy runtime takes far longer than a read.
pub(super) struct Readers {
    path: PathBuf,
    queue: mpsc::Sender<Read>,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub fn new(path: PathBuf) -> Arc<Self> {
        let (queue, reads) = mpsc::channel::<Read>();
        let reads = Arc::new(Mutex::new(reads));
        for _ in 0..THREADS {
            let reads = reads.clone();
            let next = move || reads.lock().ok()?.recv().ok();
            std::thread::spawn(move || std::iter::from_fn(next).for_each(|read| read()));
        }
        Arc::new(Self { path, queue, idle: Mutex::default() })
    }

    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> StoreResult<T> {
        let ((reply, answer), readers) = (oneshot::channel(), Arc::clone(self));
        let read = move || {
            let found = readers.run(query).map_err(|fault| fault.explain(&readers.path));
            // Whoever has the answer may close the store, and must find its connections free.
            drop(readers);
            reply.send(found).ok();
        };
        self.queue.send(Box::new(read)).ok();
        let stopped = "the store's readers have stopped: start Mortise again";
        answer.await.unwrap_or_else(|_| Err(StoreError::Other(stopped.to_owned())))
    }

    fn run<T>(&self, query: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.idle().pop();
        let db = idle.map_or_else(|| schema::connect(&self.path), Ok)?;
        let found = query(&db)?;
        self.idle().push(db);
        Ok(found)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        locked(&self.idle)
    }
}
