//! The engine keeps its promises in a fixed set of simulated worlds, and in each that once broke one.

use std::path::{Path, PathBuf};

use paneward_replay::simulator::{Excuse, Plan, Tally};
use paneward_replay::{Entry, corpus};

use crate::rules;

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
        ("whole panes called OK", percent(tally.back_whole_and_ok, tally.back_whole), 68.0),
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

#[test]
fn the_first_seeds_hold_and_have_the_fingerprint_of_their_rules() {
    let mut tally = Tally::default();
    for seed in 0..2_000 {
        assert_eq!(Plan::of(seed).run_into(&mut tally), Ok(()), "seed {seed}");
    }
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
        assert_eq!((plan_of(&finding).run_into(&mut tally), tally.false_oks()), (Ok(()), 0), "{}", finding.display());
    }
}

#[test]
fn each_excuse_has_a_right_and_a_wrong_world_with_the_same_evidence() {
    let pairs = corpora("excuses");
    assert_eq!(pairs.len(), Excuse::ALL.len());
    for excuse in Excuse::ALL {
        let pair = pairs.iter().find(|pair| pair.ends_with(excuse.name())).expect("each excuse has a pair");
        let evidence = [("right", 0), ("wrong", 1)].map(|(side, false_oks)| {
            let directory = pair.join(side);
            let mut tally = Tally::default();
            let (result, events) = plan_of(&directory).run_recorded(&mut tally);
            assert_eq!(result, Ok(()), "{}", directory.display());
            assert_eq!(
                (tally.false_oks(), tally.false_oks[&excuse]),
                (false_oks, false_oks),
                "{}",
                directory.display()
            );

            let mut stored = Vec::new();
            let mut keep_event = |entry| {
                if let Entry::Step(event, _) = entry {
                    stored.push(event);
                }
                Ok(())
            };
            corpus::entries(directory.as_path().try_into().unwrap(), &mut keep_event).unwrap();
            assert!(stored == events, "{} is not what its world.json gives: record it anew", directory.display());
            events
        });
        assert!(evidence[0] == evidence[1], "the worlds of {} can be told apart", excuse.name());
    }
}
