//! `resume` proves a history against what its last pane held, whatever the copy has.

use std::fs;

use super::before_prompt;
use crate::rig::{Ran, Rig, STAND_INS, json_lines, read};

impl Rig {
    fn resume_as(&self, name: &str, session: &str) -> Ran {
        self.run(&["resume", session, "-d", "--name", name])
    }

    fn close_once_counted(&self) {
        self.ok(&["verify"]);
        self.ok(&["close", "a"]);
        self.copies();
    }
}

#[test]
fn a_cut_is_a_loss_for_a_pane_that_is_down_and_for_one_that_is_closed() {
    for agent in STAND_INS {
        for (is_down, message) in [(true, "HISTORY LOST: it is resumed with 4 of its 6"), (false, "HISTORY LOST")] {
            let rig = Rig::without_copies();
            let session = rig.with_three_turns(agent);
            let history = rig.history_of(&session);
            if is_down {
                rig.ok(&["verify"]);
                rig.crash();
            } else {
                rig.close_once_counted();
            }
            rig.write(&history, before_prompt(&read(&history), "three"));
            rig.resume_as("b", &session).assert_err(1, message);
            assert_eq!(rig.recalled("b"), "one | two", "{agent}");
        }
    }
}

#[test]
fn a_loss_outlasts_closing_until_the_user_works_on() {
    let rig = Rig::without_copies();
    let session = rig.with_three_turns("claude");
    let history = rig.history_of(&session);
    rig.ok(&["verify"]);
    rig.crash();
    rig.write(&history, before_prompt(&read(&history), "three"));
    assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
    for _ in 0..2 {
        rig.ok(&["close", "a"]);
        rig.resume_as("a", &session).assert_err(1, "HISTORY LOST");
        assert_eq!(rig.verdicts(&["verify"]), "a: UNPROVEN");
    }
    assert_eq!(rig.run(&["capture", "--out", "before.json"]).code, 4);
    assert_eq!(rig.run(&["park", "a"]).code, 1);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.close_once_counted();
    assert_eq!(rig.resume_as("a", &session).code, 0);
}

#[test]
fn a_loss_that_a_shortened_copy_shares_is_reported() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let (history, copy) = (rig.history_of(&session), rig.copy_of("claude", &session));
    // A copy is only appended to, so this is also what a cut between two frames leaves.
    let earlier_copy = fs::read(&copy).unwrap();
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.close_once_counted();
    rig.write(&copy, earlier_copy);
    fs::remove_file(&history).unwrap();
    rig.resume_as("b", &session).assert_err(1, "HISTORY LOST");
    assert_eq!(rig.recalled("b"), "one | two | three");
}

#[test]
fn an_attached_resume_tells_of_other_messages() {
    let rig = Rig::without_copies();
    let session = rig.with_three_turns("claude");
    let history = rig.history_of(&session);
    rig.crash();
    rig.write(&history, read(&history).replace("two", "ten"));
    rig.window(&["resume", &session]).see("HISTORY LOST");
}

#[test]
fn what_the_copy_puts_back_and_what_a_rewind_has_dropped_are_no_loss() {
    for agent in STAND_INS {
        let rig = Rig::new();
        let session = rig.with_three_turns(agent);
        let history = rig.history_of(&session);
        rig.crash();
        rig.write(&history, before_prompt(&read(&history), "three"));
        rig.resume_as("b", &session).assert_err(0, "2 messages came from");
        rig.ok(&["close", "b"]);
        rig.ok(&["rewind", &session, "--to", "1"]);
        rig.resume_as("c", &session).assert_err(0, "pane a went down");
    }
}

#[test]
fn a_damaged_proof_leaves_the_history_unproven_and_forget_erases_it() {
    let rig = Rig::without_copies();
    let session = rig.with_three_turns("claude");
    rig.close_once_counted();
    let proof = rig.state().join(format!("proofs/{session}.json"));
    rig.write(&proof, &read(&proof)[..20]);
    rig.resume_as("a", &session).assert_err(1, "UNPROVEN");
    assert_eq!(rig.verdicts(&["verify"]), "a: UNPROVEN");
    rig.ok(&["bind", "a", &session]);
    rig.close_once_counted();
    rig.ok(&["forget", &session]);
    assert!(!proof.exists());
}

#[test]
fn a_rewritten_log_that_sets_turns_aside_is_unproven() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    let history = rig.history_of(&session);
    rig.ok(&["verify"]);
    rig.crash();
    let mut records = json_lines(&read(&history));
    let last_prompt = records.iter_mut().rfind(|record| record["type"] == "user").unwrap();
    last_prompt["parentUuid"].take();
    rig.write(&history, records.iter().map(|record| format!("{record}\n")).collect::<String>());
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
}
