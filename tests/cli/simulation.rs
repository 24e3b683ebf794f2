//! `paneward simulate` and `paneward shrink`.

use serde_json::json;

use crate::rig::{Rig, project_file};

#[test]
fn a_seed_gives_the_same_world_and_it_replays() {
    let rig = Rig::new();
    let mut digests = Vec::new();
    for corpus in ["one", "two"] {
        assert_eq!(rig.json(&["simulate", "--seed", "7", "--events", "2000", "--out", corpus])["ok"], true);
        let replayed = rig.json(&["replay", corpus]);
        assert_eq!(replayed["ok"], true, "{replayed}");
        assert!(replayed["events"].as_u64().unwrap() >= 2000, "{replayed}");
        digests.push(replayed["digest"].clone());
    }
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_corpus_shrinks_to_the_events_behind_a_decision() {
    let rig = Rig::new();
    let corpus = project_file("corpus/incident-2026-07-25-with-evidence");
    let printed = rig.transcript(&[
        &format!("shrink {corpus} --out small --keep turn.ended"),
        "replay small",
        &format!("shrink {corpus} --out none --keep absent"),
        &format!("shrink {corpus} --out none"),
    ]);
    insta::assert_snapshot!(printed);
}

#[test]
fn a_corpus_shrinks_to_a_broken_invariant() {
    let rig = Rig::new();
    // Each warning is a decision, and the second one runs out of decision numbers.
    let header = json!({"corpus": 1, "state": {"decided": u64::MAX - 1}});
    let warning = json!({"at": "2026-07-25T09:00:00Z", "input": {"warning": "w"}});
    let tick = json!({"at": "2026-07-25T09:00:00Z", "input": "tick"});
    rig.write("long/events.jsonl", format!("{header}\n{tick}\n{warning}\n{tick}\n{warning}\n{warning}\n"));
    rig.run(&["shrink", "long", "--out", "short"]).assert_out(0, "Kept 2 of 5");
    rig.run(&["races", "long"]).assert_out(1, "An invariant breaks without any delay");
}

#[test]
#[ignore = "slow"]
fn one_long_run_passes_without_the_faults_that_replace_its_engine() {
    let report = Rig::new().json(&["simulate", "--events", "150000"]);
    assert!(report["reached"]["worlds"].as_u64().unwrap() > 1000, "{report}");
    assert_eq!(report["reached"]["faults"]["lost_journal"], 0);
    assert_eq!(report["ok"], true);
}
