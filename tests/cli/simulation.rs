//! `simulate`, `shrink`, and a recording that can be shared.

use serde_json::json;

use crate::rig::{Rig, project_file};

#[test]
fn a_seed_gives_the_same_world_and_it_replays() {
    let rig = Rig::new();
    let digests = ["one", "two"].map(|out| {
        assert_eq!(rig.json(&["simulate", "--seed", "7", "--events", "2000", "--out", out])["ok"], true);
        let replayed = rig.json(&["replay", out]);
        assert!(replayed["ok"] == true && replayed["events"].as_u64() >= Some(2000), "{replayed}");
        replayed["digest"].clone()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_corpus_shrinks_to_the_events_behind_a_decision() {
    let rig = Rig::new();
    let corpus = project_file("corpus/incident-2026-07-25-with-evidence");
    let shrink = |out: &str, keep: &str| format!("shrink {corpus} --out {out} {keep}").trim_end().to_owned();
    let lines =
        [&shrink("small", "--keep turn.ended"), "replay small", &shrink("none", "--keep absent"), &shrink("none", "")];
    insta::assert_snapshot!(rig.transcript(&lines));
}

#[test]
fn a_corpus_shrinks_to_a_broken_invariant() {
    let rig = Rig::new();
    let warning = json!({"at": "2026-07-25T09:00:00Z", "input": {"warning": "w"}});
    let header = json!({"corpus": 1, "state": {"decided": u64::MAX - 1}});
    let tick = json!({"at": "2026-07-25T09:00:00Z", "input": "tick"});
    rig.write("long/events.jsonl", format!("{header}\n{tick}\n{warning}\n{tick}\n{warning}\n{warning}\n"));
    assert!(rig.ok(&["shrink", "long", "--out", "short"]).contains("Kept 2 of 5"));
}

#[test]
fn an_anonymous_recording_has_no_name_or_path_and_the_same_decisions() {
    let rig = Rig::new();
    let windows = ["amplifier", "claude", "codex"].map(|agent| rig.agent(&format!("secret {agent} é"), agent));
    let ask = |round: &str| windows.iter().zip(1..).for_each(|(window, n)| drop(window.ask(&format!("{round} {n}"))));
    ask("one");
    let since = paneward_live::wall_time().to_string();
    ask("two");
    ["amplifier", "claude", "codex"]
        .iter()
        .for_each(|agent| rig.settle(&format!("secret {agent} é"), json!({"turns": 2})));
    for (name, since) in [("whole", "2000-01-01T00:00:00Z"), ("late", &since)] {
        let (plain, shared) = (format!("{name}-plain"), format!("{name}-shared"));
        assert!(rig.ok(&["record", "--out", &plain, "--since", since]).contains("--anonymize"));
        rig.ok(&["record", "--out", &shared, "--since", since, "--anonymize"]);
        let read = |corpus: &str, file: &str| std::fs::read_to_string(rig.project.join(corpus).join(file)).unwrap();
        let text = read(&shared, "events.jsonl") + &read(&shared, "decisions.jsonl");
        let own_directory = rig.home.file_name().unwrap().trim_start_matches('.');
        assert!(
            ["secret", "é", "my project", "my-project", own_directory].iter().all(|it| !text.contains(it)),
            "{text}"
        );
        let kinds = |corpus: &str| {
            let decisions = read(corpus, "decisions.jsonl");
            decisions
                .lines()
                .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["kind"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!((kinds(&shared), &rig.json(&["replay", &shared])["ok"]), (kinds(&plain), &json!(true)));
    }
}
