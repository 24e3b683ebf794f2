//! The engine on virtual time. Nothing here sleeps or touches a file.

#![allow(clippy::unwrap_used)]

mod agents;
mod contested;
mod continuation;
mod copies;
mod counts;
mod daemon_away;
mod deletions;
mod departure;
mod displacement;
mod history;
mod hosts;
mod identity;
mod inbox;
mod input_boxes;
mod interleavings;
mod json;
mod keys;
mod last_look;
mod last_session;
mod late_evidence;
mod launch;
mod ledger;
mod lifecycle;
mod links;
mod locks;
mod logged_dialogs;
mod pane_record;
mod parking;
mod polling;
mod proof;
mod quitting;
mod reasons;
mod reopening;
mod reported_loss;
mod restore;
mod rivals;
mod scan;
mod second_outage;
mod second_writer;
mod send_stages;
mod sending;
mod shown_work;
mod switching;
mod titles;
mod transcripts;
mod turns;
mod unobserved;
mod unread;
mod verify;
mod world;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. `PROPTEST_CASES` asks for more.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
