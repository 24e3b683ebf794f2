//! Candidate pairs, from logs that the test writes.

use std::fs;
use std::io::Write;
use std::process::Command;

use camino::Utf8Path;
use insta::assert_snapshot;
use paneward_live::wall_time;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::rig::{Ran, Rig, project_file, until};
use crate::stored_turns::{opencode_store, sample};

fn append(path: &Utf8Path, record: &Value) {
    fs::create_dir_all(path.parent().expect("a parent")).expect("room");
    fs::File::options()
        .create(true)
        .append(true)
        .open(path)
        .and_then(|mut log| log.write_all(format!("{record}\n").as_bytes()))
        .expect("room");
}

fn claude_write(minutes_ago: i64, file: &Utf8Path) -> Value {
    let call = json!({"type": "tool_use", "name": "Write", "input": {"file_path": file}});
    json!({"type": "assistant", "timestamp": wall_time() - minutes_ago * 60_000, "message": {"content": [call]}})
}

fn claude(rig: &Rig, session: &str, minutes_ago: i64, file: &Utf8Path) {
    append(&rig.home.join(format!(".claude/projects/p/{session}.jsonl")), &claude_write(minutes_ago, file));
}

fn openclaw_records(minutes_ago: i64, cwd: &Utf8Path, file: &str) -> [Value; 2] {
    let message =
        json!({"role": "assistant", "content": [{"type": "toolCall", "name": "write", "arguments": {"path": file}}]});
    [
        json!({"type": "session", "cwd": cwd}),
        json!({"type": "message", "timestamp": wall_time() - minutes_ago * 60_000, "message": message}),
    ]
}

fn openclaw(rig: &Rig, session: &str, minutes_ago: i64, cwd: &Utf8Path, file: &str) {
    let log = rig.home.join(format!(".openclaw/agents/main/sessions/{session}.jsonl"));
    openclaw_records(minutes_ago, cwd, file).iter().for_each(|record| append(&log, record));
}

#[track_caller]
fn pairs(rig: &Rig) -> String {
    let rows = rig.json(&["link-candidates"]);
    let mut pairs: Vec<_> = rows
        .as_array()
        .expect("a list")
        .iter()
        .map(|it| format!("{} {} {}", it["aSession"], it["bSession"], it["linkCount"]))
        .collect();
    pairs.sort();
    pairs.join(", ").replace('"', "")
}

#[test]
fn pairs_outlive_restarts_rewrites_and_the_journal_and_never_double() {
    let rig = Rig::new();
    let link = rig.home.join("link");
    std::os::unix::fs::symlink(&rig.project, &link).unwrap();
    (100..103).for_each(|ago| claude(&rig, "c1", ago, &rig.project.join("a")));
    claude(&rig, "old", 49 * 60, &rig.project.join("a"));
    openclaw(&rig, "older", 49 * 60, &rig.project, "a");
    assert_eq!(pairs(&rig), "");
    (90..92).for_each(|ago| openclaw(&rig, "o1", ago, &link, "sub/../a"));
    assert_eq!(pairs(&rig), "c1 o1 6");
    rig.crash();
    let log = rig.home.join(".claude/projects/p/c1.jsonl");
    fs::rename(rig.write("moved", format!("\n{}", fs::read_to_string(&log).unwrap())), &log).unwrap();
    assert_eq!(pairs(&rig), "c1 o1 6");
    rig.ok(&["link-label", "o", "c1", "same"]);
    assert_eq!(rig.json(&["replay"])["ok"], true);
    rig.crash();
    fs::remove_dir_all(rig.state().join("journal")).unwrap();
    assert_incomplete(&rig, "part of the journal was lost");
    fs::remove_file(rig.state().join("losses.json")).unwrap();
    assert_eq!(pairs(&rig), "c1 o1 6");
    assert!(rig.run(&["link-gate"]).out.starts_with("1 pair labelled"));
}

