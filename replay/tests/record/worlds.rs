//! The engine keeps its promises in a fixed set of simulated worlds, and in each that once broke one.

use paneward_engine::RULES_VERSION;
use paneward_replay::simulator::{Plan, Tally};

/// The fingerprints change with the engine or the simulator. If it was the engine, raise `RULES_VERSION`.
#[test]
fn the_first_seeds_hold_and_are_decided_as_before() {
    let mut tally = Tally::default();
    let mut run = |seeds: std::ops::Range<u64>| {
        seeds.clone().for_each(|seed| assert_eq!(Plan::of(seed).run_into(&mut tally), Ok(()), "seed {seed}"));
        format!("rules {RULES_VERSION}, seeds {seeds:?}: {:08x}\n", tally.fingerprint)
    };
    insta::assert_snapshot!((0..20).map(|batch| run(batch * 100..batch * 100 + 100)).collect::<String>());
    assert_eq!(tally.unreached(), []);
}

#[test]
fn every_finding_stays_mended() {
    let corpora = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/findings")).unwrap().flatten();
    let worlds: Vec<_> = corpora.map(|corpus| corpus.path()).filter(|path| path.is_dir()).collect();
    assert!(!worlds.is_empty());
    for world in worlds {
        let plan: Plan = serde_json::from_slice(&std::fs::read(world.join("world.json")).unwrap()).unwrap();
        assert_eq!(plan.run(), Ok(()), "{}", world.display());
    }
}
