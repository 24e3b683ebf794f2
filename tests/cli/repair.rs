//! `diagnose`, `repair`, `rewind` and `undo`: changing stored sessions without losing anything.

mod loading;
mod opencode;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use insta::assert_snapshot;
use rusqlite::Connection;
use serde_json::json;

use crate::rig::{
    BINARY, BROKEN_TRANSCRIPT, ID, Rig, golden_file, hide_times_and_pids, mode, output, project_file, read, sample,
};

/// The session id in `codex/fork-parent.jsonl`.
const FORK_PARENT: &str = "01a2aca5-d383-7182-b1c4-f551a6bd82d6";

/// Stores a broken Amplifier session under `ID`, and returns the path of its transcript.
fn store_broken_session(rig: &Rig) -> Utf8PathBuf {
    rig.write(rig.amplifier_file(ID, "metadata.json"), "{\n  \"turn_count\": 2\n}");
    rig.write(rig.amplifier_file(ID, "transcript.jsonl"), BROKEN_TRANSCRIPT)
}

fn codex_rollout(rig: &Rig, session: &str) -> Utf8PathBuf {
    rig.home.join(format!(".codex/sessions/2026/12/25/rollout-2026-12-25T10-00-00-{session}.jsonl"))
}

#[test]
fn what_the_commands_print() {
    let _filters = hide_times_and_pids();
    let rig = Rig::new();
    store_broken_session(&rig);
    rig.write("empty/00000000-0000-4000-8000-000000000000.jsonl", "\0\0\0");
    rig.write("notes.txt", "no log\n");
    assert_snapshot!(rig.transcript(&[
        "diagnose 1326",
        "diagnose 1326 --json",
        "repair 1326 --dry-run",
        "repair 1326",
        "repair 1326",
        "info 1326",
        "rewind 1326 --to 9",
        "rewind 1326 --to 1 --dry-run",
        "undo 1326",
        "undo 1326 --json",
        "repair empty/00000000-0000-4000-8000-000000000000.jsonl",
        "diagnose notes.txt",
        "diagnose nobody",
        "skill",
    ]));
}

/// What to give `diagnose` for an entry of `tests/samples/AGENT`, if the entry is a whole recorded session.
fn diagnosable_path(rig: &Rig, entry: &Utf8Path) -> Option<Utf8PathBuf> {
    if entry.is_dir() {
        // Amplifier itself leaves a broken transcript after Ctrl-C.
        if entry.ends_with("ctrl-c") || !entry.join("transcript.jsonl").exists() {
            return None;
        }
        return Some(entry.to_owned());
    }
    match entry.extension() {
        Some("json") => None,
        Some("sql") => {
            let path = rig.project.join(entry.file_name().expect("a file name"));
            let database = Connection::open(&path).expect("the database opens");
            database
                .execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF")
                .expect("the pragmas are taken");
            database.execute_batch(&read(entry)).expect("the recording loads");
            // A database's path names a session only if the database has just one.
            database.execute("DELETE FROM session WHERE rowid > 1", []).expect("the other sessions are deleted");
            Some(path)
        }
        _ => Some(entry.to_owned()),
    }
}

#[test]
fn every_recording_is_healthy() {
    let rig = Rig::new();
    for agent in ["amplifier", "claude", "codex", "opencode"] {
        for entry in project_file("tests/samples").join(agent).read_dir_utf8().unwrap() {
            let Some(path) = diagnosable_path(&rig, entry.unwrap().path()) else { continue };
            let diagnosis = rig.json(&["diagnose", path.as_str()]);
            assert_eq!(diagnosis["agent"], agent, "{diagnosis}");
            assert_eq!(diagnosis["status"], "healthy", "{diagnosis}");
            assert_eq!(diagnosis["messages_hidden"], 0, "{diagnosis}");
            assert!(!diagnosis["findings"].to_string().contains("unknown_record"), "{diagnosis}");
        }
    }
}

