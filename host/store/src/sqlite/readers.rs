//! Connections for reading. In WAL mode they see the last commit and never wait for the writer.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mortise_model::store::StoreResult;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::fault::Fault;
use super::{blocking, schema};

/// Enough that a few long reads leave room for short ones.
const CONNECTIONS: usize = 8;

pub(super) struct Readers {
    path: PathBuf,
    turns: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, turns: Semaphore::new(CONNECTIONS), idle: Mutex::default() })
    }

    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> StoreResult<T> {
        let _turn = self.turns.acquire().await;
        let readers = Arc::clone(self);
        blocking(move || readers.run(query).map_err(|fault| fault.explain(&readers.path))).await
    }

    fn run<T>(&self, query: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.idle().pop();
        let db = idle.map_or_else(|| schema::connect(&self.path), Ok)?;
        let found = query(&db)?;
        self.idle().push(db);
        Ok(found)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
