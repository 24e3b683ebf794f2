//! What each command prints.

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{ID, Rig, project_file, signal, steady};

#[test]
fn a_day_with_two_panes() {
    let (_steady, rig) = (steady(), Rig::new().with("STAND_IN_ID", ID));
    let api = rig.agent("api", "amplifier");
    api.ask("one");
    rig.settle("api", json!({"turns": 1}));
    api.press("#fail\r");
    rig.settle("api", json!({"turns": 2}));
    assert_snapshot!(rig.transcript(&[
        "run -d --name logs -- cat",
        "status",
        "status --json",
        "events",
        "events --json --since 5",
        "explain api",
        "explain logs",
        "capture --out before.json",
        "verify --before before.json",
        "verify --before before.json --json",
        "bind api 1326",
        "close logs",
        "stop",
        "stop",
    ]));
}

#[test]
fn a_restart_that_goes_wrong() {
    let (_steady, mut rig) = (steady(), Rig::new().with("STAND_IN_ID", ID));
    let killed = rig.agent("killed", "claude");
    killed.ask("one");
    rig.environment.insert("STAND_IN_ID", ID.replace("1326", "beef"));
    let earlier = rig.agent("earlier", "amplifier");
    earlier.ask("one");
    rig.ok(&["close", "earlier"]);
    let mute = rig.window(&["run", "--name", "mute", "--agent", "amplifier", "--", "sh", "-c", "echo ready; cat"]);
    mute.see("ready").press("a prompt that leaves no trace\r").see("trace");
    let capture = rig.transcript(&["capture --out before.json", "capture --out before.json --allow-uncovered"]);
    signal(rig.pane("killed")["pid"].as_u64().unwrap(), rustix::process::Signal::KILL);
    rig.settle("killed", json!({"state": "down"}));
    assert_snapshot!(capture + "\n" + &rig.transcript(&["verify --before before.json", "attach killed"]));
}

#[test]
fn turns_of_a_stored_conversation() {
    let log = project_file("tests/samples/codex/resumed.jsonl");
    let rig = Rig::new();
    std::fs::copy(log, rig.project.join("log.jsonl")).unwrap();
    assert_snapshot!(rig.transcript(&["turns log.jsonl", "turns log.jsonl --json"]));
}

#[test]
fn each_error_names_its_cause_and_the_next_step() {
    let rig = Rig::new();
    rig.write("notes.txt", "no log\n");
    rig.write("future.json", r#"{"version": 9}"#);
    rig.write("bad/decisions.jsonl", "");
    rig.write("bad/events.jsonl", "{\"corpus\":1}\n\n{\"at\":\"2026-07-25T09:00:00Z\",\"input\":\"tock\"}\n");
    ["abc1", "abc2"].iter().for_each(|id| drop(rig.write(rig.amplifier_file(id, "events.jsonl").as_str(), "")));
    assert_snapshot!(
        rig.transcript(&[
            "replay",
            "run -d --name a -- cat",
            "run -d --name a -- cat",
            "run -d --name \x1b[2J -- cat",
            "run -d -- no-such-program",
            "attach a",
            "attach b",
            "close a b",
            "bind a abc1",
            "turns abc",
            "turns xyz",
            "turns notes.txt",
            "verify --before notes.txt",
            "verify --before future.json",
            "capture --out no/such.json",
            "record --out bad",
            "replay bad",
            "replay .",
        ])
        .replace('\x1b', "<ESC in the test's own command>")
    );
}

#[test]
fn control_sequences_in_a_path_never_reach_the_terminal() {
    let mut rig = Rig::new();
    rig.project = rig.write("a\x1b]0;b\x07\u{9b}/file", "").parent().unwrap().to_owned();
    rig.ok(&["run", "-d", "--name", "a", "--", "cat"]);
    for args in [&["status"][..], &["status", "--json"], &["explain", "a"], &["replay"]] {
        assert!(!rig.ok(args).contains(|c: char| c.is_control() && c != '\n'), "{args:?}");
    }
}

#[test]
fn help() {
    assert_snapshot!(Rig::new().transcript(&["--help"]));
}
