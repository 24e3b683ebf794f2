//! The engine keeps its promises to the agents whose models no seed draws.

use paneward_replay::simulator::{Plan, Tally};

const WORLDS: u64 = 60;

/// Runs the first seeds' worlds with this model for every actor.
fn run_worlds_of(model: &str) {
    let mut tally = Tally::default();
    for seed in 0..WORLDS {
        let mut plan = Plan::of(seed);
        for actor in &mut plan.actors {
            actor.model = serde_json::from_value(model.into()).unwrap();
        }
        assert_eq!(plan.run_into(&mut tally), Ok(()), "{model}, seed {seed}");
    }
    assert_eq!(tally.false_oks(), 0, "{model}");
    assert!(4 * tally.turns_announced > 3 * tally.turns, "{model}: {} of {} turns", tally.turns_announced, tally.turns);
    assert!(tally.back_whole_and_ok > 0, "{model} is never OK");
}

#[test]
fn kilo_holds() {
    run_worlds_of("kilo");
    run_worlds_of("kilo_without_plugin");
}

#[test]
fn qwen_holds() {
    run_worlds_of("qwen");
}

#[test]
fn pi_holds() {
    run_worlds_of("pi");
    run_worlds_of("pi_without_plugin");
}

#[test]
fn copilot_holds() {
    run_worlds_of("copilot");
}

#[test]
fn gemini_holds() {
    run_worlds_of("gemini");
}
