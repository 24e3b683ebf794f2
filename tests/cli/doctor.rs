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
fn a_closed_pipe_hides_no_finding_and_ends_a_stream() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--name", "a", "--", "cat"]);
    rig.crash();
    rig.write("broken/transcript.jsonl", crate::repair::BROKEN);
    rig.write("differs/events.jsonl", "{\"corpus\":1}\n");
    rig.write("differs/decisions.jsonl", r#"{"n":1,"at":"2026-07-25T09:00:00Z","kind":"turn.began"}"#);
    for (line, code) in [
        ("verify", 1),
        ("verify --json", 1),
        ("diagnose broken", 1),
        ("diagnose broken --json", 1),
        ("replay differs", 1),
        ("link-gate", 1),
        ("wait a --json", 1),
        ("restore --json", 0),
        ("capture --out snapshot", 0),
        ("simulate --runs 1", 0),
        ("events --follow", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = rig.command(&line.split(' ').collect::<Vec<_>>());
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
}

#[test]
fn a_usage_error_shows_control_characters_escaped() {
    const TITLE: &str = "\x1b]0;title\x07";
    let rig = Rig::new().with("CLICOLOR_FORCE", "1");
    let flag = format!("--{TITLE}");
    for arguments in [&["find", "--agent", TITLE][..], &["find", "--limit", TITLE], &["find", &flag], &[TITLE]] {
        let ran = rig.run(arguments);
        assert!(ran.code == 2 && ran.err.contains(r"\u{1b}]0;title") && !ran.err.contains('\x07'), "{:?}", ran.err);
    }
}

#[test]
fn the_daemon_raises_its_limit_on_descriptors() {
    let rig = Rig::new();
    let mut status = Command::new("prlimit");
    status.args(["--nofile=256:1000", BINARY, "status"]).env_clear().envs(&rig.environment);
    assert!(status.output().unwrap().status.success());
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", rig.daemon())).unwrap();
    let limit = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert_eq!(limit.split_whitespace().collect::<Vec<_>>(), ["1000", "1000", "files"]);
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
