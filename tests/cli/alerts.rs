//! Alerts, and the settings for them.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Rig, until};

fn configure(rig: &Rig, text: &str) {
    rig.write(rig.home.join(".config/paneward/config.toml").as_str(), text);
}

fn lines(rig: &Rig, name: &str) -> Vec<String> {
    fs::read_to_string(rig.home.join(name)).unwrap_or_default().lines().map(Into::into).collect()
}

#[test]
fn each_fires_once_a_burst_is_merged_and_a_slow_command_delays_nothing() {
    let rig = Rig::new();
    rig.program("hook", r#"cat >>"$HOME/decisions"; sleep 50"#);
    rig.program("notify-send", r#"echo "$3" >>"$HOME/desktop""#);
    configure(&rig, "\u{feff}[alerts]\r\ncommand = ['hook']\r\ndesktop = true\r\nbell = true\r\nmerge_ms = 3000\r\n");
    let (focused, other) = (rig.agent("focused", "claude"), rig.agent("<b>", "claude"));
    focused.press("\x1b[I").ask("one");
    rig.settle("focused", json!({"turns": 1}));
    other.ask("one");
    other.press("#ask\r");
    until(|| (!other.raw().contains('\x07') || lines(&rig, "desktop").is_empty()).then(|| "no alert".into()));
    rig.ok(&["stop"]);
    rig.ok(&["status"]);
    rig.ok(&["replay"]);
    let mut kinds: Vec<_> = lines(&rig, "decisions")
        .iter()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["kind"].to_string())
        .collect();
    kinds.sort();
    assert_eq!(kinds, ["\"turn.blocked\"", "\"turn.ended\""]);
    assert_eq!(lines(&rig, "desktop"), ["&lt;b>: turn 1 completed; &lt;b>: blocked: waiting for the user"]);
    assert!(!focused.raw().contains('\x07'));
}

#[test]
#[ignore = "needs tmux"]
fn a_tmux_client_gets_the_message_as_text() {
    let rig = crate::tmux::rig();
    configure(&rig, "[alerts]\ntmux = true\nmerge_ms = 0\n");
    let mut command = std::process::Command::new("tmux");
    let client =
        crate::rig::Window::open(command.envs(&rig.environment).env("TERM", "xterm").current_dir(&rig.project), "");
    client.see("[0]");
    rig.agent("#(x) %d", "claude").ask("one");
    until(|| (!client.raw().contains("paneward: #(x) %d: turn 1 completed")).then(|| client.screen().contents()));
}

#[test]
fn an_unknown_key_is_an_error_with_its_line() {
    let rig = Rig::new();
    configure(&rig, "[alerts]\n\nbel = true\n");
    let doctor = rig.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.out.contains("config.toml:3: unknown field `bel`"), "{}", doctor.out);
    assert!(rig.ok(&["status"]).contains("config.toml:3"));
}

#[test]
fn an_alert_command_gets_the_limit_on_descriptors_that_the_daemon_started_with() {
    let rig = Rig::new();
    rig.program("note-limit", r#"ulimit -S -n >"$HOME/$1""#);
    let settings = "[alerts]\ncommand = [\"note-limit\", \"a limit\"]\n";
    rig.write(rig.home.join(".config/paneward/config.toml").as_str(), settings);
    let mut status = std::process::Command::new("prlimit");
    status.args(["--nofile=256:1000", crate::rig::BINARY, "status"]).env_clear().envs(&rig.environment);
    assert!(status.output().unwrap().status.success());
    rig.ok(&["run", "-d", "--name", "a", "--", "claude"]);
    rig.ok(&["send", "a", "one", "--wait"]);
    until(|| Some(std::fs::read_to_string(rig.home.join("a limit")).unwrap_or_default()).filter(|it| it != "256\n"));
}
