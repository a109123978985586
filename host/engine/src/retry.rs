//! How long to wait before trying again.

use std::time::Duration;

use mortise_model::{Failure, locked};
use rand::RngExt;
use tokio::time::{Instant, sleep};

use crate::Engine;

const FIRST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_secs(5);

/// How long a read keeps trying. Someone is waiting for the plan, so it gives up early.
const READ_PATIENCE: Duration = Duration::from_secs(20);

/// Pauses that start at milliseconds and grow by half each time, with jitter.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self::up_to(LONGEST)
    }

    pub fn up_to(longest: Duration) -> Self {
        Self { next: FIRST, longest }
    }

    pub fn pause(&mut self, engine: &Engine) -> Duration {
        let pause = self.next.mul_f64(locked(&engine.random).random_range(0.5..1.0));
        self.next = self.next.mul_f64(1.5).min(self.longest);
        pause
    }
}

/// Repeats a call that changes nothing, while its failure is one that may pass.
pub async fn patiently<T, F>(engine: &Engine, call: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let (deadline, mut backoff) = (Instant::now() + READ_PATIENCE, Backoff::new());
    loop {
        match call().await {
            Err(failure) if failure.kind.may_pass() && Instant::now() < deadline => {
                sleep(backoff.pause(engine)).await;
            }
            answer => return answer,
        }
    }
}
