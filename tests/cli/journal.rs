//! The daemon goes on when its journal is torn, cannot be written or is lost, and announces no turn twice.

use paneward_engine::Input;
use paneward_replay::journal::Limits;
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::{Value, json};

use crate::rig::{Rig, append, signal, wait_for};

/// Runs one turn in pane `a`, and returns what `send` reports of its end.
#[track_caller]
fn run_turn(rig: &Rig) -> Value {
    rig.json(&["send", "a", "go", "--wait"])
}

#[test]
fn a_torn_journal_is_cut_off_and_reported() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    window.ask("one");
    rig.ok(&["stop"]);
    append(rig.first_journal_segment(), b"\x40\0\0");

    rig.run(&["status"]).assert_out(0, "Warning: the journal's last write was torn");
    window.ask("two");
    rig.settle("a", json!({"turns": 2}));
    rig.assert_journal_replays();
}

#[test]
fn a_journal_that_cannot_be_written_shows_in_status_and_stops_nothing() {
    let rig = Rig::new();
    let obstacle = rig.write(rig.state().join("journal"), "a file where the directory belongs");
    let window = rig.agent("a", "claude");
    let session = window.ask("one");
    rig.settle("a", json!({"session": session, "turns": 1}));
    rig.run(&["status"]).assert_out(0, "Warning: the run is not being recorded: cannot write");

    std::fs::remove_file(obstacle).unwrap();
    window.ask("two");
    assert_eq!(rig.json(&["status"])["daemon"]["journal_error"], Value::Null);
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2]);
}

#[test]
fn turns_that_end_while_the_journal_cannot_grow_survive_a_kill_and_are_announced_once() {
    let rig = Rig::new();
    // A limit on file size stands in for a full disk, so the segment has to be the daemon's largest file.
    rig.append_to_journal(Limits::default(), vec![Input::Warning("padding".repeat(30_000))]);
    rig.detached("a", "claude");
    run_turn(&rig);

    let daemon = rig.daemon();
    let size = rig.first_journal_segment().metadata().unwrap().len();
    let limit = Rlimit { current: Some(size), maximum: Some(size) };
    prlimit(Pid::from_raw(daemon as i32), Resource::Fsize, limit).unwrap();
    let second = run_turn(&rig);
    let third = run_turn(&rig);
    assert!(rig.json(&["status"])["daemon"]["journal_error"].is_string());

    signal(daemon, Signal::KILL);
    wait_for("a new daemon", || rig.daemon() != daemon);
    let fourth = run_turn(&rig);
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2, 3, 4]);
    let reported_numbers = [second, third, fourth].map(|turn| turn["n"].clone());
    assert_eq!(rig.decided("turn.ended", "n")[1..], reported_numbers);
    rig.assert_journal_replays();
}

#[test]
fn numbers_go_on_after_the_journal_is_deleted() {
    let rig = Rig::new();
    rig.detached("a", "claude");
    run_turn(&rig);
    let last_before = run_turn(&rig);
    rig.ok(&["stop"]);
    rig.delete_journal();

    rig.settle("a", json!({"state": "idle"}));
    run_turn(&rig);
    for key in ["n", "seq"] {
        let before = last_before[key].as_u64().unwrap();
        let after = rig.decided("turn.ended", key)[0].as_u64().unwrap();
        assert!(after > before, "{key} went from {before} to {after}");
    }
}

#[test]
fn turns_are_not_announced_again_when_the_journal_is_lost_under_running_agents() {
    for agent in ["claude", "amplifier"] {
        let rig = Rig::new();
        let window = rig.agent("a", agent);
        let session = window.ask("one");
        rig.settle("a", json!({"session": session, "turns": 1}));
        signal(rig.daemon(), Signal::KILL);
        rig.delete_journal();

        rig.settle("a", json!({"session": session}));
        // A capture waits until every log has been read.
        rig.run(&["capture", "--out", "before.json"]);
        assert_eq!(rig.pane("a")["turns"], 1, "{agent}");

        window.ask("two");
        rig.settle("a", json!({"turns": 2}));
        assert_eq!(rig.decided("turn.ended", "seq"), [2], "{agent}");
    }
}

#[test]
fn a_job_that_finishes_without_a_daemon_is_not_run_again_after_the_journal_is_lost() {
    let rig = Rig::new();
    let mut window = rig.script("job", "echo waiting; read line");
    window.see("waiting");
    rig.settle("job", json!({"running": true}));
    rig.ok(&["stop"]);
    window.press("\r");
    assert_eq!(window.exit_code(), Some(0));
    rig.delete_journal();
    assert_eq!(rig.panes(), [] as [Value; 0]);
}
