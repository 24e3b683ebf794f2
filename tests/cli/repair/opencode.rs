//! Diagnosing, repairing and rewinding the rows of OpenCode's database.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::rig::Rig;

const FIRST_PROMPT: &str = "data ->> 'text' = 'hello one'";
const FIRST_REPLY: &str = "data ->> 'text' = 'ok: hello one'";
const TORN: &str = "substr(data, 1, 20)";

/// A recorded session in a database of its own.
struct Session {
    rig: Rig,
    database: Connection,
    id: String,
}

impl Session {
    fn recorded(recording: &str) -> Self {
        let rig = Rig::new();
        let database = rig.opencode_store(recording);
        let id = database.query_row("SELECT id FROM session WHERE parent_id IS NULL", [], |row| row.get(0)).unwrap();
        Self { rig, database, id }
    }

    fn execute(&self, sql: &str) {
        assert!(self.database.execute(sql, []).unwrap() > 0, "no row was changed by {sql}");
    }

    fn select(&self, query: &str) -> String {
        self.database.query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Every row's data, with its keys in order.
    fn contents(&self) -> Vec<Value> {
        let query = "SELECT data FROM (SELECT id, data FROM message UNION ALL SELECT id, data FROM part) ORDER BY id";
        let mut select = self.database.prepare(query).unwrap();
        let rows = select.query_map([], |row| row.get::<_, String>(0)).unwrap();
        rows.map(|data| serde_json::from_str(&data.unwrap()).unwrap()).collect()
    }

    fn texts(&self) -> String {
        self.select("SELECT coalesce(group_concat(data ->> 'text', ' | ' ORDER BY id), '') FROM part")
    }

    fn json(&self, command: &str) -> Value {
        self.rig.json(&[command, &self.id])
    }

    /// How many messages a resume would load, and how many the store holds.
    fn counts(&self) -> Value {
        let diagnosis = self.json("diagnose");
        json!([diagnosis["messages_loaded"], diagnosis["messages_held"]])
    }
}

#[test]
fn a_row_that_the_schema_refuses_is_broken_and_comes_back_from_the_event_log() {
    let text = "data ->> 'type' = 'text'";
    let tool = "data ->> 'type' = 'tool'";
    let damages = [
        ("part", "json_remove(data, '$.text')", text),
        ("part", "json_set(data, '$.text', 5)", text),
        ("part", "json_set(data, '$.type', 'texu')", text),
        ("part", "json_set(data, '$.synthetic', NULL)", text),
        ("part", "CAST(data AS BLOB)", text),
        ("part", "json_remove(data, '$.state.output')", tool),
        ("part", "json_remove(data, '$.state.title')", tool),
        ("part", "json_set(data, '$.state.status', 'x')", tool),
        ("part", "json_remove(data, '$.tokens')", "data ->> 'type' = 'step-finish'"),
        ("message", "json_remove(data, '$.time')", "true"),
        ("message", "json_remove(data, '$.agent')", "true"),
        ("message", "json_set(data, '$.role', 'usex')", "true"),
    ];
    for (table, damaged, rows) in damages {
        let session = Session::recorded("tool-turn");
        let sound = session.contents();
        session.execute(&format!("UPDATE {table} SET data = {damaged} WHERE {rows}"));
        let diagnosis = session.rig.json_exiting(1, &["diagnose", &session.id]);
        assert_eq!(diagnosis["failure_modes"], json!(["invalid_row"]), "{damaged}");
        assert_eq!(session.json("repair")["status"], "repaired", "{damaged}");
        assert_eq!(session.contents(), sound, "{damaged}");
    }
}

#[test]
fn a_missing_part_comes_back_from_the_event_log() {
    for part in [FIRST_PROMPT, FIRST_REPLY] {
        let session = Session::recorded("two-turns");
        let sound = session.contents();
        session.execute(&format!("DELETE FROM part WHERE {part}"));
        assert_eq!(session.json("repair")["status"], "repaired");
        assert_eq!(session.contents(), sound);
    }
}

#[test]
fn a_message_whose_text_cannot_be_recovered_is_no_longer_counted() {
    let final_reply = "data ->> '$.part.text' = 'ok: hello one'";
    let cases = [
        (FIRST_PROMPT, "DELETE FROM event".to_owned()),
        // These leave the empty text that is logged as a reply starts to stream.
        (FIRST_REPLY, format!("DELETE FROM event WHERE {final_reply}")),
        (FIRST_REPLY, format!("UPDATE event SET data = {TORN} WHERE {final_reply}")),
    ];
    for (part, damage_to_log) in cases {
        let session = Session::recorded("two-turns");
        session.execute(&format!("UPDATE part SET data = {TORN} WHERE {part}"));
        session.execute(&damage_to_log);
        assert_eq!(session.json("repair")["status"], "repaired");
        assert_eq!(session.counts(), json!([3, 3]), "{damage_to_log}");
        assert_eq!(session.json("diagnose")["findings"][0]["mode"], "lost_content");
    }

    let session = Session::recorded("two-turns");
    session.execute(&format!("DELETE FROM part WHERE {FIRST_PROMPT}"));
    session.execute("DELETE FROM event");
    assert_eq!(session.counts(), json!([3, 3]));
}

#[test]
fn the_running_tool_of_a_reply_that_was_cut_off_is_recovered_without_loss() {
    let session = Session::recorded("kill9-mid-tool");
    let sound = session.contents();
    session.execute(&format!("UPDATE part SET data = {TORN} WHERE data ->> 'type' = 'tool'"));
    session.json("repair");
    assert_eq!(session.contents(), sound);
}

#[test]
fn a_part_that_lacks_only_a_detail_keeps_its_content_without_the_event_log() {
    let session = Session::recorded("tool-turn");
    let select_state =
        "SELECT json_remove(data -> 'state', '$.title', '$.time') FROM part WHERE data ->> 'tool' NOT NULL";
    let state = || serde_json::from_str::<Value>(&session.select(select_state)).unwrap();
    let (sound_state, sound_counts) = (state(), session.counts());
    session.execute("UPDATE part SET data = json_remove(data, '$.state.title', '$.state.time.end')");
    session.execute("DELETE FROM event");

    assert_eq!(session.json("repair")["status"], "repaired");
    assert_eq!((state(), session.counts()), (sound_state, sound_counts));
}

#[test]
fn rows_of_a_later_format_are_reported_and_left_alone() {
    let new_part = "UPDATE part SET data = json_set(data, '$.type', 'hologram') WHERE data ->> 'type' = 'text'";
    let cases: [&[&str]; 3] = [
        &[new_part, "UPDATE event SET data = replace(data, '\"type\":\"text\"', '\"type\":\"hologram\"')"],
        &[new_part, "DELETE FROM event", "UPDATE session SET version = '1.100.0'"],
        &["CREATE TABLE session_message AS SELECT id AS session_id, 'user' AS type FROM session"],
    ];
    for statements in cases {
        let session = Session::recorded("two-turns");
        session.database.execute_batch(&statements.join(";")).unwrap();
        let before = session.contents();
        assert_eq!(session.json("diagnose")["findings"][0]["mode"], "unknown_record");
        assert_eq!(session.json("repair")["status"], "no-repair-needed");
        assert_eq!(session.contents(), before);
    }
}

#[test]
fn what_is_loaded_follows_undo_and_compaction() {
    let session = Session::recorded("two-turns");
    let last_prompt = "(SELECT max(id) FROM message WHERE data ->> 'role' = 'user')";
    session.execute(&format!("UPDATE session SET revert = json_object('messageID', {last_prompt})"));
    assert_eq!(session.counts(), json!([2, 4]));

    let session = Session::recorded("compact");
    let held = session.counts()[1].clone();
    assert_ne!(session.counts()[0], held);
    let keep_all = "json_set(data, '$.tail_start_id', (SELECT min(id) FROM message))";
    session.execute(&format!("UPDATE part SET data = {keep_all} WHERE data ->> 'type' = 'compaction'"));
    assert_eq!(session.counts(), json!([held, held]));

    let session = Session::recorded("compact");
    let fail = "json_set(data, '$.error', json_object('name', 'MessageOutputLengthError', 'data', json('{}')))";
    session.execute(&format!("UPDATE message SET data = {fail} WHERE data ->> 'summary' IS 1"));
    assert_eq!(session.counts(), json!([held, held]));
}

#[test]
fn a_rewind_keeps_the_turn_before_a_torn_message() {
    for role in ["user", "assistant"] {
        for options in [&[][..], &["--to", "1"]] {
            let session = Session::recorded("two-turns");
            let last = format!("(SELECT max(id) FROM message WHERE data ->> 'role' = '{role}')");
            session.execute(&format!("UPDATE message SET data = {TORN} WHERE id = {last}"));
            session.execute("DELETE FROM event");

            let report = session.rig.json(&[&["rewind", &session.id], options].concat());
            assert_eq!(json!([report["kept_turns"], report["dropped_turns"]]), json!([1, 1]), "{role} {options:?}");
            assert_eq!(session.texts(), "hello one | ok: hello one");
        }
    }
}

#[test]
fn a_rewind_tells_apart_the_rows_of_one_millisecond() {
    for (turn, texts) in [("0", ""), ("1", "hello one | ok: hello one")] {
        let session = Session::recorded("two-turns");
        session.execute("UPDATE message SET time_created = 1798192971561");
        session.rig.ok(&["rewind", &session.id, "--to", turn]);
        assert_eq!(session.texts(), texts);
    }
}

#[test]
fn a_dry_run_needs_no_write_lock() {
    let session = Session::recorded("two-turns");
    session.execute(&format!("UPDATE part SET data = {TORN} WHERE {FIRST_PROMPT}"));

    session.database.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(session.rig.json(&["repair", &session.id, "--dry-run"])["status"], "would-repair");
    assert_eq!(session.rig.json(&["rewind", &session.id, "--dry-run"])["status"], "would-rewind");
    session.database.execute_batch("COMMIT").unwrap();

    session.json("repair");
    session.database.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(session.rig.json(&["undo", &session.id, "--dry-run"])["status"], "would-undo");
}
