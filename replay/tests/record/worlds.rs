//! The engine keeps its promises in a fixed set of simulated worlds, and in each that once broke one.

use paneward_replay::simulator::Plan;

#[test]
fn the_first_seeds_hold() {
    (1..=400).for_each(|seed| assert_eq!(Plan::of(seed).run(), Ok(()), "seed {seed}"));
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
