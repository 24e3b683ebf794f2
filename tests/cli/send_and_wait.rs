//! `send`, `wait` and `resume`.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;
use std::time::Duration;

use insta::assert_snapshot;
use paneward_engine::{AgentKind, Cursor, Outcome, Secret, TurnPosition, agents};
use paneward_live::transcripts::Transcript;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{ID, Rig, signal, steady, until};
use crate::stored_turns::{opencode_store, sample};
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
#[ignore = "needs tmux"]
fn both_work_on_an_adopted_pane() {
    let rig = tmux::rig();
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

    // This draft ends like a prompt's mark, so it is not seen.
    tmux(&rig, &["send-keys", "-l", "x> "]);
    let sent = rig.run(&["send", "amplifier-1", "joined", "--wait", "--json"]);
    assert!(sent.err.contains("logged another prompt") && sent.out.contains(r#""reply":null"#), "{}", sent.err);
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

#[test]
fn the_reply_is_the_sent_turns_although_the_user_repeats_the_text_and_switches_before_it_is_read() {
    let check = |command: &str| {
        let rig = Rig::new();
        let window = rig.agent("a", command);
        window.press("#hold\r");
        rig.settle("a", json!({"state": "busy"}));
        let mut sender = rig.window(&["send", "a", "#recall", "--wait"]);
        signal(sender.see("Waiting for a").pid(), Signal::STOP);
        rig.write("go", "");
        rig.settle("a", json!({"turns": 2}));
        window.press("#recall\r");
        rig.settle("a", json!({"turns": 3}));
        window.press("/new\r#recall\r");
        rig.settle("a", json!({"turns": 4}));
        signal(sender.pid(), Signal::CONT);
        assert_eq!(sender.exit_code(), Some(0), "{command}");
        assert_eq!(sender.screen().contents().lines().last(), Some("history: #hold"), "{command}");
    };
    std::thread::scope(|scope| {
        for command in ["amplifier", "claude", "codex --no-daemon"] {
            scope.spawn(move || check(command));
        }
    });
}

#[test]
fn a_turn_with_no_reply_does_not_get_that_of_the_same_text_before_it() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.ok(&["run", "-d", "--name", "a", "--", "amplifier"]);
    rig.ok(&["send", "a", "one", "--wait"]);
    // The transcript has an answer to this text, and the log will show the new turn without one.
    let earlier = [json!({"role": "user", "content": "#hold"}), json!({"role": "assistant", "content": "earlier"})];
    rig.write(rig.amplifier_file(ID, "transcript.jsonl").as_str(), format!("{}\n{}\n", earlier[0], earlier[1]));
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| rig.run(&["send", "a", "#hold", "--wait", "--json"]));
        until(|| (rig.decided("send.taken", "seq").len() < 2).then(|| "not taken".into()));
        let end = json!({"event": "orchestrator:complete", "data": {"status": "success"}});
        let mut log = std::fs::File::options().append(true).open(rig.amplifier_file(ID, "events.jsonl")).unwrap();
        std::io::Write::write_all(&mut log, format!("{end}\n").as_bytes()).unwrap();
        let sent = sender.join().unwrap();
        assert!(sent.out.contains(r#""reply":null"#) && sent.err.contains("no reply"), "{}{}", sent.out, sent.err);
    });
}

/// Puts a recording into a home, and returns the position of its last turn.
fn install_recording(rig: &Rig, agent: AgentKind, name: &str) -> TurnPosition {
    let expected: serde_json::Value = serde_json::from_str(&sample(&format!("{agent}/expected.json"))).expect("JSON");
    let session = expected[name]["session"].as_str().expect("a recording");
    let (home, log) = match agent {
        AgentKind::Amplifier => (".amplifier", format!("projects/p/sessions/{session}/events.jsonl")),
        AgentKind::Claude => (".claude", format!("projects/p/{session}.jsonl")),
        AgentKind::Codex => (".codex", format!("sessions/2020/01/01/rollout-2020-01-01T00-00-00-{session}.jsonl")),
        _ => (".local/share/opencode/opencode.db", String::new()),
    };
    let home = rig.home.join(home);
    let cursor = if agent == AgentKind::OpenCode {
        opencode_store(rig).execute_batch(&sample(&format!("opencode/{name}.sql"))).expect("the recording loads");
        Cursor { offset: u64::MAX, ..Cursor::default() }
    } else {
        let inside = if agent == AgentKind::Amplifier { "/events.jsonl" } else { ".jsonl" };
        let log = rig.write(home.join(log).as_str(), sample(&format!("{agent}/{name}{inside}")));
        let file = log.metadata().expect("a file");
        Cursor { offset: file.len(), inode: Some(file.ino()), mark: None }
    };
    let place = agents::session_folder(agent, &home.into(), &rig.project.clone().into()).expect("an agent");
    TurnPosition { place, session: session.into(), cursor, later_turns: 0, digest: None }
}

#[test]
fn each_recorded_turn_has_its_own_reply() {
    let recordings = [
        (AgentKind::Amplifier, "two-turns tool-turn ctrl-c api-error steered-prompt"),
        (
            AgentKind::Claude,
            "two-turns multi-block queued-prompt queued-mid-tool interrupt-early custom-command compact",
        ),
        (AgentKind::Codex, "two-turns tool-turn queued-prompt steered-prompt interrupt-tool api-error compact"),
        (AgentKind::OpenCode, "two-turns tool-turn queued-prompt queued-mid-tool interrupt-stream compact"),
    ];
    let mut replies = String::new();
    for (agent, names) in recordings {
        for name in names.split(' ') {
            let rig = Rig::new();
            let mut position = install_recording(&rig, agent, name);
            let turns = rig.json(&["turns", position.session.as_str()])["turns"].as_array().unwrap().clone();
            for (index, turn) in turns.iter().enumerate() {
                position.later_turns = (turns.len() - index - 1) as u32;
                let outcome = serde_json::from_value(turn["outcome"].clone()).unwrap_or(Outcome::Interrupted);
                let now = Some(std::time::Instant::now());
                let reply = Transcript::reply(&Secret::default(), &position, outcome, now).unwrap();
                writeln!(replies, "{agent} {name}, turn {} {}: {reply:?}", index + 1, outcome.name()).unwrap();
            }
        }
    }
    assert_snapshot!(replies);
}

#[test]
fn a_log_that_disagrees_with_what_was_announced_gives_no_reply() {
    let rig = Rig::new();
    let position = install_recording(&rig, AgentKind::Claude, "two-turns");
    let is_found =
        |position: &TurnPosition, outcome| Transcript::reply(&Secret::default(), position, outcome, None).is_ok();
    assert!(is_found(&position, Outcome::Completed));
    assert!(!is_found(&position, Outcome::Interrupted));
    let replaced = Cursor { inode: Some(0), ..position.cursor.clone() };
    for wrong in [
        TurnPosition { later_turns: 2, ..position.clone() },
        TurnPosition { digest: Some("another prompt".into()), ..position.clone() },
        TurnPosition { cursor: replaced, ..position.clone() },
    ] {
        assert!(!is_found(&wrong, Outcome::Completed), "{wrong:?}");
    }
}

#[test]
fn a_prompt_for_a_stopped_holder_is_unconfirmed_and_is_not_typed_once_it_has_expired() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "one", "--wait"]);
    let holder = rig.holder("a");
    signal(holder, Signal::STOP);
    let sent = rig.run(&["send", "a", "too late", "--timeout", "1", "--json"]);
    assert!(sent.code == 1 && sent.out.contains(r#""stopped":"unconfirmed""#), "{}{}", sent.out, sent.err);
    assert!(sent.err.contains(&format!("kill -CONT {holder}")), "{}", sent.err);
    signal(holder, Signal::CONT);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: one\n");
}

#[test]
fn a_timeout_holds_while_the_daemon_is_stopped_and_only_what_it_never_got_is_withdrawn() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "#hold"]);
    let mut queued = rig.window(&["send", "a", "queued", "--timeout", "6"]);
    let daemon = rig.daemon();
    queued.see("Waiting for a");
    signal(daemon, Signal::STOP);
    for args in [&["wait", "a", "--timeout", "1"][..], &["send", "a", "unsent", "--timeout", "1"]] {
        let ran = rig.run(args);
        assert!(ran.code == 3 && ran.err.contains(&format!("kill -CONT {daemon}")), "{args:?}: {}", ran.err);
    }
    assert_eq!(queued.exit_code(), Some(1));
    queued.see("unconfirmed");
    rig.write("go", "");
    signal(daemon, Signal::CONT);
    assert_eq!(rig.ok(&["send", "a", "#recall", "--wait"]), "history: #hold\n");
}

#[test]
fn a_timeout_holds_while_the_text_does_not_come() {
    let rig = Rig::new();
    let mut command = rig.command(&["send", "a", "-", "--timeout", "0.1"]);
    let mut sender = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open_input = sender.stdin.take();
    until(|| sender.try_wait().unwrap().is_none().then(|| "it still reads".into()));
    assert_eq!(sender.wait().unwrap().code(), Some(3));
}

#[test]
fn a_command_succeeds_by_closing_its_pane_only_if_it_was_typed() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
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
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "one", "--wait"]);
    rig.ok(&["close", "a"]);
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    let mut waiter = rig.window(&["wait", "a", "--after", "0"]);
    // `wait` shows no sign of having begun. If it is slower than this, it finds no pane, and fails for that.
    std::thread::sleep(Duration::from_secs(1));
    rig.ok(&["close", "a"]);
    assert_ne!(waiter.exit_code(), Some(0));
}
