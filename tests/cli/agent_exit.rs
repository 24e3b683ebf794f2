//! Agents that end while their shell or their tmux server lives on: by a slow shutdown, a kill, or the user's wish.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::restore::remembers;
use crate::rig::Window;
use crate::rig::{Rig, signal, until};
use crate::tmux::{layout, rig, start, tmux, types};

/// Longer than an agent takes to leave `status`.
const SLOW_PROCESS: Duration = Duration::from_secs(3);

fn adopted_claude() -> Rig {
    let rig = rig();
    tmux(&rig, &["new-session", "-d", "-s", "work", "-n", "api", ";", "split-window", ";", "new-window", "-n", "slow"]);
    rig.ok(&["tmux", "adopt"]);
    start(&rig, "%1", "claude");
    rig
}

fn kill_agent(rig: &Rig, name: &str) {
    signal(rig.pane(name)["pid"].as_u64().expect("it runs"), Signal::KILL);
}

fn is_closed(rig: &Rig) {
    until(|| rig.decided("pane.closed", "pane").is_empty().then(|| "it is still remembered".into()));
}

#[test]
#[ignore = "needs tmux"]
fn panes_that_die_long_before_their_server_come_back_with_the_layout() {
    let rig = adopted_claude();
    let before = layout(&rig);
    tmux(&rig, &["kill-window", "-t", "work:api"]);
    rig.settle("claude-1", json!({"name": null}));
    std::thread::sleep(SLOW_PROCESS);
    tmux(&rig, &["kill-server"]);
    rig.settle("claude-1", json!({"state": "down"}));

    assert_eq!(rig.verdicts(&["restore", "--at-login"]), "claude-1: OK");
    assert_eq!(layout(&rig), before);
    types(&rig, "work:api.1", "#recall", "history: first");
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_is_killed_in_mid_turn_is_down_and_comes_back_in_its_place() {
    let rig = adopted_claude();
    rig.ok(&["send", "claude-1", "#hold"]);
    kill_agent(&rig, "claude-1");
    rig.settle("claude-1", json!({"state": "down"}));
    let report = rig.json(&["restore"]);
    assert_eq!((&report["panes"][0]["verdict"], &report["panes"][0]["cut_off"]), (&json!("OK"), &json!(true)));
    types(&rig, "%1", "#recall", "history: first | #hold");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_that_the_user_has_killed_stays_closed_once_they_have_made_another() {
    let rig = adopted_claude();
    tmux(&rig, &["kill-pane", "-t", "%1"]);
    rig.settle("claude-1", json!({"name": null}));
    std::thread::sleep(Duration::from_millis(50));
    tmux(&rig, &["new-window", "-n", "next"]);
    is_closed(&rig);
    let before = layout(&rig);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "");
    assert_eq!(layout(&rig), before);
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_that_was_quit_stays_closed_once_the_user_has_pressed_keys() {
    let rig = adopted_claude();
    let mut attach = std::process::Command::new("tmux");
    let client = Window::open(
        attach.arg("attach").env_clear().envs(&rig.environment).env("TERM", "xterm").current_dir(&rig.project),
        "",
    );
    client.see("slow");
    types(&rig, "%1", "exit", "$");
    until(|| {
        client.press(" ");
        rig.decided("pane.closed", "pane").is_empty().then(|| "it is still remembered".into())
    });
}

#[test]
#[ignore = "needs tmux"]
fn only_a_command_that_the_shell_has_waited_for_shows_that_the_user_went_on() {
    for (line, is_queued) in [("claude; sleep 2; claude", true), ("claude", false)] {
        let rig = rig();
        tmux(&rig, &["new-session", "-d"]);
        rig.ok(&["tmux", "adopt"]);
        types(&rig, "%0", line, ">");
        rig.ok(&["tmux", "adopt"]);
        rig.ok(&["send", "claude-1", "first", "--wait"]);
        kill_agent(&rig, "claude-1");
        std::thread::sleep(SLOW_PROCESS);
        if !is_queued {
            tmux(&rig, &["send-keys", "-t", "%0", "cat", "Enter"]);
            is_closed(&rig);
        }
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]).contains("claude-1: OK"), is_queued);
    }
}

fn claude_in_a_shell(rig: &Rig) -> (Window, String) {
    let window = rig.window(&["run", "--name", "a", "--", "sh"]);
    let session = window.see("$").press("claude\r").see(">").ask("a");
    rig.settle("a", json!({"session": session, "turns": 1}));
    (window, session)
}

fn kill_agent_in_shell(rig: &Rig) {
    let shell = rig.pane("a")["pid"].clone();
    let children = std::fs::read_to_string(format!("/proc/{shell}/task/{shell}/children")).expect("it runs");
    signal(children.trim().parse().expect("one child"), Signal::TERM);
    rig.settle("a", json!({"agent": "shell"}));
}

#[test]
fn an_agent_that_dies_long_before_its_shell_comes_back() {
    let rig = Rig::new();
    let (_window, session) = claude_in_a_shell(&rig);
    kill_agent_in_shell(&rig);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    remembers(&rig, "a", &session);
}

#[test]
fn a_shell_in_which_the_user_has_gone_on_comes_back_as_a_shell() {
    let rig = Rig::new();
    let (window, _) = claude_in_a_shell(&rig);
    kill_agent_in_shell(&rig);
    window.press("echo $((6 * 7))\r").see("42");
    rig.ok(&["status"]);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert_eq!(rig.pane("a")["agent"], "shell");
}
