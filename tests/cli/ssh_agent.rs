//! A pane's `SSH_AUTH_SOCK` leads to the SSH agent of the login that attached last.

use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::json;

use crate::rig::{Rig, read, wait_for_value};

const VARIABLE: &str = "SSH_AUTH_SOCK";

/// Makes every later command part of a login whose agent listens at a socket of this name.
fn log_in(rig: &mut Rig, name: &str) -> UnixListener {
    let socket = rig.home.join(name);
    rig.environment.insert(VARIABLE, socket.to_string());
    UnixListener::bind(socket).unwrap()
}

fn socket_of(rig: &Rig, pane: &str) -> String {
    let environment = read(format!("/proc/{}/environ", rig.pid(pane)));
    let value = environment.split('\0').find_map(|variable| variable.strip_prefix("SSH_AUTH_SOCK="));
    value.expect("the pane has the variable").to_owned()
}

/// The name of the socket that the pane's program reaches, as `ssh` would.
fn agent_of(rig: &Rig, pane: &str) -> String {
    let Ok(connection) = UnixStream::connect(socket_of(rig, pane)) else { return "none".into() };
    connection.peer_addr().unwrap().as_pathname().unwrap().file_name().unwrap().to_string_lossy().into_owned()
}

#[test]
fn a_pane_reaches_the_agent_of_the_last_login_that_attached_with_one() {
    let mut rig = Rig::new();
    let _first = log_in(&mut rig, "first");
    rig.agent("a", "claude").ask("one");
    let _other = rig.shell("other");
    assert_eq!(agent_of(&rig, "a"), "first");

    let _second = log_in(&mut rig, "second");
    rig.window(&["attach", "a"]).see("ok: one");
    assert_eq!([agent_of(&rig, "a"), agent_of(&rig, "other")], ["second", "first"]);

    // None of these is an agent to change to: a socket that is gone, nothing, and the pane's own link.
    for useless in [rig.home.join("gone").to_string(), String::new(), socket_of(&rig, "a")] {
        rig.environment.insert(VARIABLE, useless);
        rig.window(&["attach", "a"]).see("ok: one");
        assert_eq!(agent_of(&rig, "a"), "second");
    }
}

#[test]
fn a_pane_that_is_started_from_another_keeps_its_agent_when_that_closes() {
    let mut rig = Rig::new();
    let _first = log_in(&mut rig, "first");
    let _outer = rig.shell("outer");
    rig.environment.insert(VARIABLE, socket_of(&rig, "outer"));
    let _inner = rig.shell("inner");
    rig.ok(&["close", "outer"]);
    assert_eq!(agent_of(&rig, "inner"), "first");
}

#[test]
fn panes_that_were_restored_without_an_agent_reach_that_of_the_next_login() {
    let mut rig = Rig::new();
    rig.write_settings("[restore]\nkeep_env = [\"SSH_AUTH_SOCK\"]\n");
    let _first = log_in(&mut rig, "first");
    rig.agent("alone", "claude").ask("one");
    rig.shell("from-shell").press("claude\r").see(">").ask("one");
    for pane in ["alone", "from-shell"] {
        rig.settle(pane, json!({"turns": 1}));
    }
    rig.crash();
    rig.environment.remove(VARIABLE);
    assert_eq!(rig.verdicts(&["restore"]), "alone: OK, from-shell: OK");

    let _second = log_in(&mut rig, "second");
    for pane in ["alone", "from-shell"] {
        rig.window(&["attach", pane]).see(">");
        assert_eq!(agent_of(&rig, pane), "second", "{pane}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_in_tmux_follows_each_login_that_attaches_also_after_a_restore() {
    let mut rig = Rig::for_tmux();
    let _first = log_in(&mut rig, "first");
    rig.tmux(&["new-session", "-d", "-s", "work"]);
    rig.ok(&["tmux", "adopt"]);
    rig.tmux(&["new-window"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    assert_eq!(agent_of(&rig, "claude-1"), "first");

    let _second = log_in(&mut rig, "second");
    let _client = rig.tmux_client(&["attach-session"]);
    wait_for_value("second", || agent_of(&rig, "claude-1"));

    rig.crash();
    rig.environment.remove(VARIABLE);
    assert_eq!(rig.verdicts(&["restore"]), "claude-1: OK");
    assert_eq!(agent_of(&rig, "claude-1"), "none");

    // A session of the same group shows the same windows.
    let _third = log_in(&mut rig, "third");
    let _client = rig.tmux_client(&["new-session", "-t", "work"]);
    wait_for_value("third", || agent_of(&rig, "claude-1"));
}
