//! `send`, `wait` and `resume`.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, signal, steady, until};
use crate::tmux::{self, tmux, types};

#[test]
fn a_send_right_after_launch_is_submitted_once_the_agent_is_ready() {
    for agent in ["amplifier", "claude", "codex"] {
        let rig = Rig::new().with("STAND_IN_START_MS", "400");
        rig.ok(&["run", "-d", "--name", "a", "--", agent]);
        for (seq, prompt) in [(1, "same"), (2, "same"), (3, "#recall")] {
            let ended = rig.json(&["send", "a", prompt, "--wait"]);
            assert_eq!(
                (&ended["seq"], ended["reply"].as_str()),
                (&json!(seq), Some(if seq < 3 { "ok: same" } else { "history: same | same" }))
            );
        }
    }
}

#[test]
fn senders_at_once_each_get_their_own_reply_although_the_daemon_dies() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    std::thread::scope(|scope| {
        for n in 0..8 {
            let rig = &rig;
            scope.spawn(move || assert_eq!(rig.ok(&["send", "a", &n.to_string(), "--wait"]), format!("ok: {n}\n")));
        }
        until(|| (rig.pane("a")["turns"] == 0).then(|| "no turn".into()));
        signal(rig.daemon(), Signal::KILL);
    });
    assert_eq!(rig.pane("a")["turns"], 8);
}

#[test]
fn a_prompt_that_a_stalled_holder_could_not_take_is_typed_once_it_is_back() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "one", "--wait"]);
    let holder = rig.holder("a");
    signal(holder, Signal::STOP);
    // As JSON it is more than a socket holds, so the daemon gives the link up.
    let mut sender = rig.window(&["send", "a", &"\"".repeat(125_000)]);
    sender.see("Waiting for a");
    signal(holder, Signal::CONT);
    assert_eq!(sender.exit_code(), Some(0));
    assert_eq!(rig.json(&["wait", "a"])["seq"], 2);
}

#[test]
fn wait_after_send_is_for_that_turn_and_every_ending_has_its_words() {
    let (_steady, rig) = (steady(), Rig::new().with("STAND_IN_ID", ID));
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["run", "-d", "--name", "sh"]);
    let mut text = rig.transcript(&[
        "wait a",
        "send a one --wait",
        "send a #hold --json",
        "wait a --timeout 0.2",
        "send a queued --timeout 0.2",
        "wait a sh --any",
    ]);
    rig.write("go", "");
    text += &rig.transcript(&[
        "wait a",
        "wait a --after 0",
        "send a #abort --wait",
        "send a /clear",
        "send a \u{1}",
        "send sh ls",
        "send b x",
        "send a #ask --wait --json",
        "send a more",
        "wait a",
    ]);
    signal(rig.pane("a")["pid"].as_u64().unwrap(), Signal::KILL);
    rig.settle("a", json!({"state": "down"}));
    assert_snapshot!((text + &rig.transcript(&["wait a", "send a x"])).replace('\u{1}', "^A"));
}

#[test]
fn nothing_is_typed_into_a_half_written_prompt() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.press("half").see("half");
    let refused = rig.run(&["send", "a", "intruder", "--timeout", "1.5"]);
    assert!(refused.code == 3 && refused.err.contains("half-written"), "{}", refused.err);
    window.press(" done\r").answered("half done");
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: half done\n");
    rig.ok(&["send", "a", "/clear", "--raw"]);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: \n");
}

#[test]
fn both_work_on_an_adopted_pane() {
    let Some(rig) = tmux::rig() else { return };
    tmux(&rig, &["new-session", "-d"]);
    rig.ok(&["tmux", "adopt"]);
    types(&rig, "%0", "amplifier", ">");
    rig.settle("amplifier-1", json!({"agent": "amplifier"}));
    let text = "it's #{pid}; \"$x\" é";
    assert_eq!(rig.ok(&["send", "amplifier-1", text, "--wait"]), format!("ok: {text}\n"));
    tmux(&rig, &["send-keys", "half"]);
    assert_eq!(rig.run(&["send", "amplifier-1", "intruder", "--timeout", "1"]).code, 3);
    types(&rig, "%0", "", "ok: half");
    assert_eq!(rig.json(&["wait", "amplifier-1", "--after", "1"])["seq"], 2);
}

#[test]
fn a_closed_conversation_is_resumed_in_its_directory_and_only_once() {
    let mut rig = Rig::new();
    let session = rig.agent("a", "amplifier").ask("one");
    rig.ok(&["close", "a"]);
    rig.project = rig.home.clone();
    assert_eq!(rig.ok(&["resume", &session[..8], "-d"]), "amplifier-1\n");
    assert_eq!(rig.ok(&["send", "amplifier-1", "#recall", "--wait"]), "history: one\n");
    assert!(rig.run(&["resume", &session, "-d"]).err.contains("open in pane amplifier-1"));
}
