//! The daemon starts, stops, dies and is upgraded, and agents notice nothing.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{
    BINARY, Rig, STAND_INS, Window, mode, signal, succeed, until, wait_for, wait_for_output, with_timeout,
};

#[test]
fn commands_that_race_start_one_daemon() {
    let rig = Rig::new();
    let pids: Vec<u64> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|_| scope.spawn(|| rig.daemon())).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(pids, [pids[0]; 8]);
    assert_eq!(rig.run(&["daemon"]).code, 1);
    assert_eq!(mode(&rig.state()), 0o700);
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
    rig.end_held_turn();
    window.answered("#hold");
    window.ask("third");
    rig.settle("a", json!({"session": session, "state": "idle", "turns": 3}));
    assert_eq!(rig.decided("turn.ended", "seq"), [1, 2, 3]);
    rig.assert_journal_replays();
}

fn number_from_environment(name: &str, default: usize) -> usize {
    match std::env::var(name) {
        Ok(value) => value.parse().expect("a number"),
        Err(_) => default,
    }
}

/// Has an agent answer prompts, at least one, until `is_over` is set. Returns how many it answered.
fn ask_repeatedly(window: &Window, pane_number: usize, is_over: &AtomicBool) -> u64 {
    let mut random = fastrand::Rng::with_seed(pane_number as u64);
    let mut turns = 0;
    while turns == 0 || !is_over.load(Ordering::Relaxed) {
        turns += 1;
        window.ask(&format!("turn {turns} of {pane_number}"));
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
    }
    turns
}

fn kill_daemon_repeatedly(rig: &Rig, kills: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..kills {
        // Some daemons are killed as they start, with their holders' reports half taken.
        let mut daemon = rig.command(&["daemon"]).stderr(Stdio::null()).spawn().expect("paneward starts");
        std::thread::sleep(Duration::from_micros(random.u64(..150_000)));
        if daemon.try_wait().expect("the child can be waited for").is_some() {
            // The new daemon gave way to one that was running already.
            signal(rig.daemon(), Signal::KILL);
        } else {
            daemon.kill().expect("the daemon is killed");
        }
        wait_for_output(daemon);
    }
}

/// `KILLS=1000 PANES=20` is the long form. That needs `--release`, as a debug build cannot keep up with so many panes.
#[test]
fn no_turn_end_is_lost_or_repeated_however_often_the_daemon_is_killed() {
    let rig = Rig::new();
    let mut windows = Vec::new();
    for number in 0..number_from_environment("PANES", 6) {
        windows.push(rig.agent(&format!("p{number}"), STAND_INS[number % STAND_INS.len()]));
    }

    let is_over = &AtomicBool::new(false);
    let turn_counts: Vec<u64> = std::thread::scope(|scope| {
        let mut users = Vec::new();
        for (number, window) in windows.iter().enumerate() {
            users.push(scope.spawn(move || ask_repeatedly(window, number, is_over)));
        }
        // The kills have a thread too, so that the users are stopped even if it panics.
        let kills = scope.spawn(|| kill_daemon_repeatedly(&rig, number_from_environment("KILLS", 25))).join();
        is_over.store(true, Ordering::Relaxed);
        kills.unwrap();
        users.into_iter().map(|user| user.join().unwrap()).collect()
    });

    for (number, turns) in turn_counts.iter().enumerate() {
        rig.settle(&format!("p{number}"), json!({"state": "idle", "turns": turns}));
    }
    let panes = rig.decided("turn.ended", "pane");
    let seqs = rig.decided("turn.ended", "seq");
    for (number, &turns) in turn_counts.iter().enumerate() {
        let mut announced = Vec::new();
        for (pane, seq) in panes.iter().zip(&seqs) {
            if *pane == format!("p{number}") {
                announced.push(seq.as_u64().unwrap());
            }
        }
        assert_eq!(announced, Vec::from_iter(1..=turns));
    }
    for outcome in rig.decided("turn.ended", "outcome") {
        assert_eq!(outcome, "completed");
    }
    let replayed = rig.json(&["replay"]);
    assert!(replayed["events"].as_u64().unwrap() > 0, "{replayed}");
    assert!(replayed["difference"].is_null(), "{replayed}");
    println!("{} turns", turn_counts.iter().sum::<u64>());
}

#[test]
fn a_deleted_socket_is_put_right_by_the_next_command() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    fs::remove_file(rig.state().join("daemon.sock")).unwrap();
    window.ask("one");
    assert_eq!(rig.panes()[0]["turns"], 1);
}

#[test]
fn an_upgraded_daemon_takes_the_holders_over() {
    let rig = Rig::new();
    let installed = rig.home.join("bin/paneward");
    let install = || succeed(rig.external("install").args([BINARY, installed.as_str()]));
    install();
    succeed(rig.external(&installed).args(["run", "-d", "--name", "a", "--", "claude"]));
    rig.ok(&["send", "a", "one", "--wait"]);
    let old_daemon = rig.daemon();
    let agent = rig.pid("a");

    install();
    wait_for("a new daemon", || rig.daemon() != old_daemon);
    assert_eq!(rig.json(&["send", "a", "two", "--wait"])["seq"], 2);
    rig.settle("a", json!({"pid": agent}));
}

fn read_one_line_and_close(source: impl Read + Send + 'static) {
    with_timeout("a line", || BufReader::new(source).read_line(&mut String::new())).expect("the line is read");
}

#[test]
fn clients_that_leave_cost_the_daemon_no_thread_and_no_descriptor() {
    /// The daemon may open a few files of its own meanwhile, but not one for each of the ten rounds.
    const SLACK: usize = 4;
    let rig = Rig::new();
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "#hold"]);
    let daemon = rig.daemon();
    let count = |directory: &str| fs::read_dir(format!("/proc/{daemon}/{directory}")).unwrap().count();
    let counts_before = [("task", count("task")), ("fd", count("fd"))];

    for _ in 0..10 {
        let mut subscriber = UnixStream::connect(rig.state().join("daemon.sock")).unwrap();
        writeln!(subscriber, "{}", json!({"v": 1, "type": "subscribe"})).unwrap();
        read_one_line_and_close(subscriber);

        // A follower ends by itself once nobody reads it.
        let mut follower = rig.command(&["events", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
        read_one_line_and_close(follower.stdout.take().unwrap());
        assert!(wait_for_output(follower).status.success());

        rig.window(&["top"]).see("q quit");
        assert_eq!(rig.run(&["wait", "a", "--timeout", "0"]).code, 3);
        assert_eq!(rig.run(&["send", "a", "x", "--timeout", "0"]).code, 3);
    }
    until(|| {
        for (directory, before) in counts_before {
            let now = count(directory);
            if now > before + SLACK {
                return Some(format!("the daemon had {before} entries in {directory}, and has {now}"));
            }
        }
        None
    });
}
