//! A history is judged by what its messages say. No copy is needed for that.

use std::time::{Duration, UNIX_EPOCH};

use paneward_engine::Time;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Rig, STAND_INS, json_lines, read, signal};

#[test]
fn other_words_are_a_loss_and_another_spelling_is_none() {
    for agent in STAND_INS {
        let rig = Rig::without_copies();
        let history = rig.history_of(&rig.with_three_turns(agent));
        rig.crash();
        // This sorts each object's keys, and changes the spacing.
        let respelled =
            read(&history).lines().map(|line| format!("{} \r\n", line.parse::<Value>().unwrap())).collect::<String>();
        rig.write(&history, respelled.replace("two", "t\\u0077o"));
        assert_eq!(rig.verdicts(&["restore"]), "a: OK", "{agent}");

        rig.crash();
        rig.write(&history, respelled.replace("one", "won"));
        rig.run(&["restore"]).assert_out(1, "with other messages than it had");
        rig.assert_journal_replays();
    }
}

#[test]
fn a_first_turn_that_was_rewritten_before_any_daemon_read_it_is_unproven() {
    for (is_rewritten, verdict) in [(false, "a: OK"), (true, "a: UNPROVEN")] {
        let rig = Rig::without_copies();
        let window = rig.agent("a", "amplifier");
        let daemon = rig.daemon();
        signal(daemon, Signal::STOP);
        let session = window.ask("one");

        // The stand-in's records have no times of their own.
        let log = rig.amplifier_file(&session, "events.jsonl");
        let mut records = json_lines(&read(&log));
        let now = Time(UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
        records.iter_mut().for_each(|record| record["ts"] = json!(now.to_string()));
        rig.write(&log, records.iter().map(|record| format!("{record}\n")).collect::<String>());
        if is_rewritten {
            std::thread::sleep(Duration::from_millis(2_100));
            let history = rig.amplifier_file(&session, "transcript.jsonl");
            rig.write(&history, read(&history).replace("one", "won"));
        }
        signal(daemon, Signal::CONT);
        rig.settle("a", json!({"turns": 1}));
        assert_eq!(rig.verdicts(&["verify"]), verdict);
    }
}

#[test]
fn a_snapshot_is_compared_by_content_with_the_present_and_with_a_later_snapshot() {
    let rig = Rig::without_copies();
    let history = rig.history_of(&rig.with_three_turns("claude"));
    rig.ok(&["capture", "--out", "first.json"]);
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.ok(&["capture", "--out", "second.json"]);
    assert_eq!(rig.verdicts(&["verify", "--before", "first.json"]), "a: OK");
    assert_eq!(rig.verdicts(&["verify", "--before", "first.json", "--after", "second.json"]), "a: OK");
    assert!(!read(rig.project.join("second.json")).contains("four"));

    // A pane that is opened anew knows only that the conversation has fallen short.
    let session = rig.pane("a")["session"].as_str().unwrap().to_owned();
    rig.ok(&["close", "a"]);
    rig.write(&history, read(&history).replace("two", "ten"));
    rig.run(&["resume", &session, "-d", "--name", "a"]).assert_err(1, "HISTORY LOST");
    assert_eq!(rig.verdicts(&["verify"]), "a: UNPROVEN");
    assert_eq!(rig.verdicts(&["verify", "--before", "first.json"]), "a: HISTORY LOST");
    rig.ok(&["bind", "a", &session]);
    rig.ok(&["capture", "--out", "third.json"]);
    assert_eq!(rig.verdicts(&["verify", "--before", "first.json", "--after", "third.json"]), "a: HISTORY LOST");
}

#[test]
fn a_rewind_cuts_the_proof_back_and_excuses_nothing_else() {
    for (altered, verdict) in [("three", "a: OK"), ("one", "a: HISTORY LOST")] {
        let rig = Rig::without_copies();
        let session = rig.with_three_turns("claude");
        rig.crash();
        rig.ok(&["rewind", &session, "--to", "2"]);
        let history = rig.history_of(&session);
        rig.write(&history, read(&history).replace(altered, "other"));
        assert_eq!(rig.verdicts(&["restore"]), verdict);
    }
}

#[test]
fn a_long_transcript_is_proven_as_it_grows() {
    let rig = Rig::without_copies();
    let history = rig.history_of(&rig.with_three_turns("claude"));
    for _ in 0..3 {
        rig.ok(&["send", "a", &"long ".repeat(20_000), "--wait"]);
    }
    rig.ok(&["send", "a", "last", "--wait"]);
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");
    rig.crash();
    rig.write(&history, read(&history).replace("\"last\"", "\"lost\""));
    assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
}
