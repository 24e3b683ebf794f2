//! Identity and turns, live.

use serde_json::json;

use crate::rig::Window;
use crate::rig::{ID, Rig, until};

#[test]
fn each_agent_is_bound_and_its_turns_are_counted() {
    let rig = Rig::new();
    let agents =
        [("amplifier", "prompt"), ("claude", "process"), ("codex", "prompt"), ("codex --no-daemon", "process")];
    let windows = agents.map(|(command, _)| rig.agent(command, command));
    let sessions: Vec<_> = windows.iter().zip(agents).map(|(window, (name, _))| window.ask(name)).collect();
    for ((window, session), (name, evidence)) in windows.iter().zip(sessions).zip(agents) {
        rig.settle(name, json!({"session": session, "evidence": evidence, "state": "idle", "turns": 1}));
        window.press("#hold\r");
        rig.settle(name, json!({"state": "busy", "turns": 1}));
        rig.write("go", "");
        rig.settle(name, json!({"state": "idle", "turns": 2}));
    }
    assert_eq!(rig.json(&["replay"])["ok"], true);
}

#[test]
fn a_prompt_typed_before_the_agent_is_up_still_binds() {
    let rig = Rig::new();
    let window = Window::open(&rig.command(&["run", "--name", "a", "--", "amplifier"]), "early\r");
    rig.settle("a", json!({"session": window.answered("early"), "turns": 1}));
}

#[test]
fn an_agent_started_by_hand_has_the_pane_while_it_runs() {
    let rig = Rig::new();
    rig.write("sub dir/wrapper", r#"env WRAPPED=1 amplifier "$@"; echo over"#);
    let window = rig.window(&["run", "--name", "a"]);
    window.see("$").press("cd 'sub dir'; sh wrapper run --model 'a b'\r").see(">");
    let cwd = rig.project.join("sub dir");
    rig.settle("a", json!({"agent": "amplifier", "session": window.ask("one"), "cwd": cwd, "turns": 1}));
    let holder = rig.state().join("panes").read_dir_utf8().unwrap().next().unwrap().unwrap();
    let kept: serde_json::Value =
        serde_json::from_slice(&std::fs::read(holder.path().join("agent.json")).unwrap()).unwrap();
    assert_eq!((&kept["arguments"], &kept["cwd"]), (&json!(["run", "--model", "a b"]), &json!(cwd)));

    window.press("exit\r").see("over");
    rig.settle("a", json!({"agent": "shell", "session": null, "running": true}));
    window.press("claude\r");
    rig.settle("a", json!({"agent": "claude", "session": window.ask("two"), "turns": 2}));
}

#[test]
fn new_is_followed_with_and_without_a_lock() {
    let rig = Rig::new();
    for name in ["codex", "codex --no-daemon"] {
        let window = rig.agent(name, name);
        let first = window.ask(&format!("one in {name}"));
        rig.settle(name, json!({"session": first}));
        window.press("/new\r");
        until(|| (rig.pane(name)["session"] == first.as_str()).then(|| "still in the first".into()));
        rig.settle(name, json!({"session": window.ask(&format!("two in {name}")), "turns": 2}));
    }
}

#[test]
fn quitting_closes_a_pane_and_a_kill_leaves_it_down() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent("quit", "amplifier").press("exit\r").see("exit");
    rig.settle("quit", json!({"name": null}));
    let window = rig.agent("killed", "claude");
    window.press("#hold\r");
    until(|| rig.decided("turn.began", "pane").is_empty().then(|| "no turn".into()));
    crate::rig::signal(rig.pane("killed")["pid"].as_u64().unwrap(), rustix::process::Signal::KILL);
    rig.settle("killed", json!({"state": "down", "session": ID, "turns": 1}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["interrupted"]);
}

#[test]
fn a_format_that_is_not_understood_is_one_lost_signal_with_the_version() {
    for (command, reason) in [
        ("amplifier", "Amplifier log schema 2.0.0 is not a format that paneward can read"),
        ("codex", "a prompt was submitted to codex 9.0.0, and no log shows a turn for it"),
        ("codex --no-daemon", "a prompt was submitted to codex 9.0.0, and no log shows a turn for it"),
    ] {
        let rig = Rig::new().with("STAND_IN_FORMAT", "next");
        let window = rig.agent("a", command);
        window.ask("one");
        rig.settle("a", json!({"signal_lost": reason}));
        window.ask("two");
        assert_eq!(rig.decided("signal.lost", "reason"), [reason]);
    }
}

#[test]
fn a_log_that_shrinks_is_a_lost_signal_and_no_end() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    let window = rig.agent("a", "amplifier");
    window.press("#hold\r");
    rig.settle("a", json!({"session": ID, "state": "busy"}));
    std::fs::write(rig.amplifier_file(ID, "events.jsonl"), "").unwrap();
    rig.settle("a", json!({"state": "idle", "turns": 0}));
    assert_eq!(rig.decided("signal.lost", "pane"), ["a"]);
    rig.write("go", "");
    window.answered("#hold");
    window.ask("again");
    rig.settle("a", json!({"turns": 1, "signal_lost": null}));
}

#[test]
fn nothing_that_was_typed_or_answered_is_recorded() {
    let rig = Rig::new().with("ANTHROPIC_API_KEY", "hunter2-key");
    let windows = ["amplifier", "claude", "codex"].map(|agent| rig.agent(agent, agent));
    windows.iter().zip(["a", "b", "c"]).for_each(|(window, suffix)| drop(window.ask(&format!("hunter2 {suffix}"))));
    ["amplifier", "claude", "codex"].iter().for_each(|name| rig.settle(name, json!({"turns": 1})));
    rig.ok(&["send", "claude", "hunter2 sent", "--wait"]);
    rig.ok(&["run", "-d", "--name", "flags", "--", "claude", "--model", "big", "hunter2 as an argument"]);
    rig.ok(&["run", "-d", "--name", "shell", "--", "sh", "-c", "cat # hunter2"]);
    rig.crash();
    rig.run(&["restore"]);
    rig.ok(&["record", "--out", rig.state().join("export").as_str()]);
    // Only a pane's launch record has its command line. What is kept after the pane has closed lacks the prompt.
    rig.ok(&["close", "flags", "shell"]);
    // The daemon writes its checkpoint as it ends, and then no file moves under the search.
    rig.ok(&["stop"]);
    rig.crash();
    let mut grep = std::process::Command::new("grep");
    let found = grep.args(["-rlD", "skip", "hunter2", rig.state().as_str()]).output().unwrap();
    assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout)), (Some(1), "".into()), "{found:?}");
}
