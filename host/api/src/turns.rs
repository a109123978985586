//! A lock for each name.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub type Turn = OwnedMutexGuard<()>;

/// Keeps a name only for as long as someone holds or awaits its lock.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl Turns {
    pub async fn take(&self, name: &str) -> Turn {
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
