//! FIFOs and devices where a file belongs. A command that waited on one would never return.

use std::process::Command;

use camino::Utf8Path;
use rustix::fs::{CWD, Mode, mkfifoat};

use crate::rig::{BINARY, ID, Rig, project_file};

pub fn make_fifo(path: &Utf8Path) {
    std::fs::create_dir_all(path.parent().expect("a parent")).expect("room");
    mkfifoat(CWD, path.as_str(), Mode::RUSR | Mode::WUSR).expect("a FIFO");
}

#[test]
fn each_command_refuses_them() {
    let rig = Rig::new();
    for path in ["fifo", "corpus/events.jsonl", "corpus/decisions.jsonl", "session/transcript.jsonl"] {
        make_fifo(&rig.project.join(path));
    }
    make_fifo(&rig.home.join(format!(".claude/projects/p/{ID}.jsonl")));
    make_fifo(&rig.state().join("history.jsonl"));
    let mut lines: Vec<String> = ["replay corpus", "shrink corpus --out small", "history"].map(Into::into).into();
    for path in ["fifo", "/dev/zero"] {
        lines.extend(["ledger", "turns", "diagnose", "verify --before"].map(|command| format!("{command} {path}")));
    }
    for target in [ID, "session"] {
        lines.extend(["diagnose", "repair", "rewind", "info"].map(|command| format!("{command} {target}")));
    }
    lines.push(format!("turns {ID}"));
    for line in lines {
        let ran = rig.run(&line.split(' ').collect::<Vec<_>>());
        assert!(ran.code != 0 && ran.err.contains("not a regular file"), "{line}: {}", ran.err);
    }
    make_fifo(&rig.home.join(".local/share/opencode/opencode.db"));
    assert_eq!(rig.run(&["find"]).err.matches("not a regular file").count(), 2);
}

#[test]
fn a_pipe_that_the_shell_hands_over_is_read() {
    let rig = Rig::new();
    let snapshot = rig.write("snapshot", r#"{"version":1,"captured_at":"2026-07-25T09:00:00Z","panes":[]}"#);
    let log = project_file("tests/samples/claude/write-file.jsonl");
    for (script, wanted) in [
        (r#"echo {} | "$0" ledger /dev/stdin --count"#, "1"),
        (r#""$0" ledger <(echo {}) --keep-unidentified"#, "{}"),
        (r#""$0" ledger /dev/null --count"#, "0"),
        (r#""$0" verify --before <(cat "$1") --after /dev/stdin --json <"$1""#, r#""ok":true"#),
        (r#""$0" turns <(cat "$2")"#, "claude conversation"),
    ] {
        let mut shell = Command::new("bash");
        shell.args(["-c", script, BINARY, snapshot.as_str(), log.as_str()]).env_clear().envs(&rig.environment);
        let output = shell.output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains(wanted), "{output:?}");
    }
}
