//! The reply that `send --wait` prints is that of the sent turn, and of no other.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::time::Instant;

use insta::assert_snapshot;
use paneward_engine::{AgentKind, Cursor, Outcome, Secret, TurnPosition, agents};
use paneward_live::transcripts::Transcript;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{ID, Rig, append, sample, signal, wait_for, words};

fn assert_late_sender_gets_its_own_reply(command: &str) {
    let rig = Rig::new();
    let window = rig.agent("a", command);
    window.press("#hold\r");
    rig.settle("a", json!({"state": "busy"}));

    // The sender is stopped while its prompt is queued, so it reads the reply only after two more turns.
    let mut sender = rig.window(&["send", "a", "#recall", "--wait"]);
    sender.see("Waiting for a");
    signal(sender.pid(), Signal::STOP);
    rig.end_held_turn();
    rig.settle("a", json!({"turns": 2}));
    window.press("#recall\r");
    rig.settle("a", json!({"turns": 3}));
    window.press("/new\r#recall\r");
    rig.settle("a", json!({"turns": 4}));

    signal(sender.pid(), Signal::CONT);
    assert_eq!(sender.exit_code(), Some(0), "{command}");
    assert_eq!(sender.screen().contents().lines().last(), Some("history: #hold"), "{command}");
}

#[test]
fn the_reply_is_the_sent_turns_although_the_user_repeats_the_text_and_switches_before_it_is_read() {
    std::thread::scope(|scope| {
        for command in ["amplifier", "claude", "codex --no-daemon"] {
            scope.spawn(move || assert_late_sender_gets_its_own_reply(command));
        }
    });
}

#[test]
fn a_turn_with_no_reply_does_not_get_that_of_the_same_text_before_it() {
    let rig = Rig::new().with("STAND_IN_ID", ID);
    rig.detached("a", "amplifier");
    rig.ok(&["send", "a", "one", "--wait"]);
    // The transcript has an answer to this text, and the log will show the new turn without one.
    let prompt = json!({"role": "user", "content": "#hold"});
    let answer = json!({"role": "assistant", "content": "earlier"});
    rig.write(rig.amplifier_file(ID, "transcript.jsonl"), format!("{prompt}\n{answer}\n"));

    let sent = std::thread::scope(|scope| {
        let sender = scope.spawn(|| rig.run(&["send", "a", "#hold", "--wait", "--json"]));
        wait_for("the agent to take the prompt", || rig.decided("send.taken", "seq").len() >= 2);
        let end = json!({"event": "orchestrator:complete", "data": {"status": "success"}});
        append(rig.amplifier_file(ID, "events.jsonl"), format!("{end}\n"));
        sender.join().unwrap()
    });
    assert!(sent.out.contains(r#""reply":null"#), "{}", sent.out);
    assert!(sent.err.contains("no reply"), "{}", sent.err);
}

/// Copies a sample to a path in the home, and returns a cursor at its end.
fn install_log(rig: &Rig, sample_path: &str, path: &str) -> Cursor {
    let log = rig.write(rig.home.join(path), sample(sample_path));
    let file = log.metadata().expect("the log exists");
    Cursor { offset: file.len(), inode: Some(file.ino()), mark: None }
}

/// Puts a recording where its agent would store it, and returns the position of its last turn.
fn install_recording(rig: &Rig, agent: AgentKind, name: &str) -> TurnPosition {
    let expected: Value = serde_json::from_str(&sample(&format!("{agent}/expected.json"))).expect("JSON");
    let session = expected[name]["session"].as_str().expect("the recording is listed");
    let (store, cursor) = match agent {
        AgentKind::Amplifier => {
            let path = format!(".amplifier/projects/p/sessions/{session}/events.jsonl");
            (".amplifier", install_log(rig, &format!("amplifier/{name}/events.jsonl"), &path))
        }
        AgentKind::Claude => {
            let path = format!(".claude/projects/p/{session}.jsonl");
            (".claude", install_log(rig, &format!("claude/{name}.jsonl"), &path))
        }
        AgentKind::Codex => {
            let path = format!(".codex/sessions/2020/01/01/rollout-2020-01-01T00-00-00-{session}.jsonl");
            (".codex", install_log(rig, &format!("codex/{name}.jsonl"), &path))
        }
        AgentKind::OpenCode => {
            rig.opencode_store(name);
            (".local/share/opencode/opencode.db", Cursor { offset: u64::MAX, ..Cursor::default() })
        }
        other => panic!("there are no recordings of {other}"),
    };
    let home = rig.home.join(store);
    let place = agents::session_folder(agent, &home.into(), &rig.project.clone().into()).expect("an agent");
    TurnPosition { place, session: session.into(), cursor, later_turns: 0, digest: None }
}

#[test]
fn each_recorded_turn_has_its_own_reply() {
    let recordings = [
        (AgentKind::Amplifier, "two-turns tool-turn ctrl-c api-error steered-prompt"),
        (
            AgentKind::Claude,
            "two-turns multi-block queued-prompt queued-mid-tool interrupt-early custom-command compact api-error",
        ),
        (AgentKind::Codex, "two-turns tool-turn queued-prompt steered-prompt interrupt-tool api-error compact"),
        (AgentKind::OpenCode, "two-turns tool-turn queued-prompt queued-mid-tool interrupt-stream compact api-error"),
    ];
    let mut replies = String::new();
    for (agent, names) in recordings {
        for name in words(names) {
            let rig = Rig::new();
            let mut position = install_recording(&rig, agent, name);
            let listed = rig.json(&["turns", position.session.as_str()]);
            let turns = listed["turns"].as_array().unwrap();
            for (index, turn) in turns.iter().enumerate() {
                let number = index + 1;
                position.later_turns = (turns.len() - number) as u32;
                // A turn with no logged end has no outcome, and the daemon would call it interrupted.
                let outcome = serde_json::from_value(turn["outcome"].clone()).unwrap_or(Outcome::Interrupted);
                let reply = Transcript::reply(&Secret::default(), &position, outcome, Some(Instant::now())).unwrap();
                let error = reply.error.map(|error| format!(", because {error}")).unwrap_or_default();
                writeln!(replies, "{agent} {name}, turn {number} {}: {:?}{error}", outcome.name(), reply.text).unwrap();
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

    let in_another_file = Cursor { inode: Some(0), ..position.cursor.clone() };
    for wrong in [
        TurnPosition { later_turns: 2, ..position.clone() },
        TurnPosition { digest: Some("another prompt".into()), ..position.clone() },
        TurnPosition { cursor: in_another_file, ..position.clone() },
    ] {
        assert!(!is_found(&wrong, Outcome::Completed), "{wrong:?}");
    }
}
