//! Looking at the fleet: `status`, `events` and `top`, recordings, and `attach`.

use serde_json::json;

use super::machine::{await_link, await_listed, joined, take_turn, with_agent};
use super::servers::Servers;
use crate::rig::{ID, Rig, golden_file, hide_times_and_pids, read, wait_for, words};

#[test]
#[ignore = "needs nats-server"]
fn what_the_commands_print() {
    let servers = Servers::single();
    let gpu = joined(&servers.urls(), "gpu", &["--allow-control"]).with("STAND_IN_ID", ID);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    gpu.detached("api", "claude");
    take_turn(&gpu, "first");
    await_listed(&laptop, "panes", json!({"turns": 1, "state": "idle"}));
    await_listed(&laptop, "machines", json!({"control": true}));

    let _guard = hide_times_and_pids();
    let lines = [
        "status --fleet",
        "status --fleet --json",
        "fleet status",
        "send --on gpu api second --wait",
        "wait --on gpu api",
        "wait --on gpu web",
        "send --on laptop api hello",
        "fleet forget gpu",
        "fleet leave",
        "status --fleet",
    ];
    insta::assert_snapshot!(laptop.transcript(&lines).replace(&servers.urls(), "nats://hub:4222"));
}

#[test]
#[ignore = "needs nats-server"]
fn top_shows_every_machine_and_attaches_by_ssh() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", &[]);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    laptop.program("ssh", "echo \"ssh $*\"; read line");
    gpu.detached("web", "claude");

    let mut top = laptop.window(&words("top --fleet"));
    top.see("2 of 2 machines online").see("no panes").see("web");
    gpu.ok(&words("send web #ask"));
    top.see("1 blocked");
    wait_for("the bell", || top.raw().contains('\x07'));
    top.press("\r").see("ssh -t -- gpu paneward attach -- web").press("\r").see("q quit");
    top.press("/ap\r").see("Esc show all");
    assert!(!top.screen().contents().contains("web"));
    gpu.ok(&words("fleet leave"));
    top.see("1 of 1 machine online").press("q");
    assert_eq!(top.exit_code(), Some(0));
}

#[test]
#[ignore = "needs nats-server"]
fn top_prompts_and_answers_where_control_is_allowed() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", &["--allow-control"]);
    let laptop = with_agent(&servers.urls(), "laptop", &[]);
    gpu.write("command", "make install");

    let top = laptop.window(&words("top --fleet"));
    top.see("2 of 2 machines online")
        .press("/laptop\r")
        .see("Esc show all")
        .press("v")
        .see("laptop may only be watched");
    top.press("\x1b").see("/ filter").press("/gpu\r").see("Esc show all").press("v").see("ok: first");
    top.press(" ").see("q quit").press("s#permit\r").see("api on gpu has taken it").see("1 blocked");
    // In the list, where the dialog is not shown, `y` does nothing.
    top.press("yv").see("make install");
    assert_eq!(gpu.pane("api")["state"], "blocked");
    top.press("y").see("api on gpu has taken it");
    assert_eq!(read(gpu.project.join("keys")), "1 make install\n");
}

#[test]
fn a_panes_name_reaches_the_other_machine_as_one_word() {
    let rig = Rig::new();
    // This does what ssh does with its words.
    rig.program("ssh", r#"echo "$1 $2 $3"; shift 3; exec sh -c "$*""#);
    rig.program("paneward", r#"printf '<%s>' "$@""#);
    let name = "it's $(touch made); `x` \"*\"";
    let printed = rig.ok(&["attach", "--on", "gpu", "--read-only", name]);
    assert_eq!(printed, format!("-t -- gpu\n<attach><--read-only><--><{name}>"));
    assert_eq!(rig.run(&words("attach --on=-oProxyCommand=x api")).code, 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_recording_replays_without_the_server() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", &[]);
    let sent = await_link(&gpu, json!({"waiting": 0}))["sent"].take();
    gpu.ok(&words("fleet record --out fleet.jsonl"));
    gpu.run(&words("fleet record --out fleet.jsonl")).assert_err(1, "name a new file");
    drop(servers);
    let replayed = gpu.json(&words("fleet replay fleet.jsonl"));
    assert_eq!((&replayed["ok"], &replayed["decisions"]), (&json!(true), &sent));

    let recording = read(gpu.project.join("fleet.jsonl"));
    gpu.write("changed.jsonl", recording.replace(r#""online":true"#, r#""online":false"#));
    assert_eq!(gpu.json_exiting(1, &words("fleet replay changed.jsonl"))["differs_at_line"], recording.lines().count());
}

#[test]
fn a_recording_of_version_1_replays() {
    let rig = Rig::new();
    let recording = golden_file("fleet-recording-1.jsonl");
    rig.write("saved.jsonl", format!("\u{feff}\r\n{}", recording.replace('\n', "\r\n")));
    let replayed = rig.run(&words("fleet replay saved.jsonl"));
    replayed.assert_out(0, "gpu      api   claude");
    replayed.assert_out(0, "and 1 gap.");

    rig.write("changed.jsonl", recording.replace(r#""outcome":"completed""#, r#""outcome":"failed""#));
    rig.run(&words("fleet replay changed.jsonl")).assert_out(1, "differs from line");
    rig.write("later.jsonl", "{\"fleet_recording\":2}\n");
    rig.run(&words("fleet replay later.jsonl")).assert_err(2, "version 2");
    rig.write("empty.jsonl", "");
    rig.run(&words("fleet replay empty.jsonl")).assert_err(2, "no recording");
}
