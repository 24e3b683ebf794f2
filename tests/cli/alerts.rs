//! Alerts: by a command, on the desktop, by the bell and in tmux.

use std::fs;

use serde_json::json;

use crate::rig::{BINARY, Rig, json_lines, succeed, wait_for, wait_for_text, wait_for_value};

/// What an alert's command has written to a file in the home. The file does not exist until an alert fires.
fn written(rig: &Rig, name: &str) -> String {
    fs::read_to_string(rig.home.join(name)).unwrap_or_default()
}

#[test]
fn each_fires_once_a_burst_is_merged_and_a_slow_command_delays_nothing() {
    let rig = Rig::new();
    rig.program("hook", r#"cat >>"$HOME/decisions"; sleep 50"#);
    rig.program("notify-send", r#"echo "$3" >>"$HOME/desktop""#);
    rig.write_settings(
        "\u{feff}[alerts]\r\ncommand = ['hook']\r\ndesktop = true\r\nbell = true\r\nmerge_ms = 3000\r\n",
    );
    let focused = rig.agent("focused", "claude");
    let other = rig.agent("<b>", "claude");

    // The terminal reports that it has the focus, so this pane's turn raises no alert.
    focused.press("\x1b[I").ask("one");
    rig.settle("focused", json!({"turns": 1}));
    other.ask("one");
    other.press("#ask\r");
    wait_for("the bell", || other.raw().contains('\x07'));
    wait_for("the desktop alert", || !written(&rig, "desktop").is_empty());

    // Neither a restart nor a replay may fire an alert again.
    rig.ok(&["stop"]);
    rig.ok(&["status"]);
    rig.ok(&["replay"]);

    let decisions = json_lines(&written(&rig, "decisions"));
    let mut kinds: Vec<_> = decisions.iter().map(|decision| decision["kind"].as_str().unwrap()).collect();
    kinds.sort();
    assert_eq!(kinds, ["turn.blocked", "turn.ended"]);
    assert_eq!(written(&rig, "desktop"), "&lt;b>: turn 1 completed; &lt;b>: blocked: waiting for the user\n");
    assert!(!focused.raw().contains('\x07'));
}

#[test]
#[ignore = "needs tmux"]
fn a_tmux_client_gets_the_message_as_text() {
    let rig = Rig::for_tmux();
    rig.write_settings("[alerts]\ntmux = true\nmerge_ms = 0\n");
    let client = rig.tmux_client(&[]);
    client.see("[0]");
    rig.agent("#(x) %d", "claude").ask("one");
    wait_for_text("paneward: #(x) %d: turn 1 completed", || client.raw());
}

#[test]
fn an_alert_command_gets_the_limit_on_descriptors_that_the_daemon_started_with() {
    let rig = Rig::new();
    rig.program("note-limit", r#"ulimit -S -n >"$HOME/$1""#);
    rig.write_settings("[alerts]\ncommand = [\"note-limit\", \"a limit\"]\n");
    succeed(rig.external("prlimit").args(["--nofile=256:1000", BINARY, "status"]));
    rig.detached("a", "claude");
    rig.ok(&["send", "a", "one", "--wait"]);
    wait_for_value("256\n", || written(&rig, "a limit"));
}
