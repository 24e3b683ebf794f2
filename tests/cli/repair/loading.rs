//! What Claude Code and Codex load, as it bears on a restore, a rewind and an undo.

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::codex_rollout;
use crate::rig::{ID, Rig, append, read, sample};

fn rollout_of(rig: &Rig, session: &str) -> Utf8PathBuf {
    rig.json(&["info", session])["path"].as_str().unwrap().into()
}

/// Appends a record with the next ordinal.
fn log(rollout: &Utf8Path, kind: &str, payload: Value) {
    let ordinal = read(rollout).lines().count();
    append(rollout, format!("{}\n", json!({"ordinal": ordinal, "type": kind, "payload": payload})));
}

#[test]
fn a_rollback_or_a_compaction_is_no_loss_and_hides_none() {
    let summary = json!({"type": "message", "role": "user", "content": [{"text": "summary"}]});
    for (kind, payload) in [
        ("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
        ("compacted", json!({"replacement_history": [summary]})),
    ] {
        let rig = Rig::without_copies();
        let session = rig.agent_with_one_turn("a", "codex --no-daemon");
        rig.ok(&["send", "a", "two", "--wait"]);
        let rollout = rollout_of(&rig, &session);
        log(&rollout, kind, payload);
        let before_last_turn = read(&rollout);
        rig.ok(&["send", "a", "three", "--wait"]);
        rig.crash();
        assert_eq!(rig.verdicts(&["restore"]), "a: OK", "{kind}");

        rig.crash();
        rig.write(&rollout, before_last_turn);
        assert_eq!(rig.verdicts(&["restore"]), "a: HISTORY LOST", "{kind}");
    }
}

#[test]
fn a_conversation_with_an_unknown_record_comes_back_unproven() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "codex --no-daemon");
    rig.crash();
    log(&rollout_of(&rig, &session), "history_edit", json!({}));
    assert_eq!(rig.json(&["diagnose", &session])["findings"][0]["mode"], "unknown_record");
    assert_eq!(rig.verdicts(&["restore"]), "a: UNPROVEN");
    rig.assert_remembers("a", &session);
}

#[test]
fn undo_survives_bookkeeping_and_keeps_a_copy_of_it_but_refuses_anything_else() {
    let prompt = json!({"type": "user", "uuid": "new", "message": {"content": "three"}});
    let settings = json!({"type": "event_msg", "payload": {"type": "thread_settings_applied"}});
    let rollback = json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}});
    for (agent, added, is_undone) in [
        ("claude", json!({"type": "custom-title", "customTitle": "title"}).to_string(), true),
        ("claude", prompt.to_string(), false),
        ("claude", prompt.to_string()[..40].to_owned(), false),
        ("codex", settings.to_string(), true),
        ("codex", rollback.to_string(), false),
    ] {
        let rig = Rig::new();
        let original = sample(&format!("{agent}/two-turns.jsonl"));
        let path = if agent == "claude" { rig.project.join(format!("{ID}.jsonl")) } else { codex_rollout(&rig, ID) };
        rig.write(&path, &original);
        rig.ok(&["rewind", path.as_str(), "--to", "1"]);
        append(&path, format!("{added}\n"));
        let opened = read(&path);

        assert_eq!(rig.run(&["undo", path.as_str()]).code, i32::from(!is_undone), "{added}");
        assert_eq!(read(&path), if is_undone { original } else { opened.clone() });
        let mut files = path.parent().unwrap().read_dir_utf8().unwrap();
        assert!(files.any(|file| read(file.unwrap().path()) == opened));
    }
}

#[test]
fn a_rewind_clears_the_screen_index_wherever_it_was_moved() {
    for setting in ["variable", "settings", "launch"] {
        let mut rig = Rig::new();
        let folder = rig.make_directory("indexes");
        if setting == "settings" {
            rig.write(rig.home.join(".codex/config.toml"), format!("sqlite_home = '{folder}'"));
        } else {
            rig.environment.insert("CODEX_SQLITE_HOME", folder.to_string());
        }
        let session = if setting == "launch" {
            let session = rig.agent_with_one_turn("a", "codex --no-daemon");
            rig.ok(&["send", "a", "two", "--wait"]);
            rig.ok(&["close", "a"]);
            rig.environment.remove("CODEX_SQLITE_HOME");
            session
        } else {
            rig.write(codex_rollout(&rig, ID), sample("codex/two-turns.jsonl"));
            ID.to_owned()
        };

        let index = Connection::open(folder.join("thread_history_1.sqlite")).unwrap();
        let tables = format!(
            "CREATE TABLE thread_turns (thread_id, a, b);
            CREATE TABLE thread_items (thread_id, a, b);
            CREATE TABLE thread_history_projection_state (thread_id, next_rollout_byte_offset, next_rollout_ordinal);
            INSERT INTO thread_history_projection_state VALUES ('{session}', 1, 1)"
        );
        index.execute_batch(&tables).unwrap();
        let indexed_sessions = || -> i64 {
            index.query_row("SELECT count(*) FROM thread_history_projection_state", [], |row| row.get(0)).unwrap()
        };
        rig.ok(&["rewind", &session, "--to", "1"]);
        assert_eq!(indexed_sessions(), 0, "{setting}");
        rig.ok(&["undo", &session]);
        assert_eq!(indexed_sessions(), 1, "{setting}");
    }
}
