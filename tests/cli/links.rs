//! Links: pairs of sessions that wrote the same file. The tests write the agents' logs themselves.

use std::fs;

use camino::Utf8Path;
use insta::assert_snapshot;
use paneward_live::wall_time;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::rig::{Rig, append, golden_file, make_fifo, read, succeed, wait_for_text, words};

fn append_record(rig: &Rig, log: &Utf8Path, record: &Value) {
    if log.exists() {
        append(log, format!("{record}\n"));
    } else {
        rig.write(log, format!("{record}\n"));
    }
}

fn claude_write_record(minutes_ago: i64, file: &Utf8Path) -> Value {
    let call = json!({"type": "tool_use", "name": "Write", "input": {"file_path": file}});
    json!({"type": "assistant", "timestamp": wall_time() - minutes_ago * 60_000, "message": {"content": [call]}})
}

fn log_claude_write(rig: &Rig, session: &str, minutes_ago: i64, file: &Utf8Path) {
    let log = rig.home.join(format!(".claude/projects/p/{session}.jsonl"));
    append_record(rig, &log, &claude_write_record(minutes_ago, file));
}

/// A header with the session's directory, and then a write to a path relative to that directory.
fn openclaw_write_records(minutes_ago: i64, cwd: &Utf8Path, file: &str) -> [Value; 2] {
    let call = json!({"type": "toolCall", "name": "write", "arguments": {"path": file}});
    let message = json!({"role": "assistant", "content": [call]});
    [
        json!({"type": "session", "cwd": cwd}),
        json!({"type": "message", "timestamp": wall_time() - minutes_ago * 60_000, "message": message}),
    ]
}

fn log_openclaw_write(rig: &Rig, session: &str, minutes_ago: i64, cwd: &Utf8Path, file: &str) {
    let log = rig.home.join(format!(".openclaw/agents/main/sessions/{session}.jsonl"));
    for record in openclaw_write_records(minutes_ago, cwd, file) {
        append_record(rig, &log, &record);
    }
}

/// Logs that each of the sessions `c0`, `c1`, ... and `o0`, `o1`, ... wrote each of the files `f0`, `f1`, ...
fn log_shared_writes(rig: &Rig, sessions_per_agent: usize, files: usize) {
    for session in 0..sessions_per_agent {
        for file in 0..files {
            let file = format!("f{file}");
            log_claude_write(rig, &format!("c{session}"), 100, &rig.project.join(&file));
            log_openclaw_write(rig, &format!("o{session}"), 100, &rig.project, &file);
        }
    }
}

/// Each candidate pair as `SESSION SESSION COUNT`, sorted.
#[track_caller]
fn pairs(rig: &Rig) -> String {
    let mut pairs = Vec::new();
    for row in rig.json(&["link-candidates"]).as_array().expect("a list") {
        pairs.push(format!("{} {} {}", row["aSession"], row["bSession"], row["linkCount"]).replace('"', ""));
    }
    pairs.sort();
    pairs.join(", ")
}

#[track_caller]
fn assert_incomplete(rig: &Rig, reason: &str) {
    let ran = rig.run(&["link-candidates"]);
    ran.assert_err(1, "links may be incomplete");
    ran.assert_err(1, reason);
}

fn open_store(rig: &Rig) -> Connection {
    Connection::open(rig.state().join("links.sqlite")).expect("the store opens")
}

/// The number of stored pairs, and the sum of their counts.
fn stored_totals(rig: &Rig) -> (i64, i64) {
    let query = "SELECT count(*), sum(count) FROM pairs";
    open_store(rig).query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?))).expect("the totals")
}

#[test]
fn pairs_outlive_restarts_rewrites_and_the_journal_and_never_double() {
    let rig = Rig::new();
    let file = rig.project.join("a");
    for minutes_ago in 100..103 {
        log_claude_write(&rig, "c1", minutes_ago, &file);
    }
    // Writes from more than two days ago pair with nothing.
    log_claude_write(&rig, "old", 49 * 60, &file);
    log_openclaw_write(&rig, "older", 49 * 60, &rig.project, "a");
    assert_eq!(pairs(&rig), "");

    // The same file by another path. Three writes and two writes make six links.
    let link = rig.home.join("link");
    std::os::unix::fs::symlink(&rig.project, &link).unwrap();
    for minutes_ago in 90..92 {
        log_openclaw_write(&rig, "o1", minutes_ago, &link, "sub/../a");
    }
    assert_eq!(pairs(&rig), "c1 o1 6");

    // The log is replaced by one with the same records at other offsets.
    rig.crash();
    let log = rig.home.join(".claude/projects/p/c1.jsonl");
    let rewritten = rig.write("rewritten", format!("\n{}", read(&log)));
    fs::rename(rewritten, &log).unwrap();
    assert_eq!(pairs(&rig), "c1 o1 6");
    rig.ok(&["link-label", "o", "c1", "same"]);
    rig.assert_journal_replays();

    rig.crash();
    rig.delete_journal();
    assert_incomplete(&rig, "part of the journal was lost");
    fs::remove_file(rig.state().join("losses.json")).unwrap();
    assert_eq!(pairs(&rig), "c1 o1 6");
    assert!(rig.run(&["link-gate"]).out.starts_with("1 pair labelled"));
}

#[test]
#[ignore = "slow: stores 52,900 pairs to overflow the queue"]
fn more_pairs_than_the_queue_holds_are_all_counted_and_a_cut_list_says_so() {
    let rig = Rig::new();
    log_shared_writes(&rig, 230, 2);
    for (limit, rows_shown, advice) in [("3", 3, "raise --limit"), ("9999", 5000, "use --session")] {
        let ran = rig.run(&["link-candidates", "--limit", limit]);
        ran.assert_err(0, advice);
        assert_eq!(serde_json::from_str::<Vec<Value>>(&ran.out).unwrap().len(), rows_shown);
    }
    assert_eq!(stored_totals(&rig), (230 * 230, 230 * 230 * 2));
    assert_eq!(rig.run(&["link-candidates", "--session", "c7", "--limit", "230"]).err, "");
}

