//! How often one client may ask (the generic cell rate algorithm).

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mortise_model::locked;

pub struct RateLimit {
    /// What one request costs.
    interval: Duration,
    /// How far ahead a client may spend.
    credit: Duration,
    /// When each client will have paid for all that it has asked.
    paid_up: Mutex<HashMap<String, Instant>>,
}

impl RateLimit {
    pub fn new(per_second: NonZeroU32, burst: NonZeroU32) -> Self {
        let interval = Duration::from_secs(1) / per_second.get();
        Self { interval, credit: interval * burst.get(), paid_up: Mutex::default() }
    }

    pub fn admits(&self, client: &str, now: Instant) -> bool {
        let mut paid_up = locked(&self.paid_up);
        if paid_up.len() == paid_up.capacity() {
            paid_up.retain(|_, when| *when > now);
        }
        let when = paid_up.entry(client.to_owned()).or_insert(now);
        let next = (*when).max(now) + self.interval;
        let admitted = next <= now + self.credit;
        if admitted {
            *when = next;
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_gets_its_burst_and_then_its_rate_and_takes_nothing_from_another() {
        let limit = RateLimit::new(10.try_into().unwrap(), 3.try_into().unwrap());
        let start = Instant::now();
        let admitted = |client, ms| {
            (0..9).filter(|_| limit.admits(client, start + Duration::from_millis(ms))).count()
        };
        assert_eq!(admitted("a", 0), 3);
        assert_eq!(admitted("b", 0), 3);
        assert_eq!(admitted("a", 200), 2);
        assert_eq!(admitted("a", 60_000), 3);
    }
}