#[test]
fn backups_are_never_overwritten_and_undo_goes_back_step_by_step() {
    let rig = Rig::new();
    let transcript = store_broken_session(&rig);
    let prompt_event = |prompt| format!("{}\n", json!({"event": "prompt:submit", "data": {"prompt": prompt}}));
    let both_events = prompt_event("one") + &prompt_event("two");
    let events = rig.write(rig.amplifier_file(ID, "events.jsonl"), &both_events);
    fs::set_permissions(&transcript, fs::Permissions::from_mode(0o440)).unwrap();

    let first_backup = rig.json(&["repair", ID])["backup_path"].clone();
    rig.ok(&["undo", ID]);
    assert_ne!(rig.json(&["repair", ID])["backup_path"], first_backup);
    assert_eq!(read(first_backup.as_str().unwrap()), BROKEN_TRANSCRIPT);
    assert_eq!(mode(&transcript), 0o440);

    let repaired = read(&transcript);
    assert_eq!(rig.json(&["rewind", ID, "--to", "1"])["rewound_entries"], 2);
    assert_eq!(read(&events), prompt_event("one"));
    assert_eq!(read(rig.amplifier_file(ID, "metadata.json")), "{\n  \"turn_count\": 1\n}");

    rig.ok(&["undo", ID]);
    assert_eq!(read(&transcript), repaired);
    assert_eq!(read(&events), both_events);
    rig.ok(&["undo", transcript.as_str()]);
    assert_eq!(read(&transcript), BROKEN_TRANSCRIPT);
    assert_eq!(rig.run(&["undo", ID]).code, 1);
}

#[test]
fn undo_refuses_a_conversation_that_has_moved_on() {
    let rig = Rig::new();
    let transcript = store_broken_session(&rig);
    rig.ok(&["repair", ID]);
    rig.agent("a", &format!("amplifier resume {ID}")).ask("three");
    rig.ok(&["close", "a"]);
    assert!(rig.run(&["undo", ID]).err.contains("has moved on"));
    assert!(read(transcript).contains("three"));
}

