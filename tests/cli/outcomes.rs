//! What came of a turn: its reply, its error, and work that goes on after it.

use std::process::Stdio;

use serde_json::json;

use crate::rig::{Rig, json_lines, wait_for_output};

#[test]
fn each_turn_has_its_own_reply_even_after_a_restore() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    rig.run(&["reply", "a"]).assert_err(1, "has had 0 turns");
    window.ask("typed");
    rig.ok(&["send", "a", "sent"]);
    assert_eq!(rig.json(&["wait", "a"])["reply"], "ok: sent");

    // These two turns are read at once.
    rig.ok(&["stop"]);
    window.ask("three");
    window.ask("four");
    rig.settle("a", json!({"turns": 4}));
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    for (seq, prompt) in [("1", "typed"), ("2", "sent"), ("3", "three"), ("4", "four")] {
        assert_eq!(rig.ok(&["reply", "a", "--seq", seq]), format!("ok: {prompt}\n"));
    }
    assert_eq!(rig.json(&["wait", "a", "--after", "1"])["reply"], "ok: sent");

    rig.ok(&["send", "a", "#hold"]);
    rig.run(&["reply", "a"]).assert_err(1, "turn 5 of pane a has not ended");
    rig.run(&["reply", "a", "--seq", "6"]).assert_err(1, "has had 5 turns");
    rig.assert_journal_replays();
}

#[test]
fn a_reply_whose_turn_is_gone_from_the_log_is_unknown() {
    let rig = Rig::without_copies();
    let session = rig.agent_with_one_turn("a", "claude");
    let transcript = rig.claude_transcript(&session);
    rig.write(&transcript, crate::rig::read(&transcript).replace(r#""content":"a""#, r#""content":"b""#));
    assert_eq!(rig.json_exiting(1, &["reply", "a"])["reply"], json!(null));
}

#[test]
fn a_failed_turn_has_its_reason_and_is_not_done() {
    let rig = Rig::new();
    let reason = "the model is \x1b[1mdown";
    rig.detached("a", "amplifier");
    assert_eq!(rig.json(&["send", "a", "one", "--wait"])["error"], json!(null));
    assert_eq!(rig.json_exiting(1, &["send", "a", "#fail", "--wait"])["error"], reason);
    assert_eq!(rig.json_exiting(1, &["wait", "a"])["error"], reason);
    rig.settle("a", json!({"state": "idle", "last_outcome": "failed", "error": reason}));
    let status = rig.ok(&["status"]);
    assert!(status.contains("a failed: the model is") && !status.contains('\x1b'), "{status}");
    rig.window(&["top"]).see("1 pane: 1 failed");
    assert_eq!(rig.state_files_containing("the model is"), Vec::<String>::new());

    rig.ok(&["send", "a", "three", "--wait"]);
    rig.settle("a", json!({"last_outcome": "completed", "error": null}));
}

#[test]
fn background_work_is_not_done_and_can_be_waited_for() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "#delegate", "--wait"]);
    rig.settle("a", json!({"state": "idle", "background": true}));
    assert_eq!(rig.ok(&["status", "--line"]), "1 busy\n");
    assert_eq!(rig.run(&["wait", "a", "--settled", "--timeout", "0"]).code, 3);

    let waiting = rig.command(&["wait", "a", "--settled", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    rig.end_held_turn();
    let ended = &json_lines(&String::from_utf8_lossy(&wait_for_output(waiting).stdout))[0];
    assert_eq!((&ended["seq"], &ended["reply"]), (&json!(2), &json!("ok: the result")));
    rig.settle("a", json!({"background": false}));
}

#[test]
fn background_work_that_an_agent_does_not_report_is_unknown() {
    let rig = Rig::new();
    rig.detached("a", "codex");
    rig.run(&["send", "a", "one", "--wait", "--settled"]).assert_err(0, "does not say whether");
    assert_eq!(rig.pane("a")["background"], json!(null));
}

#[test]
fn a_wait_can_go_on_through_a_dialog() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let sending =
        rig.command(&["send", "a", "#ask", "--wait", "--through-blocked"]).stdout(Stdio::piped()).spawn().unwrap();
    rig.settle("a", json!({"state": "blocked"}));
    assert_eq!(rig.run(&["wait", "a"]).code, 1);
    assert_eq!(rig.run(&["wait", "a", "--through-blocked", "--timeout", "0"]).code, 3);
    rig.run(&["send", "a", "two", "--wait", "--through-blocked", "--timeout", "0"]).assert_err(3, "nothing was sent");
    window.press("\r");
    assert_eq!(wait_for_output(sending).stdout, b"ok: #ask\n");
}
