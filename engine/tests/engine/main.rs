//! The engine on virtual time. Nothing here sleeps or touches a file.

#![allow(clippy::unwrap_used)]

mod agents;
mod history;
mod identity;
mod interleavings;
mod json;
mod keys;
mod ledger;
mod lifecycle;
mod links;
mod restore;
mod scan;
mod sending;
mod switching;
mod transcripts;
mod turns;
mod verify;
mod world;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. `PROPTEST_CASES` asks for more.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