#[test]
fn a_live_writer_is_refused_in_a_pane_or_out_of_one() {
    for (agent, is_in_pane) in [("amplifier", true), ("amplifier", false), ("claude", false)] {
        let rig = Rig::new().with("STAND_IN_ID", ID);
        let window = if is_in_pane { rig.agent("a", agent) } else { rig.agent_outside_paneward(agent, &[]) };
        window.ask("one");
        window.ask("two");
        rig.run(&["rewind", ID, "--to", "1"]).assert_err(1, "is open in");
    }

    // A writer that is no agent is refused too.
    let rig = Rig::new();
    let _writer = fs::File::options().append(true).open(store_broken_session(&rig)).unwrap();
    assert!(rig.run(&["repair", ID]).err.contains(&format!("open in process {}", std::process::id())));
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_file() {
    let rig = Rig::new();
    let transcript = store_broken_session(&rig);
    let text = format!("{}\n{BROKEN_TRANSCRIPT}", json!({"role": "user", "content": "x".repeat(20_000)}));
    rig.write(&transcript, &text);
    // A write past the limit on file size kills the writer, or fails if the signal is ignored.
    for trap in ["", "trap '' XFSZ;"] {
        let script = format!("{trap} ulimit -f 8; exec \"$0\" repair {ID}");
        assert!(!output(rig.external("sh").args(["-c", &script, BINARY])).status.success());
        assert!(read(&transcript) == text, "the transcript has changed");
    }
    let files_in_session = transcript.parent().unwrap().read_dir().unwrap().count();
    assert_eq!(files_in_session, 2);
    assert_eq!(rig.json(&["repair", ID])["status"], "repaired");
}

#[test]
fn amplifier_s_own_copy_is_used_when_it_holds_more() {
    let rig = Rig::new();
    let transcript = store_broken_session(&rig);
    rig.write(format!("{transcript}.backup"), BROKEN_TRANSCRIPT);
    rig.write(&transcript, format!("{}\0\0\0", &BROKEN_TRANSCRIPT[..50]));
    assert_eq!(rig.json_exiting(1, &["diagnose", ID])["messages_loaded"], 4);
    rig.ok(&["repair", ID]);
    assert!(read(transcript).starts_with(BROKEN_TRANSCRIPT));
}

#[test]
fn a_fork_keeps_its_parent_from_being_cut_and_shares_its_repair() {
    let rig = Rig::new();
    let parent_text = sample("codex/fork-parent.jsonl");
    let parent = rig.write(codex_rollout(&rig, FORK_PARENT), &parent_text);
    let fork = rig.write(codex_rollout(&rig, ID), sample("codex/fork.jsonl"));
    let all_messages = rig.json(&["diagnose", ID])["messages_loaded"].clone();
    assert!(rig.run(&["rewind", FORK_PARENT, "--to", "1"]).err.contains(fork.as_str()));

    let prompt = parent_text.lines().find(|line| line.contains("user.text")).unwrap();
    rig.write(&parent, parent_text.replace(prompt, &"\0".repeat(prompt.len())));
    assert_eq!(rig.json_exiting(1, &["diagnose", ID])["failure_modes"], json!(["damaged_base"]));
    assert_eq!(rig.json(&["repair", ID])["verification"]["messages_loaded"], all_messages);

    rig.write(&parent, &parent_text[..5000]);
    assert_eq!(rig.json_exiting(1, &["repair", ID])["verification"]["failure_modes"], json!(["missing_base"]));
}

#[test]
fn a_compressed_rollout_and_its_screen_index_are_mended() {
    let rig = Rig::new();
    let text = sample("codex/two-turns.jsonl");
    let damaged = zstd::encode_all(text.replacen("\n{", "\0{", 1).as_bytes(), 0).unwrap();
    let rollout = rig.write(format!("{}.zst", codex_rollout(&rig, ID)), &damaged);

    // Codex's index claims to have read further in this session than the file goes.
    let index = Connection::open(rig.home.join(".codex/thread_history_1.sqlite")).unwrap();
    let tables = format!(
        "CREATE TABLE thread_turns (thread_id, a, b);
        CREATE TABLE thread_items (thread_id, a, b);
        CREATE TABLE thread_history_projection_state (thread_id, next_rollout_byte_offset, next_rollout_ordinal);
        INSERT INTO thread_history_projection_state VALUES ('{ID}', 999999, 99), ('other', 1, 1)"
    );
    index.execute_batch(&tables).unwrap();
    let indexed_sessions = || -> i64 {
        index.query_row("SELECT count(*) FROM thread_history_projection_state", [], |row| row.get(0)).unwrap()
    };

    let report = rig.json(&["repair", ID]);
    let failure_modes = json!(["swallowed_record", "damaged_header", "stale_screen_index"]);
    assert_eq!(report["original_diagnosis"]["failure_modes"], failure_modes);
    assert_eq!(zstd::decode_all(fs::File::open(&rollout).unwrap()).unwrap(), text.as_bytes());
    assert_eq!(indexed_sessions(), 1);

    rig.ok(&["undo", ID]);
    assert_eq!(fs::read(rollout).unwrap(), damaged);
    assert_eq!(indexed_sessions(), 2);
}

#[test]
fn opencode_rows_are_recovered_rewound_and_put_back() {
    let rig = Rig::new();
    let store = rig.opencode_store("two-turns");
    let select = |query: &str| -> String { store.query_row(query, [], |row| row.get(0)).unwrap() };
    let all_parts = || select("SELECT group_concat(id || hex(data)) FROM (SELECT * FROM part ORDER BY id)");
    let session = select("SELECT id FROM session");
    let sound = all_parts();
    store.execute("UPDATE part SET data = CAST(x'7b22ff00' AS TEXT) WHERE rowid = 1", []).unwrap();
    let damaged = all_parts();

    assert_eq!(rig.json(&["repair", &session, "--dry-run"])["original_diagnosis"]["messages_loaded"], 0);
    assert_eq!(all_parts(), damaged);
    assert_eq!(rig.json(&["repair", &session])["verification"]["messages_loaded"], 4);
    assert_eq!(all_parts(), sound);
    assert_eq!(rig.json(&["rewind", &session, "--to", "1"])["verification"]["messages_loaded"], 2);

    rig.ok(&["undo", &session]);
    rig.ok(&["undo", &session]);
    assert_eq!(all_parts(), damaged);

    // A repair works without the table from which the row's text was recovered, too.
    store.execute("DROP TABLE event", []).unwrap();
    assert_eq!(rig.json(&["repair", &session])["status"], "repaired");
}

#[test]
fn an_undo_record_of_version_1_still_works() {
    let rig = Rig::new();
    let transcript = store_broken_session(&rig);
    let report = rig.json(&["repair", ID]);
    let backup = report["backup_path"].as_str().unwrap();

    // The golden record takes the place of the real one, with this session's paths and the text that it expects.
    let record = rig.state().join("undo").read_dir_utf8().unwrap().next().unwrap().unwrap();
    let golden = golden_file("undo-1.json")
        .replace("/transcript.jsonl.bak", backup)
        .replace("\"/transcript.jsonl", &format!("\"{transcript}"));
    rig.write(record.path(), golden);
    rig.write(&transcript, "repaired\n");

    rig.ok(&["undo", ID]);
    assert_eq!(read(transcript), BROKEN_TRANSCRIPT);
}
