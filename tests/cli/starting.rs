//! Until an agent is ready, a dialog shows as `blocked`, a prompt is not typed, and a restore is not proven.

use serde_json::json;

use crate::rig::{Rig, STAND_INS, read};

/// The stand-ins stop at a dialog for as long as the project has a file named `untrusted`.
fn with_dialog(rig: Rig) -> Rig {
    rig.write("untrusted", "");
    rig.with("STAND_IN_DIALOG", "untrusted")
}

#[test]
fn a_dialog_before_the_first_prompt_is_blocked_and_is_not_typed_into() {
    let rig = with_dialog(Rig::new());
    rig.detached("a", "claude");
    rig.run(&["send", "a", "intruder"]).assert_err(1, "blocked");
    rig.settle("a", json!({"state": "blocked"}));
    rig.run(&["explain", "a"]).assert_out(0, "trust or login dialog");

    let window = rig.window(&["attach", "a"]);
    window.see("Trust").press("\r").see(">");
    rig.settle("a", json!({"state": "idle"}));
    assert_eq!(read(rig.project.join("answered")), "\n");
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: \n");
}

#[test]
#[ignore = "needs tmux"]
fn a_dialog_that_was_open_before_the_adoption_is_blocked_too() {
    let rig = with_dialog(Rig::for_tmux());
    rig.tmux(&["new-session", "-d", ";", "new-window"]);
    rig.type_in_tmux("%0", "claude", "Trust");
    rig.type_in_tmux("%1", "codex", "Trust");
    // An agent that is younger at the adoption is expected to give its signs itself.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    rig.ok(&["tmux", "adopt"]);
    for (pane, name) in [("%0", "claude-1"), ("%1", "codex-1")] {
        assert_ne!(rig.run(&["send", name, "intruder", "--timeout", "1"]).code, 0);
        rig.settle(name, json!({"state": "blocked"}));
        rig.type_in_tmux(pane, "", ">");
        rig.settle(name, json!({"state": "idle"}));
        assert_eq!(read(rig.project.join("answered")), "\n");
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_send_just_after_an_adopted_agent_starts_is_submitted_once_it_is_ready() {
    for agent in STAND_INS {
        for start in [["send-keys", agent, "Enter"], ["new-window", "-d", agent]] {
            for milliseconds in ["0", "700"] {
                let rig = Rig::for_tmux().with("STAND_IN_START_MS", milliseconds);
                rig.tmux(&["new-session", "-d"]);
                rig.ok(&["tmux", "adopt"]);
                rig.tmux(&start);
                let name = format!("{agent}-1");
                assert_eq!(rig.ok(&["send", &name, "one", "--wait", "--timeout", "25"]), "ok: one\n");
                assert_eq!(rig.ok(&["send", &name, "#recall", "--wait"]), "history: one\n");
            }
        }
    }
}
