//! Diagnosing and changing stored conversations, and the safety of it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use insta::assert_snapshot;
use rusqlite::Connection;
use serde_json::json;

use crate::rig::{BINARY, ID, Rig, project_file, steady};
use crate::stored_turns::{opencode_store, sample};

pub const BROKEN: &str = r#"{"role": "user", "content": "one"}
{"role": "assistant", "content": "ok"}
{"role": "user", "content": "two"}
{"role": "assistant", "content": "", "tool_calls": [{"id": "a", "tool": "bash"}]}
"#;
const FORK_PARENT: &str = "01a2aca5-d383-7182-b1c4-f551a6bd82d6";

fn broken(rig: &Rig) -> Utf8PathBuf {
    rig.write(rig.amplifier_file(ID, "metadata.json").as_str(), "{\n  \"turn_count\": 2\n}");
    rig.write(rig.amplifier_file(ID, "transcript.jsonl").as_str(), BROKEN)
}

fn read(path: impl AsRef<Utf8Path>) -> String {
    fs::read_to_string(path.as_ref()).expect("a file")
}

fn names_beside(path: &Utf8Path) -> Vec<String> {
    let entries = path.parent().expect("a directory").read_dir_utf8().expect("a directory").flatten();
    entries.map(|entry| entry.file_name().to_owned()).collect()
}

fn rollout(rig: &Rig, id: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
    rig.write(
        rig.home.join(format!(".codex/sessions/2026/12/25/rollout-2026-12-25T10-00-00-{id}.jsonl")).as_str(),
        contents,
    )
}

