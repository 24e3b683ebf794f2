//! A FIFO or a device where a file belongs is refused, since a command that read it might never return.

use crate::rig::{BINARY, ID, Rig, make_fifo, project_file, succeed, words};

#[test]
fn each_command_refuses_a_fifo_or_a_device() {
    let rig = Rig::new();
    for path in ["fifo", "corpus/events.jsonl", "corpus/decisions.jsonl", "session/transcript.jsonl"] {
        make_fifo(&rig.project.join(path));
    }
    make_fifo(&rig.home.join(format!(".claude/projects/p/{ID}.jsonl")));
    make_fifo(&rig.state().join("history.jsonl"));

    let assert_refused = |line: &str| {
        let ran = rig.run(&words(line));
        assert_ne!(ran.code, 0, "{line}");
        assert!(ran.err.contains("not a regular file"), "{line}: {}", ran.err);
    };
    assert_refused("replay corpus");
    assert_refused("shrink corpus --out small");
    assert_refused("history");
    for path in ["fifo", "/dev/zero"] {
        for command in ["ledger", "turns", "diagnose", "verify --before"] {
            assert_refused(&format!("{command} {path}"));
        }
    }
    for session in [ID, "session"] {
        for command in ["diagnose", "repair", "rewind", "info"] {
            assert_refused(&format!("{command} {session}"));
        }
    }
    assert_refused(&format!("turns {ID}"));

    make_fifo(&rig.home.join(".local/share/opencode/opencode.db"));
    assert_eq!(rig.run(&["find"]).err.matches("not a regular file").count(), 2);
}

#[test]
fn a_pipe_that_the_shell_hands_over_is_read() {
    let rig = Rig::new();
    let snapshot = rig.write("snapshot", r#"{"version":1,"captured_at":"2026-07-25T09:00:00Z","panes":[]}"#);
    let log = project_file("tests/samples/claude/write-file.jsonl");
    // In each script, `$0` is paneward, `$1` the snapshot and `$2` the log.
    for (script, wanted) in [
        (r#"echo {} | "$0" ledger /dev/stdin --count"#, "1"),
        (r#""$0" ledger <(echo {}) --keep-unidentified"#, "{}"),
        (r#""$0" ledger /dev/null --count"#, "0"),
        (r#""$0" verify --before <(cat "$1") --after /dev/stdin --json <"$1""#, r#""ok":true"#),
        (r#""$0" turns <(cat "$2")"#, "claude conversation"),
    ] {
        let out = succeed(rig.external("bash").args(["-c", script, BINARY, snapshot.as_str(), log.as_str()]));
        assert!(out.contains(wanted), "{script}: {out}");
    }
}

#[test]
fn capture_writes_through_a_link_and_leaves_a_fifo_alone() {
    let rig = Rig::new();
    let target = rig.write("snapshot.json", "old");
    let link = target.with_file_name("link.json");
    std::os::unix::fs::symlink(&target, &link).unwrap();
    rig.ok(&["capture", "--out", link.as_str()]);
    assert!(link.is_symlink());
    assert!(std::fs::read_to_string(&target).unwrap().contains("captured_at"));

    let fifo = target.with_file_name("fifo");
    make_fifo(&fifo);
    let refused = rig.run(&["capture", "--out", fifo.as_str()]);
    assert!(refused.err.contains("not a regular file"), "{}", refused.err);
    assert!(!fifo.is_file());
}
