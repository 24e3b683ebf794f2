//! Tracking goes on when disk space, file watches or descriptors run short, and its cost does not grow with a log.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::time::Duration;

use camino::Utf8Path;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;

use crate::rig::{BINARY, Rig, read, succeed, wait_for};

/// The words that follow `label` on its line of one of the daemon's files in `/proc`.
fn daemon_figures(rig: &Rig, file: &str, label: &str) -> Vec<String> {
    let text = read(format!("/proc/{}/{file}", rig.daemon()));
    let figures = text.lines().find_map(|line| line.strip_prefix(label)).expect("a line has the label");
    figures.split_whitespace().map(String::from).collect()
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_full_disk_is_reported_stops_no_agent_and_loses_no_turn() {
    let rig = Rig::new().with("PANEWARD_HOME", "/mnt/state");
    let script = r#"
        mount -t tmpfs -o size=1m none /mnt
        "$0" run -d --name a -- claude
        cat /dev/zero >/mnt/filler 2>/dev/null || true
        for n in 1 2 3 4 5 6 7 8; do "$0" send a $n --wait; done
        "$0" status
        rm /mnt/filler
        "$0" send a nine --wait
        "$0" events --json | grep -c turn.ended
        "$0" replay --quiet"#;
    let out = rig.script_in_namespace(script);
    assert!(out.contains("ok: 8\n"), "{out}");
    assert!(out.contains("No space left"), "{out}");
    assert!(out.ends_with("ok: nine\n9\n"), "{out}");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_read_only_state_directory_stops_no_agent_and_is_named() {
    let rig = Rig::new().with("PANEWARD_HOME", "/mnt/state");
    let script = r#"
        mount -t tmpfs none /mnt
        "$0" run -d --name a -- claude
        "$0" send a one --wait
        "$0" stop
        mount --bind -o ro /mnt/state /mnt/state
        "$0" status 2>&1 || echo "exit $?"
        "$0" events --json | grep -c turn.ended
        umount /mnt/state
        "$0" send a '#recall' --wait"#;
    let out = rig.script_in_namespace(script);
    assert!(out.contains("Read-only file system"), "{out}");
    assert!(out.ends_with("exit 1\n1\nhistory: one\n"), "{out}");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn when_watches_run_out_it_polls_and_says_so() {
    let script = r#"
        echo 1 >/proc/sys/user/max_inotify_watches
        for name in a b; do "$0" run -d --name $name -- claude; "$0" send $name hello --wait; done
        "$0" status"#;
    let out = Rig::new().script_in_namespace(script);
    assert_eq!(out.matches("ok: hello").count(), 2, "{out}");
    assert_eq!(out.matches("polling every").count(), 1, "{out}");
}

#[test]
fn without_watches_it_polls_and_warns_once() {
    let rig = Rig::new().with("PANEWARD_POLL", "1");
    let windows = ["amplifier", "claude"].map(|agent| rig.agent(agent, agent));
    for window in &windows {
        window.ask("one");
    }
    // Any command would make the daemon read the logs, so the test reads the journal directly.
    wait_for("polling to find both turn ends", || {
        let journal = fs::read(rig.first_journal_segment()).unwrap();
        String::from_utf8_lossy(&journal).matches("turn.ended").count() >= 2
    });
    assert_eq!(
        rig.decided("warning", "reason"),
        ["polling every 200 ms, as files cannot be watched: PANEWARD_POLL is set"]
    );
}

#[test]
fn the_daemon_raises_its_limit_on_descriptors() {
    let rig = Rig::new();
    succeed(rig.external("prlimit").args(["--nofile=256:1000", BINARY, "status"]));
    assert_eq!(daemon_figures(&rig, "limits", "Max open files"), ["1000", "1000", "files"]);
}

#[test]
fn a_daemon_that_runs_out_of_descriptors_catches_up_once_it_has_some() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let session = window.ask("one");
    rig.settle("a", json!({"turns": 1}));

    let daemon = Pid::from_raw(rig.daemon() as i32);
    let maximum = getrlimit(Resource::Nofile).maximum;
    prlimit(daemon, Resource::Nofile, Rlimit { current: Some(3), maximum }).unwrap();
    window.ask("two");
    // The daemon cannot answer a command now, so only time can show that it has tried to read the turn.
    std::thread::sleep(Duration::from_millis(300));
    prlimit(daemon, Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    rig.settle("a", json!({"session": session, "signal_lost": null, "turns": 2}));
}

#[test]
fn attaching_to_a_log_of_19_gib_reads_only_its_ends() {
    let rig = Rig::without_copies();
    let session = rig.agent("a", "amplifier").ask("one");
    rig.ok(&["close", "a"]);
    rig.ok(&["stop"]);

    add_hole_of_19_gib(&rig.amplifier_file(&session, "events.jsonl"));
    rig.agent("a", &format!("amplifier resume {session}")).ask("two");
    rig.settle("a", json!({"session": session, "state": "idle", "turns": 1}));
    assert_daemon_is_lean(&rig);
}

#[test]
fn a_transcript_with_a_line_of_19_gib_is_not_counted_and_its_pane_says_so() {
    let rig = Rig::without_copies();
    let session = rig.agent("a", "claude").ask("one");
    rig.ok(&["close", "a"]);
    rig.ok(&["stop"]);

    add_hole_of_19_gib(&rig.claude_transcript(&session));
    // The stand-in would load the whole transcript.
    rig.program("idle", "cat");
    rig.ok(&["run", "-d", "--name", "a", "--agent", "claude", "--", "idle", "--resume", &session]);
    rig.settle("a", json!({"session": session, "state": "idle"}));
    rig.run(&["capture", "--out", "before.json"]).assert_out(4, "could not be counted");
    assert_daemon_memory_is_flat(&rig);
}

/// The log's own records come again after the hole.
fn add_hole_of_19_gib(path: &Utf8Path) {
    let records = read(path);
    let mut log = fs::File::options().write(true).open(path).unwrap();
    log.seek(SeekFrom::Start(19 << 30)).unwrap();
    log.write_all(format!("\n{records}").as_bytes()).unwrap();
}

#[track_caller]
fn assert_daemon_is_lean(rig: &Rig) {
    let bytes_read: u64 = daemon_figures(rig, "io", "rchar:")[0].parse().unwrap();
    assert!(bytes_read < 16 << 20, "{bytes_read}");
    assert_daemon_memory_is_flat(rig);
}

fn assert_daemon_memory_is_flat(rig: &Rig) {
    let peak_kib: u64 = daemon_figures(rig, "status", "VmHWM:")[0].parse().unwrap();
    assert!(peak_kib < 64 << 10, "{peak_kib}");
}
