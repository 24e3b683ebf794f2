//! A command whose reader has gone, as under `| head`, ends quietly and keeps its exit code.

use std::io::PipeWriter;
use std::process::Stdio;

use crate::rig::{BROKEN_TRANSCRIPT, Rig, wait_for_output, words};

fn closed_pipe() -> PipeWriter {
    let (reader, writer) = std::io::pipe().expect("a pipe");
    drop(reader);
    writer
}

#[test]
fn a_closed_pipe_is_no_error() {
    let rig = Rig::new();
    rig.ok(&["run", "-d", "--", "cat"]);
    rig.write("sessions.jsonl", r#"{"session_id":"a"}"#);
    for line in [
        "status",
        "status --json",
        "events",
        "replay",
        "demo",
        "doctor",
        "history --json",
        "ledger sessions.jsonl",
        "skill",
        "man",
        "completions zsh",
    ] {
        let child = rig.command(&words(line)).stdout(closed_pipe()).stderr(Stdio::piped()).spawn().unwrap();
        let output = wait_for_output(child);
        assert!(output.status.success(), "{line}: {output:?}");
        assert!(output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn a_closed_pipe_hides_no_finding_and_ends_a_stream() {
    let rig = Rig::new();
    rig.detached("a", "cat");
    rig.crash();
    rig.write("broken/transcript.jsonl", BROKEN_TRANSCRIPT);
    rig.write("differs/events.jsonl", "{\"corpus\":1}\n");
    rig.write("differs/decisions.jsonl", r#"{"n":1,"at":"2026-07-25T09:00:00Z","kind":"turn.began"}"#);
    for (line, exit_code) in [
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
        let child = rig.command(&words(line)).stdout(closed_pipe()).stderr(closed_pipe()).spawn().unwrap();
        assert_eq!(wait_for_output(child).status.code(), Some(exit_code), "{line}");
    }
}
