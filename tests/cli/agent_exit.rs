//! An agent ends, by a shutdown, a kill or the user's wish. Its pane must come back unless the user closed it.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, only_child, signal, wait_for};

/// Longer than an ended agent takes to leave `status`.
const LONG_PAUSE: Duration = Duration::from_secs(3);

/// A tmux session with the windows `api` and `slow`. Claude Code runs in `%1`, the second pane of `api`.
fn claude_in_tmux() -> Rig {
    let rig = Rig::for_tmux();
    rig.tmux(&["new-session", "-d", "-s", "work", "-n", "api", ";", "split-window", ";", "new-window", "-n", "slow"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    rig
}

fn kill_agent_in_shell(rig: &Rig, name: &str) {
    signal(only_child(rig.pid(name)), Signal::TERM);
    rig.settle(name, json!({"agent": "shell"}));
}

#[test]
fn quitting_closes_a_pane_and_a_kill_leaves_it_down() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent("quit", "amplifier").press("exit\r").see("exit");
    rig.wait_until_gone("quit");

    let window = rig.agent("killed", "claude");
    window.press("#hold\r");
    rig.wait_for_decision("turn.began");
    signal(rig.pid("killed"), Signal::KILL);
    rig.settle("killed", json!({"state": "down", "session": ID, "turns": 1}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["interrupted"]);
}

#[test]
fn at_a_shutdown_the_panes_die_first_and_all_come_back_but_the_closed() {
    let rig = Rig::new();
    for (name, exit_code) in [("zero", 0), ("one", 1)] {
        rig.program(name, &format!("trap 'exit {exit_code}' TERM; amplifier \"$@\""));
        rig.agent_with_one_turn(name, name);
    }
    rig.agent_with_one_turn("closed", "claude");
    rig.ok(&["close", "closed"]);
    rig.agent("quit", "claude").press("exit\r").see("exit");
    rig.wait_until_gone("quit");

    for name in ["zero", "one"] {
        signal(rig.holder(name), Signal::TERM);
        rig.settle(name, json!({"state": "down"}));
    }
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "one: OK, zero: OK");
}

#[test]
fn an_agent_that_dies_long_before_its_shell_comes_back() {
    let rig = Rig::new();
    let (_window, session) = rig.shell_agent_with_one_turn("a", "claude");
    kill_agent_in_shell(&rig, "a");
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}

#[test]
fn a_shell_in_which_the_user_has_gone_on_comes_back_as_a_shell() {
    let rig = Rig::new();
    let (window, _) = rig.shell_agent_with_one_turn("a", "claude");
    kill_agent_in_shell(&rig, "a");
    window.press("echo $((6 * 7))\r").see("42");
    rig.ok(&["status"]);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert_eq!(rig.pane("a")["agent"], "shell");
}

#[test]
#[ignore = "needs tmux"]
fn panes_that_die_long_before_their_server_come_back_with_the_layout() {
    let rig = claude_in_tmux();
    let layout = rig.tmux_layout();
    rig.tmux(&["kill-window", "-t", "work:api"]);
    rig.wait_until_gone("claude-1");
    std::thread::sleep(LONG_PAUSE);
    rig.tmux(&["kill-server"]);
    rig.settle("claude-1", json!({"state": "down"}));

    assert_eq!(rig.verdicts(&["restore", "--at-login"]), "claude-1: OK");
    assert_eq!(rig.tmux_layout(), layout);
    rig.type_in_tmux("work:api.1", "#recall", "history: first");
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_is_killed_in_mid_turn_is_down_and_comes_back_in_its_place() {
    let rig = claude_in_tmux();
    rig.ok(&["send", "claude-1", "#hold"]);
    signal(rig.pid("claude-1"), Signal::KILL);
    rig.settle("claude-1", json!({"state": "down"}));

    let report = rig.json(&["restore"]);
    assert_eq!(report["panes"][0]["verdict"], "OK");
    assert_eq!(report["panes"][0]["cut_off"], true);
    rig.type_in_tmux("%1", "#recall", "history: first | #hold");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_that_the_user_has_killed_stays_closed_once_they_have_made_another() {
    let rig = claude_in_tmux();
    rig.tmux(&["kill-pane", "-t", "%1"]);
    rig.wait_until_gone("claude-1");
    // The new window must be made at a later time than the kill.
    std::thread::sleep(Duration::from_millis(50));
    rig.tmux(&["new-window", "-n", "next"]);
    rig.wait_for_decision("pane.closed");

    let layout = rig.tmux_layout();
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "");
    assert_eq!(rig.tmux_layout(), layout);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_was_quit_stays_closed_once_the_user_has_pressed_keys() {
    let rig = claude_in_tmux();
    let client = rig.tmux_client(&["attach"]);
    client.see("slow");
    rig.type_in_tmux("%1", "exit", "$");
    wait_for("the pane to close", || {
        client.press(" ");
        !rig.decided("pane.closed", "pane").is_empty()
    });
}

#[test]
#[ignore = "needs tmux"]
fn only_a_command_that_the_shell_has_waited_for_shows_that_the_user_went_on() {
    for (line, next_command_is_queued) in [("claude; sleep 2; claude", true), ("claude", false)] {
        let rig = Rig::with_adopted_tmux();
        rig.type_in_tmux("%0", line, ">");
        rig.ok(&["tmux", "adopt"]);
        rig.ok(&["send", "claude-1", "first", "--wait"]);
        signal(rig.pid("claude-1"), Signal::KILL);
        std::thread::sleep(LONG_PAUSE);
        if !next_command_is_queued {
            rig.tmux(&["send-keys", "-t", "%0", "cat", "Enter"]);
            rig.wait_for_decision("pane.closed");
        }
        rig.crash();
        let came_back = rig.verdicts(&["restore"]).contains("claude-1: OK");
        assert_eq!(came_back, next_command_is_queued, "{line}");
    }
}
