//! The daemon follows OpenCode's database and Codex's files as they change. The test writes them, not a stand-in.

use std::fs;
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_live::wall_time;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::rig::{ID, Rig, Window, append};

const OPENCODE_SESSION: &str = "ses_live";

/// Starts pane `a` with a program that has an agent's name and writes no file.
fn start_agent_in_name_only(rig: &Rig, agent: &str, args: &[&str]) -> Window {
    let program = rig.program(&format!("in-name-only/{agent}"), "echo '>'; exec cat");
    let mut command = vec![program.as_str()];
    command.extend(args);
    rig.agent("a", &command.join(" "))
}

/// The time in milliseconds. Each call returns a later one, because OpenCode's rows are ordered by time.
fn next_timestamp() -> i64 {
    std::thread::sleep(Duration::from_millis(2));
    wall_time().0
}

/// Writes the rows of one session, as OpenCode would.
struct OpenCodeWriter {
    database: Connection,
}

impl OpenCodeWriter {
    fn create_session(&self, rig: &Rig) {
        let insert = "INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
            VALUES (?1, 'global', '', ?2, '', '7.0.1', ?3, ?3)";
        let values = params![OPENCODE_SESSION, rig.project.as_str(), next_timestamp()];
        self.database.execute(insert, values).expect("the session is written");
    }

    fn write_message(&self, id: &str, data: &Value) {
        let upsert = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET data = ?4";
        let values = params![id, OPENCODE_SESSION, next_timestamp(), data.to_string()];
        self.database.execute(upsert, values).expect("the message is written");
    }

    /// The prompt's text is its message id too.
    fn write_prompt(&self, text: &str) {
        self.write_message(text, &json!({"role": "user"}));
        let part = json!({"type": "text", "text": text}).to_string();
        let insert = "INSERT INTO part VALUES (?1, ?1, ?2, 0, 0, ?3)";
        self.database.execute(insert, params![text, OPENCODE_SESSION, part]).expect("the part is written");
    }

    fn begin_model_call(&self, id: &str, prompt: &str) {
        let time = json!({"completed": null});
        self.write_message(id, &json!({"role": "assistant", "parentID": prompt, "finish": null, "time": time}));
    }

    fn finish_model_call(&self, id: &str, prompt: &str, reason: &str) {
        let time = json!({"completed": next_timestamp()});
        self.write_message(id, &json!({"role": "assistant", "parentID": prompt, "finish": reason, "time": time}));
    }
}

#[test]
fn opencode_rows_are_followed_as_they_change_and_across_a_restart() {
    let rig = Rig::new();
    let opencode = OpenCodeWriter { database: rig.opencode_store("two-turns") };
    let window = start_agent_in_name_only(&rig, "opencode", &[]);
    window.press("one\r").see("one");
    opencode.create_session(&rig);
    opencode.write_prompt("one");
    opencode.begin_model_call("1", "one");
    rig.settle("a", json!({"session": OPENCODE_SESSION, "evidence": "prompt", "state": "busy"}));

    // A prompt that comes before a tool call joins the open turn.
    opencode.write_prompt("absorbed");
    opencode.finish_model_call("1", "one", "tool-calls");
    rig.ok(&["stop"]);
    opencode.begin_model_call("2", "absorbed");
    rig.settle("a", json!({"state": "busy", "turns": 0}));

    // A prompt that comes before the turn's last answer begins a turn of its own.
    opencode.write_prompt("queued");
    opencode.finish_model_call("2", "absorbed", "stop");
    opencode.finish_model_call("3", "queued", "stop");
    rig.settle("a", json!({"state": "idle", "turns": 2}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["completed"; 2]);

    opencode.database.execute_batch("ALTER TABLE part RENAME TO piece").unwrap();
    rig.settle("a", json!({"signal_lost": "the database of opencode 7.0.1 is not a format that paneward can read"}));
}

/// The records of one whole Codex turn.
fn codex_turn(prompt: &str) -> String {
    let mut records = String::new();
    for payload in [
        json!({"type": "task_started"}),
        json!({"type": "user_message", "message": prompt}),
        json!({"type": "task_complete"}),
    ] {
        records += &format!("{}\n", json!({"type": "event_msg", "payload": payload}));
    }
    records
}

fn codex_rollout(rig: &Rig, folder: &str, suffix: &str) -> Utf8PathBuf {
    rig.home.join(format!(".codex/{folder}/rollout-2020-01-01T00-00-00-{ID}{suffix}.jsonl"))
}

#[test]
fn a_rollout_is_followed_into_its_second_file_and_into_the_archive() {
    let rig = Rig::new();
    let first_file = rig.write(codex_rollout(&rig, "sessions/2020/01/01", ""), codex_turn("history"));
    let _window = start_agent_in_name_only(&rig, "codex", &["resume", ID]);
    rig.settle("a", json!({"session": ID, "turns": 0}));
    append(first_file, codex_turn("one"));
    rig.settle("a", json!({"turns": 1}));

    let today = wall_time().to_string()[..10].replace('-', "/");
    let second_file = rig.write(codex_rollout(&rig, &format!("sessions/{today}"), "_b"), codex_turn("after a rewind"));
    rig.settle("a", json!({"turns": 2}));

    rig.ok(&["stop"]);
    let archived = codex_rollout(&rig, "archived_sessions", "_b");
    fs::create_dir_all(archived.parent().unwrap()).unwrap();
    fs::rename(second_file, &archived).unwrap();
    append(archived, codex_turn("archived"));
    rig.settle("a", json!({"turns": 3}));
    assert!(rig.decided("signal.lost", "reason").is_empty());
}
