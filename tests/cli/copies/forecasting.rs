//! What `capture` says of a running pane whose store has lost messages is what a restore then finds.

use std::fs;

use super::before_prompt;
use crate::rig::{Rig, STAND_INS, read};

const CAPTURE: [&str; 3] = ["capture", "--out", "before.json"];

#[test]
fn a_loss_that_the_copy_makes_up_for_is_no_coverage_gap() {
    for agent in STAND_INS {
        for is_deleted in [false, true] {
            let rig = Rig::new();
            let history = rig.history_of(&rig.with_three_turns(agent));
            rig.ok(&["verify"]);
            if is_deleted {
                fs::remove_file(&history).unwrap();
            } else {
                rig.write(&history, before_prompt(&read(&history), "three"));
            }
            rig.run(&CAPTURE).assert_out(0, "a would come back whole from paneward's copy");
            rig.crash();
            assert_eq!(rig.verdicts(&["restore"]), "a: OK", "{agent}");
            assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), "a: OK", "{agent}");
        }
    }
}

#[test]
fn a_copy_that_lacks_the_latest_turn_does_not_make_up_for_a_loss() {
    let rig = Rig::new();
    let history = rig.history_of(&rig.with_three_turns("claude"));
    rig.write_settings("[copies]\nenabled = false\n");
    rig.ok(&["send", "a", "four", "--wait"]);
    rig.ok(&["verify"]);
    rig.write(&history, before_prompt(&read(&history), "two"));
    rig.run(&CAPTURE).assert_out(4, "a would not come back whole");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST");
}

#[test]
fn a_copy_that_would_not_be_put_back_does_not_make_up_for_a_loss() {
    let rig = Rig::new();
    let history = rig.history_of(&rig.with_three_turns("claude"));
    rig.ok(&["verify"]);
    rig.write(&history, read(&history).replace("three", "other"));
    rig.run(&CAPTURE).assert_out(4, "a would not come back whole");
}
