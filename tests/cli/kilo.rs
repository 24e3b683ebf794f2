//! Kilo's database, where it differs from OpenCode's.

use camino::Utf8PathBuf;
use rusqlite::Connection;

use crate::rig::{Rig, sample};

fn load(rig: &Rig, recording: &str) -> (Utf8PathBuf, Connection) {
    let path = rig.write("copy.db", "");
    let database = Connection::open(&path).unwrap();
    database.execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF").unwrap();
    database.execute_batch(&sample(recording)).unwrap();
    (path, database)
}

#[test]
fn a_database_that_is_named_by_its_path_shows_whose_it_is() {
    for agent in ["kilo", "opencode"] {
        let rig = Rig::new();
        let (path, _database) = load(&rig, &format!("{agent}/two-turns.sql"));
        for command in ["turns", "diagnose"] {
            assert_eq!(rig.json(&[command, path.as_str()])["agent"], agent, "{command}");
        }
    }
}

#[test]
fn a_failed_turn_is_listed_from_the_event_log_unless_it_was_undone() {
    let rig = Rig::new();
    let (path, database) = load(&rig, "kilo/permission.sql");
    let count_turns = || rig.json(&["turns", path.as_str()])["turns"].as_array().unwrap().len();
    assert_eq!(count_turns(), 7);

    let delete_prompt = "DELETE FROM message WHERE id IN (SELECT message_id FROM part WHERE data ->> 'text' = ?1)";
    database.execute(delete_prompt, ["#fail 400"]).unwrap();
    assert_eq!(count_turns(), 6);
}

#[test]
fn a_database_from_before_the_event_log_is_read() {
    let rig = Rig::new();
    let (path, database) = load(&rig, "kilo/two-turns.sql");
    database.execute_batch("DROP TABLE event; DROP TABLE event_sequence; DROP TABLE kilo_board").unwrap();
    let found = rig.json(&["turns", path.as_str()]);
    assert_eq!((found["agent"].as_str(), found["turns"].as_array().unwrap().len()), (Some("kilo"), 2));
}

#[test]
fn a_rewind_can_drop_a_turn_whose_reply_was_deleted() {
    let rig = Rig::new();
    let (path, database) = load(&rig, "kilo/permission.sql");
    rig.json(&["rewind", path.as_str(), "--to", "5"]);
    let last_text = "SELECT data ->> 'text' FROM part WHERE data ->> 'type' = 'text' ORDER BY id DESC";
    assert_eq!(database.query_row(last_text, [], |row| row.get::<_, String>(0)).unwrap(), "done");
}
