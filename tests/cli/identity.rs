//! Each pane is bound to the session that its agent is in, and to no other.

use serde_json::{Value, json};

use crate::rig::{ID, Rig, Window, read, wait_for};

#[test]
fn each_agent_is_bound_and_its_turns_are_counted() {
    let rig = Rig::new();
    // Each pane is named after its command.
    let cases = [("amplifier", "prompt"), ("claude", "process"), ("codex", "prompt"), ("codex --no-daemon", "process")];
    let windows = cases.map(|(name, _)| rig.agent(name, name));
    let mut sessions = Vec::new();
    for (window, (name, _)) in windows.iter().zip(cases) {
        sessions.push(window.ask(name));
    }

    for (index, (name, evidence)) in cases.into_iter().enumerate() {
        rig.settle(name, json!({"session": sessions[index], "evidence": evidence, "state": "idle", "turns": 1}));
        windows[index].press("#hold\r");
        rig.settle(name, json!({"state": "busy", "turns": 1}));
        rig.end_held_turn();
        rig.settle(name, json!({"state": "idle", "turns": 2}));
    }
    rig.assert_journal_replays();
}

#[test]
fn a_prompt_typed_before_the_agent_is_up_still_binds() {
    let rig = Rig::new();
    let window = Window::open(&rig.command(&["run", "--name", "a", "--", "amplifier"]), "early\r");
    let session = window.answered("early");
    rig.settle("a", json!({"session": session, "turns": 1}));
}

#[test]
fn an_agent_started_by_hand_has_the_pane_while_it_runs() {
    let rig = Rig::new();
    rig.write("sub dir/wrapper", r#"env WRAPPED=1 amplifier "$@"; echo over"#);
    let window = rig.window(&["run", "--name", "a"]);
    let session = window.see("$").press("cd 'sub dir'; sh wrapper run --model 'a b'\r").see(">").ask("one");
    let cwd = rig.project.join("sub dir");
    rig.settle("a", json!({"agent": "amplifier", "session": session, "cwd": cwd, "turns": 1}));

    let launch: Value = serde_json::from_str(&read(rig.only_pane_directory().join("agent.json"))).unwrap();
    assert_eq!(launch["arguments"], json!(["run", "--model", "a b"]));
    assert_eq!(launch["cwd"], cwd.as_str());

    window.press("exit\r").see("over");
    rig.settle("a", json!({"agent": "shell", "session": null, "running": true}));
    let session = window.press("claude\r").ask("two");
    rig.settle("a", json!({"agent": "claude", "session": session, "turns": 2}));
}

#[test]
fn new_is_followed_with_and_without_a_lock() {
    let rig = Rig::new();
    for name in ["codex", "codex --no-daemon"] {
        let window = rig.agent(name, name);
        let first = window.ask(&format!("one in {name}"));
        rig.settle(name, json!({"session": first}));

        window.press("/new\r");
        wait_for("the pane to leave its first session", || rig.pane(name)["session"] != first.as_str());
        let second = window.ask(&format!("two in {name}"));
        rig.settle(name, json!({"session": second, "turns": 2}));
    }
}

#[test]
fn clear_starts_a_new_conversation_and_the_pane_follows() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let first = window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    let second = window.press("/clear\r").ask("two");
    rig.settle("a", json!({"session": second, "turns": 2}));
    assert_eq!(rig.decided("session.bound", "session"), [first, second.clone()]);
    rig.crash();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.settle("a", json!({"session": second}));
}

#[test]
fn a_second_agent_run_as_a_tool_does_not_take_the_pane() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.agent("a", "claude").ask("#sub");
    rig.settle("a", json!({"turns": 1}));
    assert_eq!(rig.decided("session.bound", "session"), [ID]);
}

#[test]
fn panes_on_one_shared_server_are_each_bound_to_their_own_or_to_none() {
    let rig = Rig::new();
    let window_a = rig.agent("a", "codex");
    let window_b = rig.agent("b", "codex");

    // The same prompt at the same time cannot tell the two sessions apart.
    window_a.press("go\r");
    window_b.press("go\r");
    let session_a = window_a.answered("go");
    let session_b = window_b.answered("go");
    wait_for("both panes to be called ambiguous", || rig.decided("session.ambiguous", "pane").len() >= 2);
    assert!(rig.decided("session.bound", "pane").is_empty());

    window_a.ask("only here");
    rig.settle("a", json!({"session": session_a, "turns": 2}));
    rig.settle("b", json!({"session": session_b, "turns": 1}));
}

#[test]
fn two_panes_that_continue_one_conversation_are_reported_and_it_is_restored_once() {
    let rig = Rig::new();
    let session = rig.agent("earlier", "claude").ask("one");
    rig.ok(&["close", "earlier"]);
    let _window_a = rig.agent("a", "claude --continue");
    rig.settle("a", json!({"session": session}));

    let _window_b = rig.agent("b", "claude --continue");
    rig.run(&["status"]).assert_out(0, "Warning: b has the conversation of a open too");
    assert_eq!(rig.decided("session.shared", "session"), [session]);

    rig.crash();
    assert!(rig.verdicts(&["restore"]).starts_with("a: OK, b: N"));
    assert_eq!(rig.pane("b")["running"], false);
}

#[test]
fn identity_and_state_survive_ctrl_z_and_fg() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    let window = rig.window(&["run", "--name", "a"]);
    window.see("$").press("amplifier\r").see(">").press("#hold\r");
    rig.settle("a", json!({"session": ID, "state": "busy"}));

    window.press("\x1a").see("Stopped").press("echo not $((1 + 1))\r").see("not 2");
    rig.settle("a", json!({"agent": "amplifier", "session": ID, "state": "busy", "turns": 0}));

    window.press("touch go; fg\r").answered("#hold");
    window.ask("two");
    rig.settle("a", json!({"session": ID, "state": "idle", "turns": 2}));
}
