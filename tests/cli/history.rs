//! `paneward history`: paneward's own ledger, with one record for each session that it has seen.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{BROKEN_TRANSCRIPT, ID, Rig, golden_file};

/// Each record as `[session, status, turns, restores]`.
fn history(rig: &Rig) -> Value {
    let mut rows = Vec::new();
    for record in rig.json(&["history"]).as_array().expect("a list") {
        rows.push(json!([record["session"], record["status"], record["turns"], record["restores"]]));
    }
    Value::Array(rows)
}

#[test]
fn a_history_with_an_unreadable_line_is_a_finding() {
    let rig = Rig::new();
    rig.write(rig.state().join("history.jsonl"), "{\"session_id\":\n");
    let ran = rig.run(&["history", "--json"]);
    ran.assert_err(1, "skipped 1 line");
    assert_eq!(ran.out, "[]\n");
}

#[test]
fn a_conversation_that_crashed_three_times_counts_once() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent("a", "claude").ask("0");
    for turns in 1..=3 {
        rig.settle("a", json!({"turns": turns}));
        rig.crash();
        assert_eq!(history(&rig), json!([[ID, "abandoned", turns, turns - 1]]));
        rig.ok(&["restore"]);
        rig.window(&["attach", "a"]).see(">").ask(&turns.to_string());
    }
    assert_eq!(history(&rig), json!([[ID, "running", 4, 3]]));
    rig.ok(&["close", "a"]);
    assert_eq!(history(&rig), json!([[ID, "completed", 4, 3]]));
    rig.run(&["history"]).assert_out(0, "1326337c  claude  completed");
}

#[test]
fn a_stub_is_superseded_for_good_once_its_conversation_is_known() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    for name in ["a", "b"] {
        let _window = rig.prompted_agent_without_log(name);
        rig.ok(&["status"]);
        rig.crash();
        assert_eq!(history(&rig)[0], json!([null, "abandoned", 0, 0]));

        rig.write(rig.amplifier_file(ID, "transcript.jsonl"), BROKEN_TRANSCRIPT);
        rig.ok(&["bind", name, ID]);
        fs::remove_dir_all(rig.home.join(".amplifier")).unwrap();
        assert_eq!(history(&rig), json!([[ID, "abandoned", 0, 0]]));
    }
}

#[test]
fn a_history_of_version_1_opens_and_one_that_cannot_be_written_disturbs_nothing() {
    let rig = Rig::new();
    let path = rig.write(rig.state().join("history.jsonl"), golden_file("history-1.jsonl"));
    assert_eq!(history(&rig), json!([[ID, "completed", 2, 1]]));

    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    rig.agent("a", "claude").ask("one");
    rig.agent("b", "claude").ask("one");
    rig.settle("b", json!({"turns": 1}));
    assert_eq!(rig.decided("warning", "reason").len(), 1);
}
