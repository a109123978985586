//! The clock that makes a computing plugin give up its thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(2);

/// Advances the engine's epoch while any plugin is on a thread, and sleeps otherwise.
pub(crate) struct Ticker {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&running);
        let tick = move || {
            while let Some(count) = watched.upgrade().map(|count| count.load(Ordering::SeqCst)) {
                if count == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        };
        let builder = thread::Builder::new().name("plugin-ticker".into()).stack_size(128 << 10);
        Ok(Self { running, thread: builder.spawn(tick)?.thread().clone() })
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.running.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        let result = work();
        self.running.fetch_sub(1, Ordering::SeqCst);
        result
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // The count must be gone before the thread wakes, or it would park again for good.
        drop(std::mem::take(&mut self.running));
        self.thread.unpark();
    }
}
