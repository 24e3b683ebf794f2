//! Installing, upgrading, and behaving in a shell.

use std::process::{Command, Stdio};

use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{BINARY, Rig, steady, until};

#[test]
fn doctor_gives_each_finding_its_fix() {
    let (_steady, mut rig) = (steady(), Rig::new());
    let mute = rig.window(&["run", "--name", "mute", "--agent", "amplifier", "--", "sh", "-c", "echo ready; cat"]);
    mute.see("ready").press("no trace\r").see("trace");
    ["amplifier", "claude", "codex"]
        .iter()
        .for_each(|name| std::fs::remove_file(rig.home.join("bin").join(name)).unwrap());
    for (name, version) in [("claude", "2.1.358 (Claude Code)"), ("codex", "codex-cli 9.0.1"), ("tmux", "tmux 3.2a")] {
        rig.program(name, &format!("echo '{version}'"));
    }
    rig.environment.insert("PATH", rig.home.join("bin").into());
    let is_portable =
        |line: &&str| !["watches", "systemd", "login", "linger", "service install"].iter().any(|it| line.contains(it));
    assert_snapshot!(rig.transcript(&["doctor"]).lines().filter(is_portable).collect::<Vec<_>>().join("\n"));
}

#[test]
fn completions_know_pane_names_and_there_is_a_man_page_for_each_command() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "api", "--", "cat"]);
    assert!(rig.ok(&["completions", "bash"]).contains("PANEWARD_COMPLETE"));
    let offered = rig.command(&["--", "paneward", "send", "a"]).env("PANEWARD_COMPLETE", "fish").output().unwrap();
    assert!(offered.stdout.starts_with(b"api\t"));
    rig.ok(&["man", "--out", "man"]);
    assert!(rig.project.join("man/paneward-restore.1").exists() && !rig.project.join("man/paneward-hold.1").exists());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--", "cat"]);
    rig.write("l", "{\"session_id\":\"a\"}");
    for line in [
        "status",
        "status --json",
        "events",
        "replay",
        "demo",
        "doctor",
        "history --json",
        "ledger l",
        "skill",
        "man",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            rig.command(&line.split(' ').collect::<Vec<_>>()).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    for (rig, has_colour) in [(Rig::new(), true), (Rig::new().with("NO_COLOR", "1"), false)] {
        assert_eq!(
            rig.with("TERM", "xterm").window(&["attach", "nobody"]).see("Hint").raw().contains('\x1b'),
            has_colour
        );
    }
}

#[test]
fn an_upgraded_daemon_takes_the_holders_over() {
    let rig = Rig::new();
    let installed = rig.home.join("bin/paneward");
    let install = || assert!(Command::new("install").args([BINARY, installed.as_str()]).status().unwrap().success());
    install();
    let run = Command::new(&installed)
        .args(["run", "-d", "--name", "a", "--", "claude"])
        .envs(&rig.environment)
        .current_dir(&rig.project)
        .output();
    assert!(run.unwrap().status.success());
    rig.ok(&["send", "a", "one", "--wait"]);
    let (old, agent) = (rig.daemon(), rig.pane("a")["pid"].clone());
    install();
    until(|| (rig.daemon() == old).then(|| "the old daemon lives on".into()));
    assert_eq!(rig.json(&["send", "a", "two", "--wait"])["seq"], 2);
    rig.settle("a", json!({"pid": agent}));
}
