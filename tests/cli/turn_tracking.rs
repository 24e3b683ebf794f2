//! A pane's state and turns follow its agent's log. A log that cannot be followed is a lost signal, never a turn's end.

use serde_json::json;

use crate::rig::{ID, Rig, append};

#[test]
fn state_follows_the_log_and_not_the_screen() {
    let rig = Rig::new();
    let spinner = r"while :; do printf '\033]0;⠋ Working\007'; sleep 0.02; done & exec claude";
    let looks_busy = rig.window(&["run", "--name", "a", "--agent", "claude", "--", "sh", "-c", spinner]);
    looks_busy.see(">").ask("one");
    rig.settle("a", json!({"state": "idle", "turns": 1}));

    let looks_idle = rig.agent("b", "amplifier");
    looks_idle.press("#hold\r");
    rig.settle("b", json!({"state": "busy", "evidence": "prompt", "turns": 0}));
}

#[test]
fn an_end_that_causes_no_notification_is_found() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    let window = rig.agent("a", "amplifier");
    window.press("#hold\r");
    rig.settle("a", json!({"session": ID, "state": "busy"}));

    // The system notifies only the watchers of the directory through which a file was opened.
    let unwatched = rig.make_directory("elsewhere").join("events.jsonl");
    std::fs::hard_link(rig.amplifier_file(ID, "events.jsonl"), &unwatched).unwrap();
    let end = json!({"event": "prompt:complete", "session_id": ID, "data": {"parent_id": null}});
    append(unwatched, format!("{end}\n"));
    rig.wait_for_decision("turn.ended");
}

#[test]
fn a_sub_agent_that_finishes_does_not_end_the_turn() {
    for command in ["amplifier", "codex", "codex --no-daemon"] {
        let rig = Rig::new().with("STAND_IN_ID", ID);
        let window = rig.agent("a", command);
        window.press("#sub #hold\r");
        rig.settle("a", json!({"session": ID, "state": "busy", "turns": 0}));
        rig.end_held_turn();
        rig.settle("a", json!({"session": ID, "state": "idle", "turns": 1}));
        assert_eq!(rig.decided("session.bound", "session"), [ID]);
    }
}

#[test]
fn esc_that_leaves_no_record_is_an_interruption() {
    let rig = Rig::new();
    rig.agent("a", "claude").press("#abort\r").see("aborted");
    rig.settle("a", json!({"state": "idle", "turns": 1}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["interrupted"]);
}

#[test]
fn a_question_that_the_log_does_not_show_is_blocked() {
    let rig = Rig::new();
    for agent in ["claude", "codex"] {
        let window = rig.agent(agent, agent);
        window.press("#ask\r");
        rig.settle(agent, json!({"state": "blocked"}));
        window.press("yes\r");
        rig.settle(agent, json!({"state": "idle", "turns": 1}));
    }
}

fn assert_next_format_loses_the_signal(command: &str, reason: &str) {
    let rig = Rig::new().with("STAND_IN_FORMAT", "next");
    let window = rig.agent("a", command);
    window.ask("one");
    rig.settle("a", json!({"signal_lost": reason}));
    window.ask("two");
    assert_eq!(rig.decided("signal.lost", "reason"), [reason]);
}

#[test]
fn a_format_that_is_not_understood_is_one_lost_signal_with_the_version() {
    let cases = [
        ("amplifier", "Amplifier log schema 2.0.0 is not a format that paneward can read"),
        ("codex", "a prompt was submitted to codex 9.0.0, and no log shows a turn for it"),
        ("codex --no-daemon", "a prompt was submitted to codex 9.0.0, and no log shows a turn for it"),
    ];
    for (command, reason) in cases {
        assert_next_format_loses_the_signal(command, reason);
    }
}

#[test]
fn a_log_that_shrinks_is_a_lost_signal_and_no_end() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    let window = rig.agent("a", "amplifier");
    window.press("#hold\r");
    rig.settle("a", json!({"session": ID, "state": "busy"}));

    rig.write(rig.amplifier_file(ID, "events.jsonl"), "");
    rig.settle("a", json!({"state": "idle", "turns": 0}));
    assert_eq!(rig.decided("signal.lost", "pane"), ["a"]);

    rig.end_held_turn();
    window.answered("#hold");
    window.ask("again");
    rig.settle("a", json!({"turns": 1, "signal_lost": null}));
}
