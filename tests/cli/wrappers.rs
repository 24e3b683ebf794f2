//! An agent is recognized under another name and behind a wrapper's own PTY, and no other agent is taken for it.

use std::fs;

use serde_json::json;

use crate::rig::{BINARY, Rig, wait_for};

/// A wrapper that gives the agent a PTY of its own, and passes its arguments on.
const RECORDED: &str = r#"script -qc "claude $*" /dev/null"#;

/// A rig in which the stand-in for `agent` is on the PATH as `renamed`, and under no name of its own.
fn with_renamed(rig: Rig, agent: &str) -> Rig {
    fs::rename(rig.home.join("bin").join(agent), rig.home.join("bin/renamed")).unwrap();
    rig.with("STAND_IN_AS", agent)
}

/// Sends a first prompt to the pane, which must then be bound, and must come back with that prompt after each crash.
#[track_caller]
fn assert_tracked_and_restored(rig: &Rig, name: &str, agent: &str) {
    assert_eq!(rig.ok(&["send", name, "one", "--wait"]), "ok: one\n");
    rig.settle(name, json!({"agent": agent, "evidence": "process", "turns": 1, "state": "idle"}));
    rig.ok(&["capture", "--out", "before.json"]);
    for history in ["one", "one | #recall"] {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), format!("{name}: OK"));
        assert_eq!(rig.ok(&["send", name, "#recall", "--wait"]), format!("history: {history}\n"));
    }
}

#[test]
fn a_renamed_agent_is_noticed_by_its_registry_or_its_lock() {
    for (agent, command) in [("claude", "renamed"), ("codex", "renamed --no-daemon"), ("claude", "timeout 600 renamed")]
    {
        let rig = with_renamed(Rig::new(), agent);
        let _window = rig.agent("a", command);
        assert_tracked_and_restored(&rig, "a", agent);

        let rig = with_renamed(Rig::new(), agent);
        let window = rig.shell("a");
        window.press(&format!("{command}\r"));
        assert_tracked_and_restored(&rig, "a", agent);
    }
}

#[test]
fn an_agent_whose_first_word_names_no_program_comes_back_by_its_file() {
    let rig = Rig::new().with("STAND_IN_AS", "claude");
    rig.program("disguised", r#"exec bash -c 'exec -a nothing claude "$@"' bash "$@""#);
    let window = rig.shell("a");
    window.press("disguised\r");
    assert_tracked_and_restored(&rig, "a", "claude");
}

#[test]
fn an_agent_that_names_no_session_is_noticed_by_its_file() {
    let rig = Rig::new().with("STAND_IN_AS", "amplifier");
    let file = rig.home.join(".amplifier-wrapped");
    fs::copy(rig.home.join("bin/amplifier"), &file).unwrap();
    std::os::unix::fs::symlink(&file, rig.home.join("bin/linked")).unwrap();
    rig.detached("a", "linked");
    assert_eq!(rig.ok(&["send", "a", "one", "--wait"]), "ok: one\n");
    rig.settle("a", json!({"agent": "amplifier", "turns": 1}));
}

#[test]
#[ignore = "needs script"]
fn an_agent_behind_a_wrapper_s_own_pty_comes_back_through_it() {
    let rig = Rig::new();
    rig.program("recorded", &format!("exec {RECORDED}"));
    rig.detached("a", "recorded");
    assert_tracked_and_restored(&rig, "a", "claude");
    assert!(rig.process_file("a", "cmdline").starts_with("script -qc claude --resume "));

    let rig = Rig::new();
    rig.program("recorded", RECORDED);
    let window = rig.shell("a");
    window.press("recorded\r");
    assert_tracked_and_restored(&rig, "a", "claude");
}

#[test]
#[ignore = "needs script"]
fn a_wrapper_that_takes_its_command_as_one_word_holds_its_pane() {
    for command in ["script -qc claude /dev/null", "script -q /dev/null -c claude"] {
        let rig = Rig::new();
        rig.agent_with_one_turn("a", command);
        rig.shell_agent_with_one_turn("b", command);
        let capture = rig.run(&["capture", "--out", "before.json"]);
        assert_eq!((capture.code, capture.out.matches("under a wrapper").count()), (4, 2), "{}", capture.out);
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED, b: NOT RESPAWNED");
    }
}

#[test]
#[ignore = "needs script"]
fn in_a_recorded_shell_only_the_agent_s_own_lines_are_prompts_and_a_suspended_one_gets_none() {
    let rig = Rig::new();
    let window = rig.window(&["run", "--name", "a", "--", "script", "-q", "/dev/null"]);
    window.see("$").press("echo $((6 * 7))\r").see("42").press("amplifier\r").see(">");
    let session = window.ask("one");
    rig.settle("a", json!({"agent": "amplifier", "session": session, "turns": 1}));

    window.press("\x1a").see("Stopped");
    assert_eq!(rig.run(&["send", "a", "touch typed", "--timeout", "1"]).code, 3);
    assert!(!rig.project.join("typed").exists());
    window.press("fg\r").ask("two");
    rig.settle("a", json!({"session": session, "turns": 2, "signal_lost": null}));
}

#[test]
#[ignore = "needs tmux and script"]
fn renamed_and_recorded_agents_are_tracked_in_tmux() {
    let rig = Rig::for_tmux().with("STAND_IN_AS", "claude");
    rig.program("recorded", RECORDED);
    rig.tmux(&["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    rig.type_in_tmux("%0", "recorded", ">");
    assert_tracked_and_restored(&rig, "claude-1", "claude");

    let rig = with_renamed(Rig::for_tmux(), "codex");
    rig.tmux(&["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    rig.type_in_tmux("%0", "renamed --no-daemon", ">");
    assert_tracked_and_restored(&rig, "codex-1", "codex");
}

#[test]
#[ignore = "needs tmux and script"]
fn an_agent_that_gets_none_of_the_pane_s_keys_is_not_the_pane_s() {
    let own_pane = format!("{BINARY} run --name own -- claude");
    let commands = [
        "tmux -L inner new-session -d claude; sleep 600",
        "sleep 600 | script -qc claude /dev/null",
        // An agent that paneward does not know runs it as a tool, and marks that.
        "script -qc 'AGENT=1 claude' /dev/null",
        &own_pane,
    ];
    for command in commands {
        let rig = Rig::new();
        let window = rig.shell("a");
        window.press(&format!("{command}\r"));
        wait_for("the agent to start", || rig.home.join(".claude/sessions").exists());
        // A send waits for an agent to be noticed, so it gives a wrong guess the time to be made.
        rig.run(&["send", "a", "one", "--timeout", "3"]).assert_err(2, "no agent");
        assert_eq!(rig.pane("a")["agent"], "shell", "{command}");
    }
}
