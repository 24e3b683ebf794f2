//! What `restore`, `resume` and `recover` put back, and what they leave alone.

use std::fs;

use serde_json::{Value, json};

use super::before_prompt;
use crate::rig::{Rig, STAND_INS, append, json_lines, read, wait_for_text};

const ALL: &str = "one | two | three";

fn restored(rig: &Rig, code: i32) -> Value {
    rig.json_exiting(code, &["restore"])["panes"][0].clone()
}

#[test]
fn a_zeroed_cut_or_deleted_history_comes_back_byte_for_byte() {
    type Damage = fn(&str) -> Option<String>;
    let damages: [(Damage, u64); 4] = [
        (|text| Some(format!("{:\0<1$}", before_prompt(text, "two"), text.len())), 4),
        (|text| Some(before_prompt(text, "three").to_owned()), 2),
        (|_| Some(String::new()), 6),
        (|_| None, 6),
    ];
    for agent in STAND_INS {
        let rig = Rig::new();
        let history = rig.history_of(&rig.with_three_turns(agent));
        for (damage, lost) in damages {
            rig.crash();
            let whole = read(&history);
            match damage(&whole) {
                Some(damaged) => fs::write(&history, damaged).unwrap(),
                None => fs::remove_dir_all(rig.home.join(format!(".{agent}"))).unwrap(),
            }
            let planned = rig.json(&["restore", "--dry-run"])["panes"][0]["recovered"].clone();
            let report = restored(&rig, 0);
            assert_eq!(json!([report["verdict"], report["recovered"], planned]), json!(["OK", lost, lost]), "{agent}");
            assert_eq!(read(&history), whole, "{agent}");
        }
        rig.assert_journal_replays();
    }
}

#[test]
fn turns_that_the_copy_never_got_are_kept_with_those_that_the_file_has_lost() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let (history, copy) = (rig.history_of(&session), rig.copy_of("claude", &session));
    let earlier_copy = fs::read(&copy).unwrap();
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.ok(&["verify"]);
    rig.crash();
    rig.write(&copy, earlier_copy);
    let text = read(&history);
    let lost = &before_prompt(&text, "three")[before_prompt(&text, "two").len()..];
    rig.write(&history, text.replace(lost, &"\0".repeat(lost.len())));

    assert_eq!(restored(&rig, 0)["recovered"], 2);
    assert_eq!(rig.recalled("a"), "one | two | three | four");
}

#[test]
fn a_file_that_is_cut_under_its_agent_comes_back_with_the_turns_on_both_sides() {
    let rig = Rig::new();
    let history = rig.history_of(&rig.with_three_turns("claude"));
    // The stand-in would read its file again. Claude Code goes on from the last record that it remembers.
    let text = read(&history);
    let last = json_lines(&text).pop().unwrap()["uuid"].clone();
    let prompt = json!({"type": "user", "uuid": "u", "parentUuid": last, "message": {"content": "four"}});
    let reply = json!({"type": "assistant", "uuid": "r", "parentUuid": "u", "message": {"stop_reason": "end_turn"}});
    fs::write(&history, before_prompt(&text, "two")).unwrap();
    append(&history, format!("{prompt}\n{reply}\n"));
    assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");
    assert_eq!(rig.copies()[0]["messages"], 8);
    rig.crash();
    fs::remove_file(&history).unwrap();
    assert_eq!(rig.json(&["restore", "--dry-run"])["panes"][0]["recovered"], 8);
    rig.run(&["restore"]);
    assert_eq!(rig.recalled("a"), "one | two | three | four");
}

#[test]
fn a_file_that_is_replaced_under_its_agent_leaves_the_copy_as_it_was() {
    for agent in ["claude", "amplifier"] {
        let rig = Rig::new();
        let session = rig.with_three_turns(agent);
        let history = rig.history_of(&session);
        rig.write(&history, read(&history).replace("two", "ten"));
        assert_eq!(rig.verdicts(&["verify"]), "a: HISTORY LOST");
        assert_eq!(rig.copies()[0]["original"], "damaged");
        rig.ok(&["close", "a"]);
        fs::remove_file(&history).unwrap();
        rig.ok(&["resume", &session, "-d", "--name", "b"]);
        assert_eq!(rig.recalled("b"), ALL, "{agent}");
    }
}

#[test]
fn a_file_that_has_gone_another_way_is_resumed_and_recover_prefers_the_copy() {
    for agent in ["claude", "amplifier"] {
        let rig = Rig::new();
        let session = rig.with_three_turns(agent);
        let history = rig.history_of(&session);
        rig.crash();
        rig.write(&history, read(&history).replace("three", "other"));
        let report = restored(&rig, 1);
        assert_eq!(json!([report["verdict"], report["recovered"]]), json!(["HISTORY LOST", 0]));
        assert!(report["recover"].as_str().unwrap().contains(&format!("paneward recover {session}")), "{report}");
        rig.ok(&["send", "a", "four", "--wait"]);
        rig.run(&["recover", &session]).assert_err(1, "open in pane a");

        rig.ok(&["close", "a"]);
        let diverged = read(&history);
        assert_eq!(rig.json(&["recover", &session, "--dry-run"])["status"], "would-recover");
        assert_eq!(read(&history), diverged);
        let recovery = rig.json(&["recover", &session]);
        assert_eq!(read(recovery["backup_path"].as_str().unwrap()), diverged);
        assert_eq!(rig.json(&["recover", &session])["status"], "no-recovery-needed");
        rig.ok(&["resume", &session, "-d", "--name", "b"]);
        assert_eq!(rig.recalled("b"), ALL, "{agent}");
    }
}

