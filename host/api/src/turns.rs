//! A lock for each name, within this process or among all the servers of a store.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use mortise_model::peers::{Hold, Standing};
use mortise_model::store::Store;
use mortise_service::{Error, ErrorKind, Result};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::sleep;

const ASK_AGAIN: Duration = Duration::from_millis(20);
/// How soon another server takes over a duty, and how soon its own notices that it has lost it.
const DUTY_ROUND: Duration = Duration::from_secs(1);

/// Keeps a name only for as long as someone holds or awaits its lock.
#[derive(Default)]
pub struct LocalTurns(Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl LocalTurns {
    pub async fn take(&self, name: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock().await;
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(name.to_owned(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}

/// Requests to one server queue there, so only the first of each asks the store.
pub struct Turns {
    store: Arc<dyn Store>,
    kind: &'static str,
    queues: LocalTurns,
}

pub struct Turn {
    hold: Arc<dyn Hold>,
    _place: Option<OwnedMutexGuard<()>>,
}

impl Turns {
    pub fn new(store: &Arc<dyn Store>, kind: &'static str) -> Self {
        Self { store: store.clone(), kind, queues: LocalTurns::default() }
    }

    pub async fn take(&self, name: &str) -> Result<Turn> {
        let place = self.queues.take(name).await;
        loop {
            match self.if_free(name).await? {
                Some(turn) => return Ok(Turn { _place: Some(place), ..turn }),
                None => sleep(ASK_AGAIN).await,
            }
        }
    }

    pub async fn if_free(&self, name: &str) -> Result<Option<Turn>> {
        let hold = self.store.hold(&format!("{}/{name}", self.kind)).await?;
        Ok(hold.map(|hold| Turn { hold, _place: None }))
    }
}

impl Turn {
    /// Fails if this server has been frozen or cut off for so long that another may have had it.
    pub fn confirm(&self) -> Result<()> {
        match self.hold.standing() {
            Standing::Sure => Ok(()),
            _ => Err(Error::new(ErrorKind::Unavailable, "the server lost touch with its store")
                .help("send the request again")),
        }
    }
}

/// Does work that has no end on one server at a time.
pub async fn on_one_server<F: Future>(store: Arc<dyn Store>, duty: &str, work: impl Fn() -> F) {
    let turns = Turns::new(&store, "duty");
    loop {
        match turns.if_free(duty).await {
            Ok(Some(turn)) => {
                let lost = async {
                    while turn.hold.standing() != Standing::Lost {
                        sleep(DUTY_ROUND).await;
                    }
                };
                tokio::select! {
                    _ = work() => {}
                    () = lost => {}
                }
            }
            Ok(None) => {}
            Err(error) => tracing::error!(%error, duty, "cannot ask for a duty"),
        }
        sleep(DUTY_ROUND).await;
    }
}
