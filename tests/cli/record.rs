//! `paneward record`: exporting the journal as a corpus, in the clear or anonymized.

use paneward_engine::restore::Obstacle;
use paneward_engine::{Command, HostEvent, Input, Report, Time};
use paneward_replay::journal::Limits;
use serde_json::{Value, json};

use crate::rig::{Rig, STAND_INS, json_lines, read};

/// The events and the decisions of a corpus in the project.
fn corpus_text(rig: &Rig, corpus: &str) -> String {
    let directory = rig.project.join(corpus);
    read(directory.join("events.jsonl")) + &read(directory.join("decisions.jsonl"))
}

fn decision_kinds(rig: &Rig, corpus: &str) -> Vec<Value> {
    let decisions = json_lines(&read(rig.project.join(corpus).join("decisions.jsonl")));
    decisions.iter().map(|decision| decision["kind"].clone()).collect()
}

#[test]
fn a_recording_replays_until_an_input_is_changed() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    let since = (paneward_live::wall_time() + 1).to_string();
    window.ask("two");
    rig.ok(&["record", "--out", "whole"]);
    rig.ok(&["record", "--out", "late", "--since", &since]);

    let whole = rig.json(&["replay", "whole"]);
    let late = rig.json(&["replay", "late"]);
    assert_eq!(whole["ok"], true);
    assert_eq!(late["ok"], true);
    assert_eq!(whole["digest"], late["digest"]);
    assert!(late["events"].as_u64() < whole["events"].as_u64());

    let events = read(rig.project.join("whole/events.jsonl"));
    rig.write("whole/events.jsonl", events.replacen("completed", "failed", 1));
    rig.run(&["replay", "whole", "--quiet"]).assert_out(1, r#""outcome":"failed"}"#);
    rig.ok(&["replay", "whole", "--bless"]);
    assert_eq!(rig.ok(&["replay", "whole", "--quiet"]), "");
}

#[test]
fn an_anonymous_recording_has_no_name_or_path_and_the_same_decisions() {
    let rig = Rig::new();
    let pane_name = |agent: &str| format!("secret {agent} é");
    let windows = STAND_INS.map(|agent| rig.agent(&pane_name(agent), agent));
    let ask_each = |round: &str| {
        for (index, window) in windows.iter().enumerate() {
            window.ask(&format!("{round} {}", index + 1));
        }
    };
    ask_each("one");
    let between_rounds = paneward_live::wall_time().to_string();
    ask_each("two");
    for agent in STAND_INS {
        rig.settle(&pane_name(agent), json!({"turns": 2}));
    }

    let home_name = rig.home.file_name().unwrap().trim_start_matches('.');
    for (name, since) in [("whole", "2000-01-01T00:00:00Z"), ("late", &between_rounds)] {
        let plain = format!("{name}-plain");
        let anonymous = format!("{name}-anonymous");
        rig.run(&["record", "--out", &plain, "--since", since]).assert_out(0, "--anonymize");
        rig.ok(&["record", "--out", &anonymous, "--since", since, "--anonymize"]);

        let text = corpus_text(&rig, &anonymous);
        for private in ["secret", "é", "my project", "my-project", home_name] {
            assert!(!text.contains(private), "{private} is in {text}");
        }
        assert_eq!(decision_kinds(&rig, &anonymous), decision_kinds(&rig, &plain));
        assert_eq!(rig.json(&["replay", &anonymous])["ok"], true);
    }
}

#[test]
fn an_anonymous_recording_has_no_free_text() {
    const PANE: &str = "canary-pane";
    let rig = Rig::new();
    let report = Report::Started { pid: 1, cwd: "/canary".into(), shows_keys: true };
    let hold = |obstacle| Input::Command(Command::Hold { pane: PANE.into(), obstacle });
    let inputs = vec![
        Input::Host(HostEvent { pane: PANE.into(), holder: "h1".into(), n: 1, at: Time(1000), report }),
        Input::HolderLost { pane: PANE.into(), holder: "h1".into() },
        Input::Warning("cannot start notify --token canary".into()),
        Input::Warning("/canary says $%&".into()),
        Input::LogLost { session: "s1".into(), attachment: Time(0), reason: "canary".into() },
        hold(Obstacle::MissingSecrets(vec!["canary_key".into()])),
        hold(Obstacle::Failed("it is open in pane canary-pane".into())),
        Input::Tick,
    ];
    rig.append_to_journal(Limits::default(), inputs);

    // A recording from before the inputs has the text in its events, and a later one in its starting state.
    for (corpus, since) in [("events", "1970-01-01T00:00:00Z"), ("state", "2000-01-01T00:00:00Z")] {
        rig.ok(&["record", "--out", corpus, "--since", since, "--anonymize"]);
        let text = corpus_text(&rig, corpus);
        for placeholder in [r#""failed":"text-"#, "pane-1"] {
            assert!(text.contains(placeholder), "{placeholder} is not in {text}");
        }
        for private in ["canary", "notify", "$%&"] {
            assert!(!text.contains(private), "{private} is in {text}");
        }
        rig.ok(&["replay", corpus]);
    }
}