#[test]
fn a_recovery_can_be_undone_and_is_then_made_only_on_request() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    rig.ok(&["close", "a"]);
    let history = rig.history_of(&session);
    let whole = read(&history);
    rig.write(&history, before_prompt(&whole, "two"));
    rig.ok(&["recover", &session]);
    rig.ok(&["undo", &session]);
    rig.ok(&["resume", &session, "-d", "--name", "b"]);
    rig.ok(&["close", "b"]);
    assert_eq!(read(&history), before_prompt(&whole, "two"));
    rig.ok(&["recover", &session]);
    assert_eq!(read(&history), whole);

    fs::remove_file(&history).unwrap();
    rig.ok(&["recover", &session]);
    rig.ok(&["undo", &session]);
    assert!(!history.exists());
}

#[test]
fn what_a_rewind_has_dropped_stays_dropped_even_if_the_file_goes() {
    for agent in STAND_INS {
        let rig = Rig::new();
        let session = rig.with_three_turns(agent);
        rig.ok(&["close", "a"]);
        rig.ok(&["rewind", &session, "--to", "1"]);
        let history = rig.history_of(&session);
        let rewound = read(&history);
        assert_eq!(rig.json(&["recover", &session])["status"], "no-recovery-needed");
        fs::remove_file(&history).unwrap();
        assert_eq!(rig.json(&["recover", &session])["recovered"], 2, "{agent}");
        assert_eq!(read(&history), rewound);
    }
}

#[test]
fn what_was_lost_before_a_rewind_comes_back_once_that_is_undone() {
    for agent in STAND_INS {
        for settings in ["", "[copies]\nenabled = false\n"] {
            let rig = Rig::new();
            let session = rig.with_three_turns(agent);
            let history = rig.history_of(&session);
            rig.crash();
            rig.write_settings(settings);
            rig.write(&history, before_prompt(&read(&history), "three"));
            rig.ok(&["rewind", &session, "--to", "1"]);
            rig.ok(&["undo", &session]);
            assert_eq!(restored(&rig, 0)["recovered"], 2, "{agent}");
            assert_eq!(rig.recalled("a"), ALL, "{agent}");
        }
    }
}

#[test]
fn a_conversation_that_is_only_a_copy_is_found_and_resumed_with_its_side_files() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let side_file = rig.history_of(&session).with_extension("").join("subagents/agent-1.jsonl");
    rig.write(&side_file, "{\"said\":1}\n");
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.ok(&["close", "a"]);
    assert_eq!(rig.copies()[0]["original"], "whole");
    fs::remove_dir_all(rig.home.join(".claude")).unwrap();

    assert_eq!(json!([rig.copies()[0]["original"], rig.copies()[0]["messages"]]), json!(["gone", 8]));
    let found = &rig.json(&["find", "--keyword", "four"])[0];
    assert_eq!(json!([found["session"], found["title"], found["only_copy"]]), json!([session, "one", true]));
    assert_eq!(rig.json(&["find", "--keyword", "five"]), json!([]));
    rig.ok(&["resume", &session[..8], "-d", "--name", "b"]);
    assert_eq!(rig.recalled("b"), "one | two | three | four");
    assert_eq!(read(side_file), "{\"said\":1}\n");
}

#[test]
fn what_amplifier_s_clear_has_dropped_is_not_put_back() {
    let rig = Rig::new();
    let session = rig.with_three_turns("amplifier");
    let history = rig.history_of(&session);
    // The window must stay open until its keys have reached the pane.
    let window = rig.window(&["attach", "a"]);
    window.see(">").press("/clear\r");
    wait_for_text("a command for a new conversation", || rig.ok(&["replay", "--all"]));
    // The stand-in ignores the command. This is what Amplifier saves after the first prompt has been asked again.
    let cleared = before_prompt(&read(&history), "two").to_owned();
    rig.write(&history, &cleared);
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");
    assert_eq!(rig.copies()[0]["messages"], 2);

    rig.ok(&["close", "a"]);
    assert_eq!(rig.json(&["recover", &session])["status"], "no-recovery-needed");
    assert_eq!(read(&history), cleared);
}

#[test]
fn resume_fails_on_a_diverged_file_and_an_undone_recovery_leaves_that_as_the_copy() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    rig.ok(&["close", "a"]);
    rig.copies();
    let history = rig.history_of(&session);
    rig.write(&history, read(&history).replace("three", "other"));
    rig.run(&["resume", &session, "-d", "--name", "b"]).assert_err(1, "HISTORY LOST");
    rig.ok(&["close", "b"]);

    rig.ok(&["recover", &session]);
    rig.ok(&["undo", &session]);
    fs::remove_file(&history).unwrap();
    rig.ok(&["resume", &session, "-d", "--name", "c"]);
    assert_eq!(rig.recalled("c"), ALL.replace("three", "other"));
}

#[test]
fn a_rewind_is_no_loss_and_can_be_undone_after_amplifier_s_session_has_moved() {
    let rig = Rig::new();
    let session = rig.with_three_turns("amplifier");
    rig.crash();
    rig.ok(&["rewind", &session, "--to", "1"]);
    let moved = rig.state().with_file_name("moved");
    fs::create_dir(&moved).unwrap();
    rig.ok(&["restore", "a", "--cwd", moved.as_str()]);
    rig.ok(&["close", "a"]);
    rig.ok(&["undo", &session]);
    assert!(read(rig.history_of(&session)).contains("three"));
}