#[test]
fn a_store_that_refuses_pairs_is_a_finding_and_loses_none() {
    let rig = Rig::new();
    assert_eq!(pairs(&rig), "");
    let store = open_store(&rig);
    store.execute_batch("CREATE TRIGGER full BEFORE INSERT ON pairs BEGIN SELECT raise(FAIL, 'no room'); END").unwrap();
    log_shared_writes(&rig, 20, 1);
    assert_incomplete(&rig, "no room");

    // The history must not wait for the links. Its file does not exist until the first record.
    let session = rig.agent("a", "claude").ask("one");
    wait_for_text(&session, || fs::read_to_string(rig.state().join("history.jsonl")).unwrap_or_default());

    store.execute_batch("DROP TRIGGER full").unwrap();
    rig.ok(&["link-candidates"]);
    assert_eq!(stored_totals(&rig), (400, 400));
}

#[test]
fn what_cannot_be_read_is_a_finding_until_it_can() {
    let rig = Rig::new();
    log_shared_writes(&rig, 1, 1);
    let log = rig.home.join(".claude/projects/p/c9.jsonl");
    make_fifo(&log);
    assert_incomplete(&rig, "c9.jsonl: it is not a regular file");
    fs::remove_file(&log).unwrap();

    let folder = rig.home.join(".claude/projects/loop");
    std::os::unix::fs::symlink(&folder, &folder).unwrap();
    assert_incomplete(&rig, "cannot list");
    fs::remove_file(&folder).unwrap();
    assert_eq!(pairs(&rig), "c0 o0 1");

    // A record that is cut short, and still looks as if it had a tool call.
    let record = claude_write_record(100, &rig.project.join("f0")).to_string().replace("input", "tool_use");
    rig.write(&log, format!("{}\n", &record[..90]));
    assert_incomplete(&rig, "skipped 1 damaged or oversized record");
    rig.ok(&["stop"]);
    assert_incomplete(&rig, "skipped 1 damaged or oversized record");
}

#[test]
fn an_old_loss_of_version_1_is_a_warning_to_its_own_subject() {
    let rig = Rig::new();
    rig.write(rig.state().join("losses.json"), golden_file("losses-1.json"));
    rig.run(&["link-candidates"]).assert_err(0, "the index of file writes was full");
    assert_eq!(rig.run(&["history", "--json"]).err, "");
}

#[test]
fn worktrees_on_one_branch_share_their_files() {
    let rig = Rig::new();
    for line in [
        "init -b main",
        "-c user.name=u -c user.email=u@example.org commit --allow-empty -m start",
        "worktree add -f ../same main",
        "worktree add -b feature ../other",
        "pack-refs --all",
    ] {
        succeed(rig.external("git").args(words(line)));
    }
    log_claude_write(&rig, "c1", 0, &rig.project.join("new/a"));
    log_openclaw_write(&rig, "o1", 0, &rig.home.join("same"), "new/a");
    log_openclaw_write(&rig, "o2", 0, &rig.home.join("other"), "new/a");
    assert_eq!(pairs(&rig), "c1 o1 1");

    let rows = rig.json(&["link-candidates", "--session", "o1"]);
    assert_eq!(rows[0]["workspaceRoot"], rig.project.join(".git").as_str());
    assert_eq!(rows[0]["gitBranch"], "main");
}

#[test]
fn writes_are_read_from_databases_too() {
    let rig = Rig::new();
    let opencode = rig.opencode_store("write-file");
    for table in ["message", "part"] {
        opencode.execute(&format!("UPDATE {table} SET time_created = ?1, time_updated = ?1"), [wall_time().0]).unwrap();
    }

    let path = rig.write(rig.home.join(".openclaw/agents/main/agent/openclaw-agent.sqlite"), "");
    let openclaw = Connection::open(path).unwrap();
    openclaw.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)", []).unwrap();
    let [header, write] = openclaw_write_records(0, "/home/user/project".into(), "notes.txt");
    let insert = "INSERT INTO transcript_events VALUES ('o1', 0, ?1, NULL), ('o1', 1, ?2, NULL)";
    openclaw.execute(insert, [header.to_string(), write.to_string()]).unwrap();
    assert!(pairs(&rig).ends_with(" 1"));

    let compressed = zstd::encode_all(write.to_string().as_bytes(), 0).unwrap();
    openclaw.execute("INSERT INTO transcript_events VALUES ('o1', 2, NULL, ?1)", params![compressed]).unwrap();
    assert_eq!(pairs(&rig), "o1 ses_d53570a1effeQnxktLC2oZ1qj6 2");
}

#[test]
fn two_panes_that_write_one_file_show_in_status() {
    let rig = Rig::new();
    for name in ["a", "b"] {
        let session = rig.agent(name, "claude").ask(name);
        append_record(&rig, &rig.claude_transcript(&session), &claude_write_record(0, &rig.project.join("a.rs")));
    }
    wait_for_text("write conflict: a and b both wrote", || rig.ok(&["status"]));
    rig.ok(&["close", "a"]);
    assert_eq!(rig.pane("b")["conflicts"], json!([]));
}

#[test]
fn a_store_of_version_1_opens() {
    let rig = Rig::new();
    fs::create_dir_all(rig.state()).unwrap();
    open_store(&rig).execute_batch(&golden_file("links-1.sql")).unwrap();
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