#[test]
fn what_the_commands_print() {
    let (_steady, rig) = (steady(), Rig::new());
    broken(&rig);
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

#[test]
fn every_recording_is_healthy() {
    let rig = Rig::new();
    for agent in ["amplifier", "claude", "codex", "opencode"] {
        for entry in project_file("tests/samples").join(agent).read_dir_utf8().unwrap().flatten() {
            let mut path = entry.into_path();
            if path.extension() == Some("sql") {
                let database = rig.project.join(path.file_name().unwrap());
                let connection = Connection::open(&database).unwrap();
                connection.execute_batch(&format!("PRAGMA foreign_keys = OFF; {}", read(&path))).unwrap();
                connection.execute("DELETE FROM session WHERE rowid > 1", []).unwrap();
                path = database;
            }
            if path.is_file() && path.extension() != Some("json")
                || path.join("transcript.jsonl").exists() && !path.ends_with("ctrl-c")
            {
                let found = rig.json(&["diagnose", path.as_str()]);
                assert_eq!(
                    (&found["agent"], &found["status"], &found["messages_hidden"]),
                    (&json!(agent), &json!("healthy"), &json!(0)),
                    "{found}"
                );
            }
        }
    }
}

#[test]
fn backups_are_never_overwritten_and_undo_goes_back_step_by_step() {
    let rig = Rig::new();
    let path = broken(&rig);
    let event = |prompt| format!("{}\n", json!({"event": "prompt:submit", "data": {"prompt": prompt}}));
    let events = rig.write(path.with_file_name("events.jsonl").as_str(), event("one") + &event("two"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o440)).unwrap();
    let first = rig.json(&["repair", ID])["backup_path"].clone();
    rig.ok(&["undo", ID]);
    assert_ne!(rig.json(&["repair", ID])["backup_path"], first);
    assert_eq!(
        (read(first.as_str().unwrap()), path.metadata().unwrap().permissions().mode() & 0o777),
        (BROKEN.into(), 0o440)
    );

    let repaired = read(&path);
    assert_eq!(rig.json(&["rewind", ID, "--to", "1"])["rewound_entries"], 2);
    assert_eq!(
        (read(&events), read(path.with_file_name("metadata.json"))),
        (event("one"), "{\n  \"turn_count\": 1\n}".into())
    );
    rig.ok(&["undo", ID]);
    assert_eq!((read(&path), read(&events)), (repaired, event("one") + &event("two")));
    rig.ok(&["undo", path.as_str()]);
    assert_eq!((read(&path), rig.run(&["undo", ID]).code), (BROKEN.into(), 1));
}

#[test]
fn undo_refuses_a_conversation_that_has_moved_on() {
    let rig = Rig::new();
    let path = broken(&rig);
    rig.ok(&["repair", ID]);
    rig.agent("a", &format!("amplifier resume {ID}")).ask("three");
    rig.ok(&["close", "a"]);
    assert!(rig.run(&["undo", ID]).err.contains("has moved on") && read(path).contains("three"));
}

#[test]
fn a_live_writer_is_refused_in_a_pane_or_out_of_one() {
    for (agent, is_in_pane) in [("amplifier", true), ("amplifier", false), ("claude", false)] {
        let rig = Rig::new().with("STAND_IN_ID", ID);
        let mut alone = Command::new(rig.home.join("bin").join(agent));
        alone.envs(&rig.environment).current_dir(&rig.project);
        let window = if is_in_pane { rig.agent("a", agent) } else { crate::rig::Window::open(&alone, "") };
        window.see(">").ask("one");
        window.ask("two");
        let refused = rig.run(&["rewind", ID, "--to", "1"]);
        assert!(refused.code == 1 && refused.err.contains("is open in"), "{agent}: {}", refused.err);
    }
    let rig = Rig::new();
    let _writer = fs::File::options().append(true).open(broken(&rig)).unwrap();
    assert!(rig.run(&["repair", ID]).err.contains(&format!("open in process {}", std::process::id())));
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_file() {
    let rig = Rig::new();
    let path = broken(&rig);
    let text = format!("{}\n{BROKEN}", json!({"role": "user", "content": "x".repeat(20_000)}));
    fs::write(&path, &text).unwrap();
    for signal in ["", "trap '' XFSZ;"] {
        let script = format!("{signal} ulimit -f 8; exec \"$0\" repair {ID}");
        let ran = Command::new("sh").args(["-c", &script, BINARY]).envs(&rig.environment).output().unwrap();
        assert!(!ran.status.success() && read(&path) == text);
    }
    assert_eq!(names_beside(&path).len(), 2);
    assert_eq!(rig.json(&["repair", ID])["status"], "repaired");
}

#[test]
fn amplifier_s_own_copy_is_used_when_it_holds_more() {
    let rig = Rig::new();
    let path = broken(&rig);
    rig.write(&format!("{path}.backup"), BROKEN);
    fs::write(&path, format!("{}\0\0\0", &BROKEN[..50])).unwrap();
    assert_eq!(rig.json_exiting(1, &["diagnose", ID])["messages_loaded"], 4);
    rig.ok(&["repair", ID]);
    assert!(read(path).starts_with(BROKEN));
}

#[test]
fn a_fork_keeps_its_parent_from_being_cut_and_shares_its_repair() {
    let (rig, text) = (Rig::new(), sample("codex/fork-parent.jsonl"));
    let parent = rollout(&rig, FORK_PARENT, &text);
    let fork = rollout(&rig, ID, sample("codex/fork.jsonl"));
    let whole = rig.json(&["diagnose", ID])["messages_loaded"].clone();
    assert!(rig.run(&["rewind", FORK_PARENT, "--to", "1"]).err.contains(fork.as_str()));
    let prompt = text.lines().find(|line| line.contains("user.text")).unwrap();
    fs::write(&parent, text.replace(prompt, &"\0".repeat(prompt.len()))).unwrap();
    assert_eq!(rig.json_exiting(1, &["diagnose", ID])["failure_modes"], json!(["damaged_base"]));
    assert_eq!(rig.json(&["repair", ID])["verification"]["messages_loaded"], whole);
    fs::write(&parent, &text[..5000]).unwrap();
    assert_eq!(rig.json_exiting(1, &["repair", ID])["verification"]["failure_modes"], json!(["missing_base"]));
}

#[test]
fn a_compressed_rollout_and_its_screen_index_are_mended() {
    let (rig, text) = (Rig::new(), sample("codex/two-turns.jsonl"));
    let plain = rollout(&rig, ID, "");
    let packed = zstd::encode_all(text.replacen("\n{", "\0{", 1).as_bytes(), 0).unwrap();
    fs::remove_file(&plain).unwrap();
    let path = rig.write(&format!("{plain}.zst"), &packed);
    let index = Connection::open(rig.home.join(".codex/thread_history_1.sqlite")).unwrap();
    let tables = "CREATE TABLE thread_turns (thread_id, a, b); CREATE TABLE thread_items (thread_id, a, b);
        CREATE TABLE thread_history_projection_state (thread_id, next_rollout_byte_offset, next_rollout_ordinal);
        INSERT INTO thread_history_projection_state VALUES ('ID', 999999, 99), ('other', 1, 1)";
    index.execute_batch(&tables.replace("ID", ID)).unwrap();
    let rows = || {
        index.query_row("SELECT count(*) FROM thread_history_projection_state", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    let modes = rig.json(&["repair", ID])["original_diagnosis"]["failure_modes"].clone();
    assert_eq!(modes, json!(["swallowed_record", "damaged_header", "stale_screen_index"]));
    assert_eq!((zstd::decode_all(&*fs::read(&path).unwrap()).unwrap(), rows()), (text.into_bytes(), 1));
    rig.ok(&["undo", ID]);
    assert_eq!((fs::read(path).unwrap(), rows()), (packed, 2));
}

#[test]
fn opencode_rows_are_recovered_rewound_and_put_back() {
    let rig = Rig::new();
    let store = opencode_store(&rig);
    store.execute_batch(&sample("opencode/two-turns.sql")).unwrap();
    let one = |query: &str| store.query_row(query, [], |row| row.get::<_, String>(0)).unwrap();
    let parts = || one("SELECT group_concat(id || hex(data)) FROM (SELECT * FROM part ORDER BY id)");
    let (session, sound) = (one("SELECT id FROM session"), parts());
    store.execute("UPDATE part SET data = CAST(x'7b22ff00' AS TEXT) WHERE rowid = 1", []).unwrap();
    let damaged = parts();
    assert_eq!(rig.json(&["repair", &session, "--dry-run"])["original_diagnosis"]["messages_loaded"], 0);
    assert_eq!(parts(), damaged);
    assert_eq!(
        (rig.json(&["repair", &session])["verification"]["messages_loaded"].clone(), parts()),
        (json!(4), sound)
    );
    assert_eq!(rig.json(&["rewind", &session, "--to", "1"])["verification"]["messages_loaded"], 2);
    (0..2).for_each(|_| drop(rig.ok(&["undo", &session])));
    assert_eq!(parts(), damaged);
    store.execute("DROP TABLE event", []).unwrap();
    assert_eq!(rig.json(&["repair", &session])["status"], "repaired");
}

#[test]
fn an_undo_record_of_version_1_still_works() {
    let rig = Rig::new();
    let path = broken(&rig);
    let backup = rig.json(&["repair", ID])["backup_path"].as_str().unwrap().to_owned();
    let record = rig.state().join("undo").read_dir().unwrap().next().unwrap().unwrap().path();
    let golden = read(project_file("replay/tests/golden/undo-1.json"));
    fs::write(&path, "repaired\n").unwrap();
    fs::write(
        record,
        golden.replace("/transcript.jsonl.bak", &backup).replace("\"/transcript.jsonl", &format!("\"{path}")),
    )
    .unwrap();
    rig.ok(&["undo", ID]);
    assert_eq!(read(path), BROKEN);
}