#[track_caller]
fn assert_incomplete(rig: &Rig, reason: &str) {
    let Ran { code, err, .. } = rig.run(&["link-candidates"]);
    assert!(code == 1 && err.contains("links may be incomplete") && err.contains(reason), "{code}: {err}");
}

/// Each of the sessions of each agent writes the same files.
fn busy_day(rig: &Rig, sessions: usize, files: usize) {
    for session in 0..sessions {
        for file in (0..files).map(|file| format!("f{file}")) {
            claude(rig, &format!("c{session}"), 100, &rig.project.join(&file));
            openclaw(rig, &format!("o{session}"), 100, &rig.project, &file);
        }
    }
}

fn stored_totals(rig: &Rig) -> (i64, i64) {
    let store = Connection::open(rig.state().join("links.sqlite")).expect("the store");
    store.query_row("SELECT count(*), sum(count) FROM pairs", [], |row| Ok((row.get(0)?, row.get(1)?))).expect("totals")
}

#[test]
fn more_pairs_than_the_queue_holds_are_all_counted_and_a_cut_list_says_so() {
    let rig = Rig::new();
    busy_day(&rig, 230, 2);
    for (limit, shown, advice) in [("3", 3, "raise --limit"), ("9999", 5000, "use --session")] {
        let Ran { code, out, err } = rig.run(&["link-candidates", "--limit", limit]);
        assert_eq!((code, serde_json::from_str::<Vec<Value>>(&out).unwrap().len()), (0, shown), "{err}");
        assert!(err.contains(advice), "{err}");
    }
    assert_eq!(stored_totals(&rig), (230 * 230, 230 * 230 * 2));
    assert_eq!(rig.run(&["link-candidates", "--session", "c7", "--limit", "230"]).err, "");
}

#[test]
fn a_store_that_refuses_pairs_is_a_finding_and_loses_none() {
    let rig = Rig::new();
    assert_eq!(pairs(&rig), "");
    let store = Connection::open(rig.state().join("links.sqlite")).unwrap();
    store.execute_batch("CREATE TRIGGER full BEFORE INSERT ON pairs BEGIN SELECT raise(FAIL, 'no room'); END").unwrap();
    busy_day(&rig, 20, 1);
    assert_incomplete(&rig, "no room");
    let session = rig.agent("a", "claude").ask("one");
    until(|| {
        let history = fs::read_to_string(rig.state().join("history.jsonl")).unwrap_or_default();
        (!history.contains(&session)).then(|| "history waits for links".into())
    });
    store.execute_batch("DROP TRIGGER full").unwrap();
    rig.ok(&["link-candidates"]);
    assert_eq!(stored_totals(&rig), (400, 400));
}

#[test]
fn what_cannot_be_read_is_a_finding_until_it_can() {
    let rig = Rig::new();
    busy_day(&rig, 1, 1);
    let (log, folder) = (rig.home.join(".claude/projects/p/c9.jsonl"), rig.home.join(".claude/projects/loop"));
    crate::special_files::make_fifo(&log);
    assert_incomplete(&rig, "c9.jsonl: it is not a regular file");
    fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink(&folder, &folder).unwrap();
    assert_incomplete(&rig, "cannot list");
    fs::remove_file(&folder).unwrap();
    assert_eq!(pairs(&rig), "c0 o0 1");

    fs::write(
        &log,
        format!("{:.90}\n", claude_write(100, &rig.project.join("f0")).to_string().replace("input", "tool_use")),
    )
    .unwrap();
    assert_incomplete(&rig, "skipped 1 damaged or oversized record");
    rig.ok(&["stop"]);
    assert_incomplete(&rig, "skipped 1 damaged or oversized record");
}

