//! What the journal keeps when it cannot grow or is lost, and what its anonymous export gives away.

use std::fs;

use paneward_engine::restore::Obstacle;
use paneward_engine::{Command, Event, HostEvent, Input, Report, Time};
use paneward_replay::journal::{Journal, Limits, Opened};
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use crate::rig::{Rig, signal, until};

/// Writes these inputs to the journal, as a daemon would.
fn journal(rig: &Rig, inputs: Vec<Input>) {
    fs::create_dir_all(rig.state()).expect("room");
    let Opened { mut journal, mut engine, .. } =
        Journal::open(&rig.state().join("journal"), "test", Limits::default()).expect("it opens");
    for input in inputs {
        journal.step(&mut engine, Event { at: Time(1000), input });
    }
    journal.commit(&engine);
}

#[test]
fn turns_that_end_while_the_journal_cannot_grow_survive_a_kill_and_are_announced_once() {
    let rig = Rig::new();
    // A limit on file size stands in for a full disk, so the segment has to be the largest file.
    journal(&rig, vec![Input::Warning("padding".repeat(30_000))]);
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    let send = || rig.json(&["send", "a", "go", "--wait"]);
    send();
    let daemon = rig.daemon();
    let size = Some(rig.state().join("journal/00000001.journal").metadata().unwrap().len());
    prlimit(Pid::from_raw(daemon as i32), Resource::Fsize, Rlimit { current: size, maximum: size }).unwrap();
    let told = [send(), send()];
    assert!(rig.json(&["status"])["daemon"]["journal_error"].is_string());
    signal(daemon, Signal::KILL);
    until(|| (rig.daemon() == daemon).then(|| "the old daemon lives on".into()));
    let later = send();
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2, 3, 4]);
    assert_eq!(rig.decided("turn.ended", "n")[1..], [&told[0], &told[1], &later].map(|turn| turn["n"].clone()));
    assert_eq!(rig.json(&["replay"])["ok"], true);
}

#[test]
fn numbers_go_on_after_the_journal_is_deleted() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    let send = || rig.json(&["send", "a", "go", "--wait"]);
    let told = [send(), send()];
    rig.ok(&["stop"]);
    fs::remove_dir_all(rig.state().join("journal")).unwrap();
    rig.settle("a", json!({"state": "idle"}));
    send();
    for key in ["n", "seq"] {
        let first = rig.decided("turn.ended", key)[0].as_u64();
        assert!(first > told[1][key].as_u64(), "{key} went from {} to {first:?}", told[1][key]);
    }
}

#[test]
fn an_anonymous_recording_has_no_free_text() {
    let rig = Rig::new();
    let report = Report::Started { pid: 1, cwd: "/canary".into(), shows_keys: true };
    let pane = || "canary-pane".into();
    let hold = |obstacle| Input::Command(Command::Hold { pane: pane(), obstacle });
    let inputs = vec![
        Input::Host(HostEvent { pane: pane(), holder: "h1".into(), n: 1, at: Time(1000), report }),
        Input::HolderLost { pane: pane(), holder: "h1".into() },
        Input::Warning("cannot start notify --token canary".into()),
        Input::Warning("/canary says $%&".into()),
        Input::LogLost { session: "s1".into(), attachment: Time(0), reason: "canary".into() },
        hold(Obstacle::MissingSecrets(vec!["canary_key".into()])),
        hold(Obstacle::Failed("it is open in pane canary-pane".into())),
        Input::Tick,
    ];
    journal(&rig, inputs);
    // From a later time, the same text is in the starting state.
    for (out, since) in [("events", "1970-01-01T00:00:00Z"), ("state", "2000-01-01T00:00:00Z")] {
        rig.ok(&["record", "--out", out, "--since", since, "--anonymize"]);
        let read = |file| fs::read_to_string(rig.project.join(out).join(file)).unwrap();
        let text = read("events.jsonl") + &read("decisions.jsonl");
        assert!(text.contains(r#""failed":"text-"#) && text.contains("pane-1"), "{text}");
        assert!(["canary", "notify", "$%&"].iter().all(|secret| !text.contains(secret)), "{text}");
        rig.ok(&["replay", out]);
    }
}
