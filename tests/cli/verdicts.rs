//! A verdict is `OK` only for what was proven, whatever happens to the agent's files or to paneward's own.

use std::fs;

use serde_json::json;

use crate::rig::{ID, Rig, append, read, wait_for_text};

#[test]
fn a_transcript_that_is_cut_under_its_agent_stays_a_loss_whatever_is_added_and_however_often_it_crashes() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    rig.ok(&["send", "a", "two", "--wait"]);
    rig.ok(&["verify"]);

    let transcript = rig.claude_transcript(&session);
    let first_turn: String = read(&transcript).split_inclusive('\n').take(3).collect();
    rig.write(&transcript, first_turn);
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");

    // Two more turns make the transcript longer than it ever was.
    rig.wait_for_decision("signal.restored");
    rig.ok(&["send", "a", "three", "--wait"]);
    rig.ok(&["send", "a", "four", "--wait"]);
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).code, 4);
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
    }
    assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), "a: HISTORY LOST");
}

#[test]
fn a_snapshot_shows_lost_history_but_not_a_rewind() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "amplifier");
    rig.window(&["attach", "a"]).see(">").ask("two");
    rig.ok(&["capture", "--out", "before.json"]);
    rig.crash();

    rig.ok(&["status"]);
    rig.ok(&["rewind", &session, "--to", "1"]);
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), "a: OK");

    rig.write(rig.amplifier_file(&session, "transcript.jsonl"), "");
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");
    assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), "a: HISTORY LOST");
}

#[test]
#[ignore = "slow: reads a line of 65 MiB several times"]
fn a_transcript_past_a_limit_is_a_gap_and_comes_back_unproven() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    let oversized_line = format!("{{\"type\":\"padding\",\"text\":\"{}\"}}\n", "x".repeat(65 << 20));
    append(rig.claude_transcript(&session), oversized_line);
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "could not be counted");

    rig.crash();
    assert_eq!(rig.json_exiting(1, &["restore"])["panes"][0]["unproven"], "uncounted");
    rig.settle("a", json!({"running": true}));
}

fn zero_journal(rig: &Rig) {
    let segment = rig.first_journal_segment();
    let length = segment.metadata().expect("the segment exists").len();
    rig.write(segment, vec![0; length as usize]);
}

fn empty_journal(rig: &Rig) {
    rig.write(rig.first_journal_segment(), "");
}

/// Damages the key with which prompts are hashed.
fn tear_key(rig: &Rig) {
    rig.write(rig.state().join("secret"), "torn");
}

#[test]
fn panes_come_back_unproven_from_a_journal_that_is_zeroed_emptied_or_deleted_or_a_torn_key() {
    for damage in [zero_journal, empty_journal, Rig::delete_journal, tear_key] {
        let rig = Rig::new();
        let session_a = rig.agent_with_one_turn("a", "claude");
        let session_b = rig.agent_with_one_turn("b", "amplifier");
        rig.agent_with_one_turn("closed", "claude");
        rig.ok(&["close", "closed"]);
        rig.crash();
        damage(&rig);

        assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN, b: UNPROVEN");
        rig.assert_remembers("b", &session_b);
        rig.ok(&["bind", "a", &session_a]);
        assert_eq!(rig.verdicts(&["verify"]), "a: OK, b: UNPROVEN");
    }
}

#[test]
fn a_pane_record_of_version_1_opens_and_a_launch_record_alone_still_shows_its_pane() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent_with_one_turn("a", "claude");
    rig.crash();
    let pane_record = rig.only_pane_directory().join("pane.json");
    let launch_record = rig.only_pane_directory().join("launch.json");

    rig.delete_journal();
    rig.write(&pane_record, rig.golden_file_at_home("pane-1.json"));
    assert_eq!(rig.json_exiting(1, &["verify"])["panes"][0]["session"], ID);
    assert_eq!(rig.verdicts(&["verify"]), "golden: NOT RESPAWNED");

    rig.crash();
    rig.delete_journal();
    fs::remove_file(&pane_record).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: NO CAPTURED IDENTITY");

    rig.crash();
    rig.delete_journal();
    rig.write(&pane_record, [0; 64]);
    rig.write(&launch_record, [0; 64]);
    assert_eq!(rig.verdicts(&["restore"]), "shell-1: NOT RESPAWNED");
}

#[test]
fn a_key_that_is_torn_under_a_running_daemon_is_written_again() {
    let rig = Rig::new();
    rig.ok(&["status"]);
    rig.write(rig.state().join("secret"), "");
    rig.agent_with_one_turn("a", "amplifier");
    // A prompt is evidence only if the holder and the daemon hash it with the same key.
    assert_eq!(rig.pane("a")["evidence"], "prompt");
}

#[test]
fn an_agent_that_was_started_and_killed_while_there_was_no_daemon_comes_back() {
    let rig = Rig::new();
    let window = rig.shell("a");
    rig.ok(&["stop"]);
    let session = window.press("amplifier\r").see(">").ask("a");
    // The holder saves the reports that no daemon has taken. The file does not exist until there is one.
    let saved_reports = rig.only_pane_directory().join("unheard.json");
    wait_for_text("submit", || fs::read_to_string(&saved_reports).unwrap_or_default());

    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}
