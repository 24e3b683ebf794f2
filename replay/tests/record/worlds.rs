//! The engine keeps its promises in a fixed set of simulated worlds, and in each world of `corpus/findings`.

use std::path::{Path, PathBuf};

use paneward_engine::Event;
use paneward_replay::simulator::{Excuse, Plan, Tally};
use paneward_replay::{Entry, corpus};

use crate::rules;

/// The directories in one folder of `corpus/`.
fn corpora(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus").join(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn plan_of(corpus: &Path) -> Plan {
    serde_json::from_slice(&std::fs::read(corpus.join("world.json")).unwrap()).unwrap()
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole as f64
}

/// Saying "unknown" of everything would keep every promise, so the rates have bounds too.
fn check_rates(tally: &Tally) {
    let floors = [
        ("panes bound", percent(tally.panes_bound, tally.panes), 87.0),
        ("turns announced", percent(tally.turns_announced, tally.turns), 90.0),
        ("whole panes called OK", percent(tally.back_whole_and_ok, tally.back_whole), 63.0),
        ("sends taken", percent(tally.sends_taken, tally.sends), 50.0),
    ];
    for (name, rate, floor) in floors {
        assert!(rate >= floor, "{name}: {rate:.2}% is under {floor}%");
    }
    let ceilings = [
        ("wrong bindings", percent(tally.fooled, tally.bindings), 0.5),
        ("misattributed turn ends", percent(tally.turns_misattributed, tally.turns), 3.0),
    ];
    for (name, rate, ceiling) in ceilings {
        assert!(rate <= ceiling, "{name}: {rate:.2}% is over {ceiling}%");
    }
    assert_eq!(tally.false_oks(), 0);
}

fn run_worlds(count: u64) -> Tally {
    let mut tally = Tally::default();
    for seed in 0..count {
        assert_eq!(Plan::of(seed).run_into(&mut tally), Ok(()), "seed {seed}");
    }
    tally
}

#[test]
fn a_hundred_worlds_hold_and_the_stored_inputs_have_the_decisions_of_their_rules() {
    assert_eq!(run_worlds(100).false_oks(), 0);
    rules::check_stored_inputs();
}

#[test]
#[ignore = "slow: simulates 2,000 worlds"]
fn the_first_seeds_hold_and_have_the_fingerprint_of_their_rules() {
    let tally = run_worlds(2_000);
    assert_eq!(tally.unreached(), []);
    check_rates(&tally);
    // In this order, a changed simulator gets no new pin unless the rules have stayed the same.
    rules::check_stored_inputs();
    rules::check_simulated_worlds(&tally);
}

#[test]
fn every_finding_stays_mended() {
    let findings = corpora("findings");
    assert!(!findings.is_empty());
    for finding in findings {
        let mut tally = Tally::default();
        assert_eq!(plan_of(&finding).run_into(&mut tally), Ok(()), "{}", finding.display());
        assert_eq!(tally.false_oks(), 0, "{}", finding.display());
    }
}

fn stored_events(corpus: &Path) -> Vec<Event> {
    let mut events = Vec::new();
    let mut keep_event = |entry| {
        if let Entry::Step(event, _) = entry {
            events.push(event);
        }
        Ok(())
    };
    corpus::entries(corpus.try_into().unwrap(), &mut keep_event).unwrap();
    events
}

/// Runs one world of an excuse's pair, which must have this many false `OK`s, all of that excuse. Returns its events.
fn run_world_of_excuse(corpus: &Path, excuse: Excuse, false_oks: u64) -> Vec<Event> {
    let name = corpus.display();
    let mut tally = Tally::default();
    let (result, events) = plan_of(corpus).run_recorded(&mut tally);
    assert_eq!(result, Ok(()), "{name}");
    assert_eq!(tally.false_oks(), false_oks, "{name}");
    assert_eq!(tally.false_oks[&excuse], false_oks, "{name}");
    // `assert_eq!` would print every event.
    assert!(stored_events(corpus) == events, "{name} is not what its world.json gives: record it anew");
    events
}

#[test]
fn each_excuse_has_a_right_and_a_wrong_world_with_the_same_evidence() {
    let pairs = corpora("excuses");
    assert_eq!(pairs.len(), Excuse::ALL.len());
    for excuse in Excuse::ALL {
        let pair = pairs.iter().find(|pair| pair.ends_with(excuse.name())).expect("each excuse has a pair");
        let right = run_world_of_excuse(&pair.join("right"), excuse, 0);
        let wrong = run_world_of_excuse(&pair.join("wrong"), excuse, 1);
        assert!(right == wrong, "the worlds of {} can be told apart", excuse.name());
    }
}
