//! The real binary under kills and shortages.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use crate::rig::{BINARY, Rig, signal, until};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn limit(pid: u64, resource: Resource, current: Option<u64>) {
    let maximum = rustix::process::getrlimit(resource).maximum;
    prlimit(Pid::from_raw(pid as i32), resource, Rlimit { current: current.or(maximum), maximum })
        .expect("its limits are ours to set");
}

/// Runs a script as the root of new user and mount namespaces, with paneward as `$0`.
pub fn in_namespace(rig: &Rig, script: &str) -> String {
    let mut command = Command::new("unshare");
    command.args(["-Urm", "sh", "-ec", script, BINARY]).env_clear().envs(&rig.environment).current_dir(&rig.project);
    let output = command.stdin(Stdio::null()).output().expect("unshare is installed");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// `KILLS=1000 PANES=20` is the long form. It needs `--release`: a debug build cannot keep up with so many.
#[test]
fn no_turn_end_is_lost_or_repeated_however_often_the_daemon_is_killed() {
    let (rig, is_over) = (Rig::new(), AtomicBool::new(false));
    let name = |n: u64| format!("p{n}");
    let windows: Vec<_> = (0..setting("PANES", 6))
        .map(|n| (n, rig.agent(&name(n), ["amplifier", "claude", "codex"][n as usize % 3])))
        .collect();
    let turns: Vec<u64> = std::thread::scope(|scope| {
        let work = |(n, window): &(u64, crate::rig::Window)| {
            let (mut dice, mut turns) = (fastrand::Rng::with_seed(*n), 0);
            while turns == 0 || !is_over.load(Ordering::Relaxed) {
                turns += 1;
                window.ask(&format!("turn {turns} of {n}"));
                std::thread::sleep(Duration::from_millis(dice.u64(..400)));
            }
            turns
        };
        let workers: Vec<_> = windows.iter().map(|window| scope.spawn(move || work(window))).collect();
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..setting("KILLS", 25) {
            // Some die as they start, with their holders' reports half taken.
            let mut daemon = rig.command(&["daemon"]).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(dice.u64(..150_000)));
            match daemon.try_wait().unwrap() {
                None => daemon.kill().and_then(|()| daemon.wait()).map(drop).unwrap(),
                Some(_) => signal(rig.daemon(), Signal::KILL),
            }
        }
        is_over.store(true, Ordering::Relaxed);
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    });
    (0..).zip(&turns).for_each(|(n, turns)| rig.settle(&name(n), json!({"state": "idle", "turns": turns})));
    let [panes, seqs, outcomes] = ["pane", "seq", "outcome"].map(|key| rig.decided("turn.ended", key));
    for (n, turns) in (0..).zip(&turns) {
        let own: Vec<_> =
            panes.iter().zip(&seqs).filter(|(pane, _)| **pane == name(n)).filter_map(|(_, seq)| seq.as_u64()).collect();
        assert_eq!(own, (1..=*turns).collect::<Vec<_>>());
    }
    assert!(outcomes.iter().all(|outcome| outcome == "completed"));
    let replayed = rig.json(&["replay"]);
    assert!(replayed["events"].as_u64() > Some(0) && replayed["difference"].is_null(), "{replayed}");
    println!("{} turns", turns.iter().sum::<u64>());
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
    let out = in_namespace(&rig, script);
    assert!(out.contains("ok: 8\n") && out.contains("No space left") && out.ends_with("ok: nine\n9\n"), "{out}");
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
    let out = in_namespace(&rig, script);
    assert!(out.contains("Read-only file system") && out.ends_with("exit 1\n1\nhistory: one\n"), "{out}");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn when_watches_run_out_it_polls_and_says_so() {
    let script = r#"
        echo 1 >/proc/sys/user/max_inotify_watches
        for name in a b; do "$0" run -d --name $name -- claude; "$0" send $name hello --wait; done
        "$0" status"#;
    let out = in_namespace(&Rig::new(), script);
    assert_eq!((out.matches("ok: hello").count(), out.matches("polling every").count()), (2, 1), "{out}");
}

#[test]
fn a_daemon_that_runs_out_of_descriptors_catches_up_once_it_has_some() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    let session = window.ask("one");
    rig.settle("a", json!({"turns": 1}));
    let daemon = rig.daemon();
    limit(daemon, Resource::Nofile, Some(3));
    window.ask("two");
    std::thread::sleep(Duration::from_millis(300));
    limit(daemon, Resource::Nofile, None);
    rig.settle("a", json!({"session": session, "signal_lost": null, "turns": 2}));
}

#[test]
fn a_deleted_socket_is_put_right_by_the_next_command() {
    let rig = Rig::new();
    let window = rig.agent("a", "claude");
    fs::remove_file(rig.state().join("daemon.sock")).unwrap();
    window.ask("one");
    assert_eq!(rig.json(&["status"])["panes"][0]["turns"], 1);
}

#[test]
fn a_client_that_stops_reading_holds_up_no_agent() {
    let rig = Rig::new();
    let stalled = rig.script("a", "echo waiting; until [ -e go ]; do sleep 0.1; done; seq 400000; touch done; cat");
    let stall = stalled.see("waiting").stall();
    rig.write("go", "");
    until(|| (!rig.project.join("done").exists()).then(|| "the program is held up".into()));
    drop(stall);
    stalled.see("400000");
}

#[test]
#[ignore = "needs root"]
fn another_user_reaches_neither_the_state_nor_a_socket() {
    const NOBODY: u32 = 65_534;
    let rig = Rig::new();
    fs::create_dir_all(rig.state()).unwrap();
    let _window = rig.agent("a", "claude");
    assert_eq!(rig.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(rustix::process::geteuid().is_root(), "only root can act as another user");
    // With the doors left open, the daemon still looks at who is calling.
    let socket = rig.state().join("daemon.sock");
    for path in socket.ancestors().take_while(|path| path.starts_with(&rig.home)) {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    let journal = rig.state().join("journal/00000001.journal");
    let intruder = std::thread::spawn(move || {
        rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(NOBODY)).unwrap();
        let (mut stream, mut answer) = (UnixStream::connect(socket).unwrap(), String::new());
        let _ = std::io::Write::write_all(&mut stream, b"{\"v\":1,\"call\":\"status\"}\n");
        let _ = stream.shutdown(std::net::Shutdown::Write).and_then(|()| stream.read_to_string(&mut answer));
        (answer, fs::read(journal).is_ok())
    });
    assert_eq!(intruder.join().unwrap(), (String::new(), false));
}
