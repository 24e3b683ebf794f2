//! The daemon comes and goes, and the journal suffers; agents notice nothing.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Rig, signal};

#[test]
fn commands_that_race_start_one_daemon() {
    let rig = Rig::new();
    let pids: Vec<u64> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|_| scope.spawn(|| rig.daemon())).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(pids, [pids[0]; 8]);
    assert_eq!(rig.run(&["daemon"]).code, 1);
    assert_eq!(rig.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn turns_that_end_while_the_daemon_is_away_are_announced_once() {
    let rig = Rig::new();
    let window = rig.agent("a", "amplifier");
    rig.ok(&["stop"]);
    let session = window.ask("before any binding");
    rig.settle("a", json!({"session": session, "turns": 1}));
    window.press("#hold\r");
    rig.settle("a", json!({"state": "busy"}));
    signal(rig.daemon(), Signal::KILL);
    rig.write("go", "");
    window.answered("#hold");
    window.ask("third");
    rig.settle("a", json!({"session": session, "state": "idle", "turns": 3}));
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2, 3]);
    assert_eq!(rig.json(&["replay"])["ok"], true);
}

#[test]
fn a_follower_misses_nothing_when_the_daemon_is_killed() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let mut follower = rig.command(&["events", "--json", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut decisions = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(decisions.next().unwrap()["n"], 1);
    signal(rig.daemon(), Signal::KILL);
    window.ask("one");
    let numbers: Vec<_> = decisions.take_while(|it| it["kind"] != "turn.ended").map(|it| it["n"].clone()).collect();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!(numbers, [2, 3, 4]);
}

#[test]
fn a_torn_journal_is_cut_off_and_reported() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.ask("one");
    rig.ok(&["stop"]);
    let segment = rig.state().join("journal/00000001.journal");
    std::fs::File::options().append(true).open(segment).unwrap().write_all(b"\x40\0\0").unwrap();
    assert!(rig.ok(&["status"]).contains("Warning: the journal's last write was torn"));
    window.ask("two");
    rig.settle("a", json!({"turns": 2}));
    assert_eq!(rig.json(&["replay"])["ok"], true);
}

#[test]
fn a_journal_that_cannot_be_written_shows_in_status_and_stops_nothing() {
    let rig = Rig::new();
    let obstacle = rig.write(rig.state().join("journal").as_str(), "a file where the directory belongs");
    let window = rig.agent("a", "claude");
    rig.settle("a", json!({"session": window.ask("one"), "turns": 1}));
    assert!(rig.ok(&["status"]).contains("Warning: the run is not being recorded: cannot write"));
    std::fs::remove_file(obstacle).unwrap();
    window.ask("two");
    assert_eq!(rig.json(&["status"])["daemon"]["journal_error"], Value::Null);
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2]);
}
