//! `paneward send` and `paneward wait`: typing a prompt at a safe moment, and waiting for its turn to end.

use std::process::Stdio;
use std::time::Duration;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, STAND_INS, hide_times_and_pids, signal, wait_for};

#[test]
fn a_send_right_after_launch_is_submitted_once_the_agent_is_ready() {
    for agent in STAND_INS {
        let rig = Rig::new().with("STAND_IN_START_MS", "400");
        rig.detached("a", agent);
        for (seq, prompt, reply) in
            [(1, "same", "ok: same"), (2, "same", "ok: same"), (3, "#recall", "history: same | same")]
        {
            let ended = rig.json(&["send", "a", prompt, "--wait"]);
            assert_eq!(ended["seq"], seq, "{agent}");
            assert_eq!(ended["reply"], reply, "{agent}");
        }
    }
}

#[test]
fn senders_at_once_each_get_their_own_reply_although_the_daemon_dies() {
    let rig = &Rig::new();
    rig.detached("a", "claude");
    std::thread::scope(|scope| {
        for sender in 0..8 {
            let prompt = sender.to_string();
            scope.spawn(move || assert_eq!(rig.ok(&["send", "a", &prompt, "--wait"]), format!("ok: {prompt}\n")));
        }
        wait_for("the first turn", || rig.pane("a")["turns"] != 0);
        signal(rig.daemon(), Signal::KILL);
    });
    assert_eq!(rig.pane("a")["turns"], 8);
}

#[test]
fn a_prompt_that_a_stalled_holder_could_not_take_is_typed_once_it_is_back() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "one", "--wait"]);
    let holder = rig.holder("a");
    signal(holder, Signal::STOP);
    // Escaped as JSON, this prompt is more than a socket holds, so the daemon drops its connection to the holder.
    let mut sender = rig.window(&["send", "a", &"\"".repeat(125_000)]);
    sender.see("Waiting for a");

    signal(holder, Signal::CONT);
    assert_eq!(sender.exit_code(), Some(0));
    assert_eq!(rig.json(&["wait", "a"])["seq"], 2);
}

#[test]
fn wait_after_send_is_for_that_turn_and_every_ending_has_its_words() {
    let _filters = hide_times_and_pids();
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.detached("a", "claude");
    rig.ok(&["run", "-d", "--name", "sh"]);
    let mut printed = rig.transcript(&[
        "wait a",
        "send a one --wait",
        "send a #hold --json",
        "wait a --timeout 0.2",
        "send a queued --timeout 0.2",
        "wait a sh --any",
    ]);
    rig.end_held_turn();
    printed += &rig.transcript(&[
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
    signal(rig.pid("a"), Signal::KILL);
    rig.settle("a", json!({"state": "down"}));
    printed += &rig.transcript(&["wait a", "send a x"]);
    assert_snapshot!(printed.replace('\u{1}', "^A"));
}

#[test]
fn nothing_is_typed_into_a_half_written_prompt() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.press("half").see("half");
    rig.run(&["send", "a", "intruder", "--timeout", "1.5"]).assert_err(3, "half-written");

    window.press(" done\r").answered("half done");
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: half done\n");
    rig.ok(&["send", "a", "/clear", "--raw"]);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: \n");
}

#[test]
#[ignore = "needs tmux"]
fn send_and_wait_work_on_an_adopted_pane() {
    let rig = Rig::with_adopted_tmux();
    rig.type_in_tmux("%0", "amplifier", ">");
    rig.settle("amplifier-1", json!({"agent": "amplifier"}));
    let text = "it's #{pid}; \"$x\" é";
    assert_eq!(rig.ok(&["send", "amplifier-1", text, "--wait"]), format!("ok: {text}\n"));

    rig.tmux(&["send-keys", "half"]);
    assert_eq!(rig.run(&["send", "amplifier-1", "intruder", "--timeout", "1"]).code, 3);
    rig.type_in_tmux("%0", "", "ok: half");
    assert_eq!(rig.json(&["wait", "amplifier-1", "--after", "1"])["seq"], 2);

    // This draft ends like the agent's own prompt, so paneward cannot see it on the screen.
    rig.tmux(&["send-keys", "-l", "x> "]);
    let sent = rig.run(&["send", "amplifier-1", "joined", "--wait", "--json"]);
    assert!(sent.err.contains("logged another prompt"), "{}", sent.err);
    assert!(sent.out.contains(r#""reply":null"#), "{}", sent.out);
}

#[test]
fn a_prompt_for_a_stopped_holder_is_unconfirmed_and_is_not_typed_once_it_has_expired() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "one", "--wait"]);
    let holder = rig.holder("a");
    signal(holder, Signal::STOP);
    let sent = rig.run(&["send", "a", "too late", "--timeout", "1", "--json"]);
    sent.assert_out(1, r#""stopped":"unconfirmed""#);
    sent.assert_err(1, &format!("kill -CONT {holder}"));

    signal(holder, Signal::CONT);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: one\n");
}

#[test]
fn a_timeout_holds_while_the_daemon_is_stopped_and_only_what_it_never_got_is_withdrawn() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "#hold"]);
    let mut queued = rig.window(&["send", "a", "queued", "--timeout", "6"]);
    let daemon = rig.daemon();
    queued.see("Waiting for a");

    signal(daemon, Signal::STOP);
    let hint = format!("kill -CONT {daemon}");
    rig.run(&["wait", "a", "--timeout", "1"]).assert_err(3, &hint);
    rig.run(&["send", "a", "unsent", "--timeout", "1"]).assert_err(3, &hint);
    assert_eq!(queued.exit_code(), Some(1));
    queued.see("unconfirmed");

    rig.end_held_turn();
    signal(daemon, Signal::CONT);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: #hold\n");
}

#[test]
fn a_timeout_holds_while_the_text_does_not_come() {
    let rig = Rig::new();
    let mut command = rig.command(&["send", "a", "-", "--timeout", "0.1"]);
    let mut sender = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open_input = sender.stdin.take();
    wait_for("`send` to give up reading", || sender.try_wait().unwrap().is_some());
    assert_eq!(sender.wait().unwrap().code(), Some(3));
}

#[test]
fn a_command_succeeds_by_closing_its_pane_only_if_it_was_typed() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "#hold"]);
    let mut sender = rig.window(&["send", "a", "/clear", "--raw"]);
    sender.see("Waiting for a");
    rig.ok(&["close", "a"]);
    assert_eq!(sender.exit_code(), Some(1));

    let quitter = rig.program("quitter", r"printf '\033[?2004h> '; read line");
    rig.ok(&["run", "-d", "--name", "b", "--agent", "amplifier", "--", quitter.as_str()]);
    rig.ok(&["send", "b", "/exit", "--raw"]);
}

#[test]
fn wait_does_not_report_the_turn_of_a_closed_pane_with_the_same_name() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "one", "--wait"]);
    rig.ok(&["close", "a"]);

    rig.detached("a", "claude");
    let mut waiter = rig.window(&["wait", "a", "--after", "0"]);
    // `wait` shows no sign of having begun. If it starts later than this, it finds no pane and fails for that reason.
    std::thread::sleep(Duration::from_secs(1));
    rig.ok(&["close", "a"]);
    assert_ne!(waiter.exit_code(), Some(0));
}
