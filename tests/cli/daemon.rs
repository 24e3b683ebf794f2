//! The daemon comes and goes, and the journal suffers; agents notice nothing.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Rig, signal, until};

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

#[test]
fn clients_that_leave_cost_the_daemon_no_thread_and_no_descriptor() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "#hold"]);
    let daemon = rig.daemon();
    let usage = || ["task", "fd"].map(|kind| std::fs::read_dir(format!("/proc/{daemon}/{kind}")).unwrap().count());
    let before = usage();
    for _ in 0..10 {
        let mut subscriber = std::os::unix::net::UnixStream::connect(rig.state().join("daemon.sock")).unwrap();
        writeln!(subscriber, "{}", json!({"v": 1, "type": "subscribe"})).unwrap();
        BufReader::new(subscriber).read_line(&mut String::new()).unwrap();

        // A follower ends by itself once nobody reads it.
        let mut follower = rig.command(&["events", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(follower.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        assert!(follower.wait().unwrap().success());

        rig.window(&["top"]).see("q quit");
        assert_eq!(rig.run(&["wait", "a", "--timeout", "0"]).code, 3);
        assert_eq!(rig.run(&["send", "a", "x", "--timeout", "0"]).code, 3);
    }
    // The daemon may open a few files of its own meanwhile, but not one for each round.
    until(|| {
        let now = usage();
        (now[0] > before[0] + 4 || now[1] > before[1] + 4).then(|| format!("it had {before:?}, and has {now:?}"))
    });
}

#[test]
fn decisions_that_damage_lost_are_reported_as_missing() {
    let rig = Rig::new();
    rig.agent("a", "claude").ask("one");
    rig.settle("a", json!({"turns": 1}));
    let latest = rig.decided("turn.ended", "n").remove(0);
    assert_eq!(rig.run(&["events"]).err, "");
    let segment = std::fs::File::options().write(true).open(rig.state().join("journal/00000001.journal")).unwrap();
    segment.set_len(100).unwrap();

    let warnings = rig.run(&["events", "--since", "1"]).err;
    assert!(warnings.contains(&format!("decisions 2 to {latest} are missing")), "{warnings}");
    assert!(warnings.contains("00000001.journal"), "{warnings}");

    let request = rig.write("request", format!("{}\n", json!({"v": 1, "type": "subscribe", "since": 1})));
    let served = rig.command(&["serve", "--stdio"]).stdin(std::fs::File::open(request).unwrap()).output().unwrap();
    let messages: Vec<Value> =
        served.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert!(messages.contains(&json!({"v": 1, "type": "gap", "first": 2, "last": latest})), "{messages:?}");
    assert!(messages.iter().any(|message| message["type"] == "warning"), "{messages:?}");
}

#[test]
fn decisions_that_retention_deleted_are_reported_as_missing() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a"]);
    rig.ok(&["stop"]);
    // With room for one small segment, the next steps delete the first.
    let limits = paneward_replay::journal::Limits { segment_bytes: 1, segments: 1, ..Default::default() };
    let mut opened = paneward_replay::journal::Journal::open(&rig.state().join("journal"), "test", limits).unwrap();
    let mut warn = || {
        let input = paneward_engine::Input::Warning("a step".into());
        let at = opened.engine.now();
        opened.journal.step(&mut opened.engine, paneward_engine::Event { at, input });
        opened.journal.commit(&opened.engine);
    };
    warn();
    warn();
    let listed = rig.run(&["events", "--json"]);
    assert!(listed.out.contains(r#""n":3"#), "{}", listed.out);
    assert!(listed.err.contains("decisions 1 to 2 are missing"), "{}", listed.err);
    assert_eq!(rig.run(&["events", "--since", "2"]).err, "");
}

#[test]
fn a_stopped_holder_is_named_and_holds_up_no_other_pane() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    rig.ok(&["run", "-d", "--name", "b", "--", "claude"]);
    let holder = rig.holder("a");
    let hint = format!("kill -CONT {holder}");
    signal(holder, Signal::STOP);
    window.see(&hint);
    assert!(!window.is_raw());
    let mut second = rig.window(&["attach", "a"]);
    assert_eq!(second.exit_code(), Some(1));
    second.see(&hint);

    // A new daemon links the holder once it runs again.
    rig.ok(&["stop"]);
    assert_eq!(rig.ok(&["send", "b", "one", "--wait"]), "ok: one\n");
    signal(holder, Signal::CONT);
    until(|| (!window.is_raw()).then(|| "the terminal is not raw again".into()));
    assert_eq!(rig.ok(&["send", "a", "two", "--wait"]), "ok: two\n");

    signal(holder, Signal::STOP);
    let closed = rig.run(&["close", "a", "b"]);
    assert!(closed.code == 1 && closed.err.contains(&hint), "{}", closed.err);
    assert_eq!(rig.pane("b"), Value::Null);
    signal(holder, Signal::CONT);
    until(|| (!rig.pane("a").is_null()).then(|| "it is still open".into()));
}
