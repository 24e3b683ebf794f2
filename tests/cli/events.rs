//! `paneward events` lists every decision once, or says which are missing.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{ChildStdout, Stdio};

use paneward_engine::Input;
use paneward_replay::journal::Limits;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Rig, json_lines, output, signal, wait_for_output, with_timeout};

fn next_decision(follower: &mut BufReader<ChildStdout>) -> Value {
    let mut line = String::new();
    follower.read_line(&mut line).expect("the follower's output is read");
    serde_json::from_str(&line).expect("a decision")
}

#[test]
fn a_follower_misses_nothing_when_the_daemon_is_killed() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let mut follower = rig.command(&["events", "--json", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut decisions = BufReader::new(follower.stdout.take().unwrap());
    let (first, mut decisions) = with_timeout("the first decision", move || (next_decision(&mut decisions), decisions));
    assert_eq!(first["n"], 1);

    signal(rig.daemon(), Signal::KILL);
    window.ask("one");
    let numbers_before_the_end = with_timeout("the turn's end", move || {
        let mut numbers = Vec::new();
        loop {
            let decision = next_decision(&mut decisions);
            if decision["kind"] == "turn.ended" {
                return numbers;
            }
            numbers.push(decision["n"].clone());
        }
    });
    follower.kill().unwrap();
    wait_for_output(follower);
    assert_eq!(numbers_before_the_end, [2, 3, 4]);
}

#[test]
fn decisions_that_damage_lost_are_reported_as_missing() {
    let rig = Rig::new();
    rig.agent("a", "claude").ask("one");
    rig.settle("a", json!({"turns": 1}));
    let latest = rig.decided("turn.ended", "n").remove(0);
    assert_eq!(rig.run(&["events"]).err, "");
    File::options().write(true).open(rig.first_journal_segment()).unwrap().set_len(100).unwrap();

    let warnings = rig.run(&["events", "--since", "1"]).err;
    assert!(warnings.contains(&format!("decisions 2 to {latest} are missing")), "{warnings}");
    assert!(warnings.contains("00000001.journal"), "{warnings}");

    let request = rig.write("request", format!("{}\n", json!({"v": 1, "type": "subscribe", "since": 1})));
    let served = output(rig.command(&["serve", "--stdio"]).stdin(File::open(request).unwrap()));
    let messages = json_lines(&String::from_utf8(served.stdout).unwrap());
    assert!(messages.contains(&json!({"v": 1, "type": "gap", "first": 2, "last": latest})), "{messages:?}");
    assert!(messages.iter().any(|message| message["type"] == "warning"), "{messages:?}");
}

#[test]
fn decisions_that_retention_deleted_are_reported_as_missing() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a"]);
    rig.ok(&["stop"]);
    // With room for one small segment, each step deletes those before it.
    let limits = Limits { segment_bytes: 1, segments: 1, ..Limits::default() };
    rig.append_to_journal(limits, vec![Input::Warning("a step".into()), Input::Warning("a step".into())]);

    let listed = rig.run(&["events", "--json"]);
    assert!(listed.out.contains(r#""n":3"#), "{}", listed.out);
    assert!(listed.err.contains("decisions 1 to 2 are missing"), "{}", listed.err);
    assert_eq!(rig.run(&["events", "--since", "2"]).err, "");
}