#[test]
fn an_old_loss_of_version_1_is_a_warning_to_its_own_subject() {
    let rig = Rig::new();
    let golden = fs::read(project_file("replay/tests/golden/losses-1.json")).unwrap();
    rig.write(rig.state().join("losses.json").as_str(), golden);
    let Ran { code, err, .. } = rig.run(&["link-candidates"]);
    assert!(code == 0 && err.contains("the index of file writes was full"), "{code}: {err}");
    assert_eq!(rig.run(&["history", "--json"]).err, "");
}

#[test]
fn worktrees_on_one_branch_share_their_files() {
    let rig = Rig::new();
    let git = |line: &str| {
        assert!(
            Command::new("git")
                .args(line.split(' '))
                .envs(&rig.environment)
                .current_dir(&rig.project)
                .output()
                .unwrap()
                .status
                .success()
        )
    };
    [
        "init -b main",
        "-c user.name=u -c user.email=u@example.org commit --allow-empty -m start",
        "worktree add -f ../same main",
        "worktree add -b feature ../other",
        "pack-refs --all",
    ]
    .into_iter()
    .for_each(git);
    claude(&rig, "c1", 0, &rig.project.join("new/a"));
    openclaw(&rig, "o1", 0, &rig.home.join("same"), "new/a");
    openclaw(&rig, "o2", 0, &rig.home.join("other"), "new/a");
    assert_eq!(pairs(&rig), "c1 o1 1");
    let row = rig.json(&["link-candidates", "--session", "o1"])[0].clone();
    assert_eq!((&row["workspaceRoot"], &row["gitBranch"]), (&json!(rig.project.join(".git")), &json!("main")));
}

#[test]
fn writes_are_read_from_databases_too() {
    let rig = Rig::new();
    let opencode = opencode_store(&rig);
    opencode.execute_batch(&sample("opencode/write-file.sql")).unwrap();
    for table in ["message", "part"] {
        opencode.execute(&format!("UPDATE {table} SET time_created = ?1, time_updated = ?1"), [wall_time().0]).unwrap();
    }
    let store = Connection::open(rig.write("../.openclaw/agents/main/agent/openclaw-agent.sqlite", "")).unwrap();
    store.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)", []).unwrap();
    let [header, write] =
        openclaw_records(0, "/home/user/project".into(), "notes.txt").map(|record| record.to_string());
    store
        .execute("INSERT INTO transcript_events VALUES ('o1', 0, ?1, NULL), ('o1', 1, ?2, NULL)", [&header, &write])
        .unwrap();
    assert!(pairs(&rig).ends_with(" 1"));
    store
        .execute(
            "INSERT INTO transcript_events VALUES ('o1', 2, NULL, ?1)",
            params![zstd::encode_all(write.as_bytes(), 0).unwrap()],
        )
        .unwrap();
    assert_eq!(pairs(&rig), "o1 ses_d53570a1effeQnxktLC2oZ1qj6 2");
}

#[test]
fn two_panes_that_write_one_file_show_in_status() {
    let rig = Rig::new();
    let folder =
        rig.home.join(".claude/projects").join(rig.project.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    for name in ["a", "b"] {
        let session = rig.agent(name, "claude").ask(name);
        append(&folder.join(format!("{session}.jsonl")), &claude_write(0, &rig.project.join("a.rs")));
    }
    until(|| Some(rig.ok(&["status"])).filter(|status| !status.contains("write conflict: a and b both wrote")));
    rig.ok(&["close", "a"]);
    assert_eq!(rig.pane("b")["conflicts"], json!([]));
}

#[test]
fn a_store_of_version_1_opens() {
    let rig = Rig::new();
    let golden = fs::read_to_string(project_file("replay/tests/golden/links-1.sql")).unwrap();
    Connection::open(rig.write(rig.state().join("links.sqlite").as_str(), "")).unwrap().execute_batch(&golden).unwrap();
    assert_snapshot!(rig.transcript(&[
        "link-candidates",
        "link-candidates --session c",
        "link-candidates --limit 0",
        "link-gate",
        "link-label c1 x same",
        "link-label c o same",
        "link-gate --json",
    ]));
}
