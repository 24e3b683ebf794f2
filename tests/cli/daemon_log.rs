//! The daemon keeps a private log that has no secret, and does without it if it cannot be written.

use std::fs;

use serde_json::json;

use crate::rig::{Rig, make_fifo, mode, read, wait_for_text};

#[test]
fn the_log_has_the_start_and_the_stop_and_doctor_names_it() {
    let rig = Rig::new();
    let log = rig.state().join("daemon.log");
    let pid = rig.daemon();
    assert!(read(&log).contains(&format!("the daemon starts pid={pid}")), "{}", read(&log));
    assert_eq!(mode(&log), 0o600);

    let report = rig.run(&["doctor"]).out;
    assert!(report.contains(log.as_str()), "{report}");

    rig.ok(&["stop"]);
    wait_for_text(&format!("the daemon has stopped pid={pid}"), || read(&log));
    assert!(read(&log).contains("reason=Requested"), "{}", read(&log));
}

#[test]
fn the_log_has_no_prompt_argument_or_variable() {
    let rig = Rig::new().with("ANTHROPIC_API_KEY", "CANARY-variable").with("PANEWARD_NOTE", "CANARY-inherited");
    // The alert cannot start, so the log has a failure that concerns a command with a secret.
    rig.write_settings("[alerts]\nskip_focused = false\ncommand = [\"missing-CANARY\", \"CANARY-token\"]\n");
    let window = rig.agent("a", "claude --api-key=CANARY-argument");
    window.ask("CANARY typed");
    rig.settle("a", json!({"turns": 1}));
    rig.ok(&["send", "a", "CANARY sent", "--wait"]);

    let log = rig.state().join("daemon.log");
    wait_for_text("cannot start the program of `[alerts] command`", || read(&log));
    rig.ok(&["close", "a"]);
    rig.ok(&["stop"]);
    wait_for_text("the daemon has stopped", || read(&log));
    assert!(!read(&log).contains("CANARY"), "{}", read(&log));
}

#[test]
fn a_control_sequence_in_a_path_is_escaped() {
    let mut rig = Rig::new();
    let config_home = rig.home.join("red\x1b[31m\nsettings");
    rig.write(config_home.join("paneward/config.toml"), "not valid");
    rig.environment.insert("XDG_CONFIG_HOME", config_home.into());
    rig.agent_with_one_turn("a", "claude");

    let log = rig.state().join("daemon.log");
    wait_for_text(r"[31m\nsettings/paneward/config.toml", || read(&log));
    assert!(!read(&log).contains('\x1b'), "{:?}", read(&log));
}

#[test]
fn a_log_that_cannot_be_written_stops_nothing() {
    let rig = Rig::new();
    let log = rig.state().join("daemon.log");
    rig.ok(&["status"]);
    rig.ok(&["stop"]);
    wait_for_text("the daemon has stopped", || read(&log));
    fs::remove_file(&log).unwrap();
    make_fifo(&log);

    rig.agent_with_one_turn("a", "claude");
    let report = rig.run(&["doctor"]).out;
    assert!(report.contains("daemon.log is not a regular file"), "{report}");
}

#[test]
fn doctor_notes_a_log_that_cannot_be_opened() {
    let rig = Rig::new();
    let log = rig.state().join("daemon.log");
    rig.ok(&["status"]);
    fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink("missing/daemon.log", &log).unwrap();

    let report = rig.run(&["doctor"]).out;
    assert!(report.contains("daemon.log cannot be written"), "{report}");
}
