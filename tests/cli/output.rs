//! What commands print: their text, their errors, colour, and the escaping of control sequences.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, hide_times_and_pids, sample, signal};

#[test]
fn a_day_with_two_panes() {
    let _filters = hide_times_and_pids();
    let rig = Rig::new().with("STAND_IN_ID", ID);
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
    let _filters = hide_times_and_pids();
    let mut rig = Rig::new().with("STAND_IN_ID", ID);
    let killed = rig.agent("killed", "claude");
    killed.ask("one");
    rig.environment.insert("STAND_IN_ID", ID.replace("1326", "beef"));
    let earlier = rig.agent("earlier", "amplifier");
    earlier.ask("one");
    rig.ok(&["close", "earlier"]);
    let _mute = rig.prompted_agent_without_log("mute");

    let before = rig.transcript(&["capture --out before.json", "capture --out before.json --allow-uncovered"]);
    signal(rig.pid("killed"), Signal::KILL);
    rig.settle("killed", json!({"state": "down"}));
    let after = rig.transcript(&["verify --before before.json", "attach killed"]);
    assert_snapshot!(format!("{before}\n{after}"));
}

#[test]
fn turns_of_a_stored_conversation() {
    let rig = Rig::new();
    rig.write("log.jsonl", sample("codex/resumed.jsonl"));
    assert_snapshot!(rig.transcript(&["turns log.jsonl", "turns log.jsonl --json"]));
}

#[test]
fn each_error_names_its_cause_and_the_next_step() {
    let rig = Rig::new();
    rig.write("notes.txt", "no log\n");
    rig.write("future.json", r#"{"version": 9}"#);
    rig.write("bad/decisions.jsonl", "");
    rig.write("bad/events.jsonl", "{\"corpus\":1}\n\n{\"at\":\"2026-07-25T09:00:00Z\",\"input\":\"tock\"}\n");
    for session in ["abc1", "abc2"] {
        rig.write(rig.amplifier_file(session, "events.jsonl"), "");
    }
    let printed = rig.transcript(&[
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
    ]);
    assert_snapshot!(printed.replace('\x1b', "<ESC in the test's own command>"));
}

#[test]
fn control_sequences_in_a_path_never_reach_the_terminal() {
    let mut rig = Rig::new();
    rig.project = rig.make_directory("a\x1b]0;b\x07\u{9b}");
    rig.detached("a", "cat");
    for args in [&["status"][..], &["status", "--json"], &["explain", "a"], &["replay"]] {
        assert!(!rig.ok(args).contains(|c: char| c.is_control() && c != '\n'), "{args:?}");
    }
}

#[test]
fn a_usage_error_shows_control_characters_escaped() {
    const SET_TITLE: &str = "\x1b]0;title\x07";
    let rig = Rig::new().with("CLICOLOR_FORCE", "1");
    let flag = format!("--{SET_TITLE}");
    for args in [&["find", "--agent", SET_TITLE][..], &["find", "--limit", SET_TITLE], &["find", &flag], &[SET_TITLE]] {
        let ran = rig.run(args);
        ran.assert_err(2, r"\u{1b}]0;title");
        assert!(!ran.err.contains('\x07'), "{:?}", ran.err);
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let error_has_colour = |rig: &Rig| rig.window(&["attach", "nobody"]).see("Hint").raw().contains('\x1b');
    let rig = Rig::new().with("TERM", "xterm");
    assert!(error_has_colour(&rig));
    assert!(!error_has_colour(&rig.with("NO_COLOR", "1")));
}

#[test]
fn help() {
    assert_snapshot!(Rig::new().transcript(&["--help"]));
}
