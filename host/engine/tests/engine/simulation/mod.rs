//! Random histories of a deployment, each of which follows wholly from its seed.
//!
//! `MORTISE_SEEDS=N` sets how many are played, and `MORTISE_SEED=N` plays one and prints its trace.

mod census;
mod command;
mod design;
mod history;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use self::history::History;
use crate::fakes::World;

const SEEDS: u64 = 300;
/// A sweep costs as much as some dozens of seeds, so one seed in this many has one.
const SWEEP_EVERY: u64 = 100;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, and is `{text}`")))
}

fn play(seed: u64) -> World {
    let mut history = History::new(seed);
    if catch_unwind(AssertUnwindSafe(|| history.play(seed.is_multiple_of(SWEEP_EVERY)))).is_err() {
        history.world.violate("it panicked".into());
    }
    history.world
}

#[test]
fn every_history_keeps_the_invariants() {
    if let Some(seed) = setting("MORTISE_SEED") {
        let world = play(seed);
        println!("{}", world.trace.join("\n"));
        return assert_eq!(world.watch.violations, [""; 0]);
    }
    let (seeds, next) = (setting("MORTISE_SEEDS").unwrap_or(SEEDS), AtomicU64::new(0));
    let failures = Mutex::new(Vec::new());
    let work = || {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in mine.take_while(|seed| *seed < seeds) {
            if let Some(violation) = play(seed).watch.violations.first() {
                eprintln!("seed {seed}: {violation}");
                failures.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "replay one with MORTISE_SEED=N: {failures:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 1..=5 {
        let (first, second) = (play(seed).trace, play(seed).trace);
        assert!(first.iter().any(|line| line.contains("cloud: made")));
        assert_eq!(first.iter().zip(&second).find(|(a, b)| a != b), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}

#[test]
fn a_store_that_acknowledges_an_intent_too_soon_is_caught() {
    let caught = (0..SEEDS).find(|seed| {
        let mut history = History::new(*seed);
        history.world.disk.delays_intents = true;
        history.play(false);
        let lost_track =
            |it: &String| ["orphans", "duplicate", "twice"].iter().any(|word| it.contains(word));
        history.world.watch.violations.iter().any(lost_track)
    });
    let seed = caught.expect("no seed noticed");
    let mut honest = History::new(seed);
    honest.play(false);
    assert_eq!(honest.world.watch.violations, [""; 0], "seed {seed} fails with any store");
}
