//! `paneward restore`: bringing panes back after a crash.

use std::fs;
use std::process::Stdio;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{
    ID, Rig, append, hide_times_and_pids, output, read, signal, wait_for_output, wait_for_text, wait_for_value,
};

#[test]
fn every_kind_of_pane_comes_back_once_although_two_restores_race() {
    let rig = Rig::new();
    let agents = [("a", "amplifier"), ("b", "amplifier"), ("c", "claude"), ("x", "codex --no-daemon"), ("y", "codex")];
    let mut sessions = Vec::new();
    for (name, command) in agents {
        sessions.push((name, rig.agent_with_one_turn(name, command)));
    }
    rig.agent("fresh", "claude");
    rig.ok(&["run", "-d", "--name", "sh"]);
    rig.crash();
    rig.run(&["status"]).assert_out(0, "7 panes are waiting");

    let all_ok = "a: OK, b: OK, c: OK, fresh: OK, sh: OK, x: OK, y: OK";
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(rig.verdicts(&["restore"]), all_ok));
        }
    });
    assert_eq!(rig.decided("pane.started", "pane").len(), 14);
    for (name, session) in sessions {
        rig.assert_remembers(name, &session);
    }
    assert_eq!(rig.verdicts(&["verify"]), all_ok);
    rig.assert_journal_replays();
}

