//! The readers, folders and archives, through the public interface.

mod archives;
mod blueprints;
mod cloudformation;
mod cloudify;
mod computed;
mod conversions;
mod corpus;
mod documents;
mod folders;
mod hot;
mod inventories;
mod outline;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
