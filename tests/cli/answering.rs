//! What a blocked pane asks, and `paneward answer`.

use serde_json::json;

use crate::rig::{Rig, read, wait_for_text};

/// Waits until the pane asks for `command`, and returns the dialog's id.
fn see_ask(rig: &Rig, pane: &str, command: &str) -> String {
    let wanted = format!("Bash command\n{command}\nDo you want to proceed?");
    rig.settle(pane, json!({"asks": wanted}));
    rig.pane(pane)["ask_id"].as_str().unwrap().to_owned()
}

fn assert_only_the_named_dialog_is_answered(rig: &Rig, pane: &str) {
    rig.run(&["answer", pane, "yes"]).assert_err(1, "has no dialog open");
    rig.write("command", "cat a-private-file");
    rig.ok(&["send", pane, "#permit"]);
    let first = see_ask(rig, pane, "cat a-private-file");

    // The agent stays blocked while one dialog takes the place of another.
    rig.write("command", "rm everything");
    let second = see_ask(rig, pane, "rm everything");
    rig.run(&["answer", pane, "yes", "--id", &first]).assert_err(1, "shows another dialog now");
    rig.ok(&["answer", pane, "no", "--id", &second]);
    rig.settle(pane, json!({"state": "idle", "asks": null, "ask_id": null}));

    // The same words in a later turn are another dialog.
    rig.ok(&["send", pane, "#permit"]);
    see_ask(rig, pane, "rm everything");
    rig.run(&["answer", pane, "yes", "--id", &second]).assert_err(1, "shows another dialog now");
    rig.ok(&["answer", pane, "yes"]);
    assert_eq!(read(rig.project.join("keys")), "\\x1b rm everything\n1 rm everything\n");
    // Only a saved screen has what was asked.
    let files = rig.state_files_containing("a-private-file");
    assert!(files.iter().all(|path| path.contains("/copies/_screens/")), "{files:?}");
}

#[test]
fn only_the_named_dialog_is_answered_in_a_holder() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    assert_only_the_named_dialog_is_answered(&rig, "a");
}

#[test]
#[ignore = "needs tmux"]
fn only_the_named_dialog_is_answered_in_tmux() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux_agent_with_one_turn("%0", "claude");
    assert_only_the_named_dialog_is_answered(&rig, "claude-1");
}

#[test]
fn another_kind_of_dialog_is_shown_and_not_answered() {
    let rig = Rig::new().with("STAND_IN_DIALOG", "untrusted");
    rig.write("untrusted", "");
    rig.detached("a", "claude");
    wait_for_text("Trust this folder?", || rig.pane("a")["asks"].to_string());
    for answer in ["yes", "no"] {
        rig.run(&["answer", "a", answer]).assert_err(1, "not known as one for a permission");
    }
    rig.ok(&["keys", "a", "Enter"]);
    rig.settle("a", json!({"state": "idle"}));
    assert_eq!(read(rig.project.join("answered")), "\n");
}