#[test]
fn what_cannot_come_back_says_why_and_holds_nobody_up() {
    // Each pane is named for what goes wrong with it.
    const PANES: [&str; 8] = ["cut-off", "deleted", "emptied", "flaky", "keyed", "moved", "shortened", "wrapper"];
    let session_of = |name: &str| {
        let index = PANES.iter().position(|pane| *pane == name).unwrap();
        format!("{index}{}", &ID[1..])
    };
    let _filters = hide_times_and_pids();
    let mut rig = Rig::without_copies();
    let wrapper = rig.program("wrapper", r#"amplifier "$@""#);
    rig.program("flaky", r#"[ $# = 0 ] || exit 7; amplifier "$@""#);
    let project = rig.project.clone();
    let moved = rig.make_directory("moved");
    for name in PANES {
        let key = if name == "keyed" { "sk-never-stored" } else { "" };
        let command = if name == "flaky" || name == "wrapper" { name } else { "amplifier" };
        rig.environment.insert("STAND_IN_ID", session_of(name));
        rig.environment.insert("ANTHROPIC_API_KEY", key.into());
        rig.project = if name == "moved" { moved.clone() } else { project.clone() };
        rig.agent_with_one_turn(name, command);
    }
    rig.window(&["attach", "cut-off"]).see(">").press("#hold\r").see("#hold");
    wait_for_text("a turn that began", || rig.ok(&["explain", "cut-off"]));
    rig.crash();

    let transcript = |name: &str| rig.amplifier_file(&session_of(name), "transcript.jsonl");
    let one_turn = read(transcript("cut-off"));
    append(transcript("cut-off"), "{\"role\":");
    fs::remove_dir_all(transcript("deleted").parent().unwrap()).unwrap();
    rig.write(transcript("emptied"), "");
    rig.write(transcript("shortened"), one_turn.lines().next().unwrap());
    fs::remove_dir_all(moved).unwrap();
    fs::remove_file(wrapper).unwrap();
    assert_snapshot!(rig.transcript(&["restore --dry-run", "restore", "restore nobody"]));

    let search = output(rig.external("grep").args(["-rq", "sk-never", rig.state().as_str()]));
    assert_eq!(search.status.code(), Some(1), "the key is stored, or the search failed");
    rig.environment.insert("ANTHROPIC_API_KEY", "sk-new".into());
    assert_eq!(rig.verdicts(&["restore", "keyed"]), "keyed: OK");
    assert!(rig.process_file("keyed", "environ").contains("ANTHROPIC_API_KEY=sk-new"));
}

#[test]
fn an_agent_that_was_started_by_hand_leaves_its_shell_again_crash_after_crash() {
    let rig = Rig::new();
    let window = rig.shell("a");
    window.press("claude --model big\r").see(">").ask("earlier");
    // Keys do not wait for the launch record, so the agent could leave this session before the daemon knows of it.
    rig.settle("a", json!({"turns": 1}));
    let session = window.press("/clear\r").ask("a");
    rig.settle("a", json!({"session": session, "turns": 2}));
    for _ in 0..2 {
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    }
    rig.assert_remembers("a", &session);

    let window = rig.window(&["attach", "a"]);
    window.see(">").press("exit\r").see("$").press("echo $((6 * 7))\r").see("42");
    rig.settle("a", json!({"agent": "shell"}));
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");
}

#[test]
fn an_agent_that_was_started_by_hand_can_be_tried_again_after_a_restore_that_failed() {
    let rig = Rig::new();
    let (_, session) = rig.shell_agent_with_one_turn("a", "claude");
    rig.crash();

    let installed = rig.home.join("bin/claude");
    let working_copy = rig.home.join("working-claude");
    fs::rename(&installed, &working_copy).unwrap();
    std::os::unix::fs::symlink("/bin/false", &installed).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");

    fs::rename(&working_copy, &installed).unwrap();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    rig.assert_remembers("a", &session);
}

#[test]
fn a_conversation_that_is_open_elsewhere_gets_no_second_writer() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    let _same_session = rig.agent("b", "claude --continue");
    rig.crash();

    let outside = rig.agent_outside_paneward("claude", &["--resume", &session]);
    assert!(!rig.verdicts(&["restore"]).contains("OK"));
    drop(outside);
    assert_eq!(rig.verdicts(&["restore"]).matches("OK").count(), 1);
}

#[test]
fn the_login_unit_restores_and_leaves_its_report() {
    let rig = Rig::new();
    let units = rig.home.join(".config/systemd/user");
    rig.program("notify-send", r#"echo "$3" >"$HOME/notified""#);
    rig.agent_with_one_turn("a", "claude");
    rig.ok(&["service", "install"]);
    let unit = read(units.join("default.target.wants/paneward-restore.service"));
    assert!(unit.contains("KillMode=process\n"), "{unit}");
    assert!(unit.contains("paneward\" restore --at-login\n"), "{unit}");

    rig.crash();
    rig.ok(&["restore", "--at-login"]);
    let headline = read(rig.home.join("notified"));
    assert!(headline.starts_with("1 of 1"), "{headline}");
    rig.run(&["status"]).assert_out(0, headline.trim());

    rig.ok(&["service", "uninstall"]);
    assert!(!units.join("paneward-restore.service").exists());
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_restore_on_a_full_disk_keeps_the_launch_record() {
    let rig = Rig::new().with("PANEWARD_HOME", "/mnt/state");
    let script = r#"
        mount -t tmpfs -o size=2m none /mnt
        kill_holder() {
            agent=$("$0" status --json | sed 's/.*"parked":false,"pid":\([0-9]*\).*/\1/')
            kill -9 $(cut -d' ' -f4 /proc/$agent/stat) $agent
            until "$0" status | grep -q 'waiting to be restored'; do sleep 0.1; done
        }
        "$0" run -d --name a -- claude --model big
        "$0" send a one --wait
        kill_holder
        cat /dev/zero >/mnt/filler 2>/dev/null || true
        "$0" restore
        "$0" capture --out before.json || echo "exit $?"
        kill_holder
        rm /mnt/filler
        "$0" restore --dry-run"#;
    let out = rig.script_in_namespace(script);
    assert!(out.contains("launch record could not be written"), "{out}");
    assert!(out.contains("exit 4"), "{out}");
    assert!(out.ends_with(" --model big\n"), "{out}");
}

#[test]
#[ignore = "needs mounts in user namespaces"]
fn a_holder_without_a_daemon_keeps_its_reports_on_a_full_disk() {
    let rig = Rig::new().with("PANEWARD_HOME", "/mnt/state");
    let script = r#"
        mount -t tmpfs -o size=2m none /mnt
        "$0" run -d --name a -- claude
        agent=$("$0" status --json | sed 's/.*"parked":false,"pid":\([0-9]*\).*/\1/')
        holder=$(cut -d' ' -f4 /proc/$agent/stat)
        "$0" send a one --wait
        "$0" stop
        cat /dev/zero >/mnt/filler 2>/dev/null || true
        kill -TERM $holder
        while kill -0 $holder 2>/dev/null && ! grep -q ') Z' /proc/$holder/stat; do sleep 0.1; done
        ls /mnt/state/panes/*
        rm /mnt/filler
        "$0" status >/dev/null
        "$0" replay"#;
    let out = rig.script_in_namespace(script);
    assert!(!out.contains("exit.json"), "the disk was not full: {out}");
    assert!(out.contains("killed by signal 1") && !out.contains("left no report"), "{out}");
}

#[test]
fn the_summary_counts_only_the_panes_that_were_down() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    rig.agent_with_one_turn("b", "claude");
    assert_eq!(rig.ok(&["restore"]), "There was nothing to restore.\n");

    signal(rig.pid("a"), Signal::KILL);
    rig.settle("a", json!({"state": "down"}));
    assert!(rig.ok(&["restore"]).starts_with("1 of 1 pane came back"));
}

#[test]
fn a_restore_that_is_stopped_is_named_by_the_next() {
    // A slow agent keeps the first restore running for long enough to be stopped.
    let rig = Rig::new().with("STAND_IN_START_MS", "1500");
    rig.agent_with_one_turn("a", "claude");
    rig.crash();
    let first = rig.command(&["restore"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let pid = u64::from(first.id());
    // The lock file does not exist until the restore has made it.
    wait_for_value(pid.to_string(), || fs::read_to_string(rig.state().join("restore.lock")).unwrap_or_default());
    signal(pid, Signal::STOP);

    rig.run(&["restore"]).assert_err(1, &format!("kill -CONT {pid}"));
    signal(pid, Signal::CONT);
    assert!(wait_for_output(first).status.success());
}

#[test]
fn a_pane_that_is_closed_during_its_restore_is_missing() {
    let rig = Rig::new();
    // With any argument, as in a resume, the wrapper never starts the agent.
    let wrapper = rig.program("wrapper", r#"[ $# = 0 ] || { exec sleep 100; }; exec claude "$@""#);
    rig.window(&["run", "--name", "a", "--agent", "claude", "--", wrapper.as_str()]).see(">").ask("one");
    rig.settle("a", json!({"turns": 1}));
    rig.crash();

    let restore = rig.command(&["restore", "a"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    rig.settle("a", json!({"running": true}));
    rig.ok(&["close", "a"]);
    let output = wait_for_output(restore);
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("MISSING"), "{report}");
    assert_eq!(output.status.code(), Some(1));
}
