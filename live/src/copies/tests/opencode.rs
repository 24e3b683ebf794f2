//! OpenCode: a session's rows in a database that all sessions share.

use std::fs;
use std::io::Read;

use camino::Utf8PathBuf;
use paneward_engine::{AgentKind, Secret};
use paneward_support::files::entries;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::setup::{Setup, project_file, sample, write};
use crate::copies::{Version, check_deletions, set_aside};
use crate::transcripts::{Count, MessageCounter};

pub(super) const SESSION: &str = "ses_d5358c0f3ffe6Pd6qt7Nw5HJVp";
const FIRST_PROMPT: &str = "data ->> 'text' = 'hello one'";
/// Of the recording `two-turns`.
const SECOND_PROMPT_ID: &str = "msg_2aca76f94001PtoGj1k4FF6j9u";

pub(super) type Rows = Vec<Vec<Value>>;

fn connect(setup: &Setup) -> Connection {
    let connection = Connection::open(setup.place.home.path()).unwrap();
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF").unwrap();
    connection
}

pub(super) fn execute(setup: &Setup, sql: &str) {
    connect(setup).execute_batch(sql).unwrap();
}

pub(super) fn recorded(recording: &str) -> Setup {
    let mut setup = Setup::new(AgentKind::OpenCode, "unknown");
    write(setup.place.home.path(), "");
    execute(&setup, &format!("PRAGMA journal_mode = WAL; {}", sample(&format!("opencode/{recording}.sql"))));
    let query = "SELECT id FROM session WHERE parent_id IS NULL";
    setup.session = connect(&setup).query_row(query, [], |row| row.get::<_, String>(0)).unwrap().as_str().into();
    setup
}

fn copied(recording: &str) -> Setup {
    let setup = recorded(recording);
    setup.sync();
    setup
}

/// A table that does not exist has none.
pub(super) fn rows_of(setup: &Setup, tables: &[&str]) -> Rows {
    let mut rows = Rows::new();
    if !setup.place.home.path().exists() {
        return rows;
    }
    let connection = connect(setup);
    for table in tables.iter().filter(|table| connection.table_exists(None, **table).unwrap()) {
        let mut select = connection.prepare(&format!("SELECT * FROM {table} ORDER BY 1")).unwrap();
        let columns = select.column_count();
        let found = select.query_map([], |row| (0..columns).map(|column| row.get(column)).collect());
        rows.extend(found.unwrap().map(Result::<Vec<Value>, _>::unwrap));
    }
    rows
}

/// All that a resume needs.
pub(super) fn rows(setup: &Setup) -> Rows {
    rows_of(setup, &["project", "session", "message", "part"])
}

pub(super) fn delete_second_turn() -> String {
    format!(
        "DELETE FROM part WHERE message_id >= '{SECOND_PROMPT_ID}'; DELETE FROM message WHERE id >= '{SECOND_PROMPT_ID}';"
    )
}

fn wal(setup: &Setup) -> Utf8PathBuf {
    format!("{}-wal", setup.place.home.path()).into()
}

#[test]
fn a_database_that_is_deleted_zeroed_or_emptied_is_made_again() {
    let setup = copied("two-turns");
    let (whole, path) = (rows(&setup), setup.place.home.path());
    for damaged in [None, Some(vec![0; 100_000]), Some(Vec::new())] {
        setup.delete_store();
        damaged.iter().for_each(|bytes| write(path, bytes));
        // The copier may fail on such a file, and must not harm the copy.
        let _ = setup.try_sync();
        let recovered = setup.put_back();
        assert_eq!((recovered.messages, rows(&setup)), (4, whole.clone()));
        assert!(damaged.is_none_or(|bytes| recovered.backups.iter().any(|backup| fs::read(backup).unwrap() == bytes)));
        assert!(setup.put_back().paths.is_empty());
    }
}

#[test]
fn a_corrupt_database_is_left_alone_and_the_way_out_is_named() {
    let setup = copied("two-turns");
    let path = setup.place.home.path();
    let mut bytes = fs::read(path).unwrap();
    bytes[3 * 4096..].fill(0);
    write(path, &bytes);
    let error = setup.recovery().recover(&[], None, false).map(drop).unwrap_err();
    assert!(error.hint().contains("move it away"), "{error}");
    assert!(fs::read(path).unwrap() == bytes);
}

#[test]
fn turns_that_were_only_in_a_lost_log_come_back() {
    let setup = recorded("two-turns");
    let whole = rows(&setup);
    let agent = connect(&setup);
    agent
        .execute_batch("CREATE TEMP TABLE m AS SELECT * FROM message; CREATE TEMP TABLE p AS SELECT * FROM part")
        .unwrap();
    agent.execute_batch(&(delete_second_turn() + "PRAGMA wal_checkpoint(TRUNCATE)")).unwrap();
    agent
        .execute_batch("INSERT OR IGNORE INTO message SELECT * FROM m; INSERT OR IGNORE INTO part SELECT * FROM p")
        .unwrap();
    setup.sync();
    let (database, log) = (fs::read(setup.place.home.path()).unwrap(), fs::read(wal(&setup)).unwrap());
    drop(agent);

    for damaged_log in [None, Some(vec![0; log.len()])] {
        setup.delete_store();
        write(setup.place.home.path(), &database);
        damaged_log.iter().for_each(|bytes| write(&wal(&setup), bytes));
        setup.sync();
        assert_eq!((setup.put_back().messages, rows(&setup)), (2, whole.clone()));
    }

    // A log without its database may be all that is left of other sessions.
    setup.delete_store();
    write(&wal(&setup), &log);
    assert!(setup.put_back().backups.iter().any(|backup| fs::read(backup).unwrap() == log));
    assert_eq!(rows(&setup), whole);
}

#[test]
fn rows_that_are_deleted_or_invalid_come_back() {
    let damages = [
        delete_second_turn(),
        format!("DELETE FROM part WHERE {FIRST_PROMPT}"),
        format!("DELETE FROM message WHERE id = '{SECOND_PROMPT_ID}'"),
        "DELETE FROM part; DELETE FROM message; DELETE FROM session; DELETE FROM project".into(),
        "DELETE FROM session".into(),
        format!("UPDATE part SET data = substr(data, 1, 20) WHERE {FIRST_PROMPT}"),
        format!("UPDATE part SET data = CAST(data AS BLOB) WHERE {FIRST_PROMPT}"),
        format!("UPDATE part SET data = json_remove(data, '$.text') WHERE {FIRST_PROMPT}"),
        "UPDATE message SET data = ''".into(),
    ];
    let setup = copied("two-turns");
    let whole = rows(&setup);
    for damage in damages {
        execute(&setup, &damage);
        setup.sync();
        assert!(!setup.put_back().has_diverged, "{damage}");
        assert_eq!(rows(&setup), whole, "{damage}");
    }
}

#[test]
fn a_turn_that_the_copy_lacks_stays_when_an_earlier_row_comes_back() {
    let setup = recorded("two-turns");
    let (whole, database) = (rows(&setup), fs::read(setup.place.home.path()).unwrap());
    execute(&setup, &delete_second_turn());
    setup.sync();
    write(setup.place.home.path(), database);
    execute(&setup, &format!("DELETE FROM part WHERE {FIRST_PROMPT}"));
    setup.state.secret_or_new().unwrap();
    let (forecast, _check) = setup.recovery().count_after_put_back(&[]).unwrap().unwrap();
    assert_eq!(forecast.loaded, 4);
    setup.put_back();
    assert_eq!(rows(&setup), whole);
}

#[test]
fn changed_text_is_kept_until_recover_prefers_the_copy_and_undo_takes_that_back() {
    let setup = copied("two-turns");
    let whole = rows(&setup);
    execute(&setup, &format!("UPDATE part SET data = json_set(data, '$.text', 'other') WHERE {FIRST_PROMPT}"));
    let changed = rows(&setup);
    setup.sync();
    assert!(setup.put_back().has_diverged);
    assert_eq!(rows(&setup), changed);
    setup.recover();
    assert_eq!(rows(&setup), whole);
    setup.editor().undo(&setup.transcript()).unwrap();
    assert_eq!(rows(&setup), changed);
}

#[test]
fn what_the_agents_undo_has_deleted_is_not_put_back() {
    let setup = copied("two-turns");
    let mark = format!("json_object('messageID', '{SECOND_PROMPT_ID}')");
    let log_removals = format!(
        "INSERT INTO event SELECT 'evt' || id, session_id, 100 + rowid, 'message.removed.1', json_object('messageID', id)
        FROM message WHERE id >= '{SECOND_PROMPT_ID}'; UPDATE session SET revert = NULL;"
    );
    // `/undo` marks a message, and the next prompt deletes it.
    for step in [format!("UPDATE session SET revert = {mark}"), log_removals + &delete_second_turn()] {
        execute(&setup, &step);
        let (expected, messages) = (rows(&setup), setup.transcript().history().unwrap().messages());
        assert!(setup.put_back().paths.is_empty(), "{step}");
        setup.sync();
        setup.delete_store();
        setup.put_back();
        assert_eq!(rows(&setup), expected);
        assert_eq!(setup.transcript().history().unwrap().messages(), messages);
    }
    assert_eq!(setup.folder().versions(), [Version::Current]);
}

/// The next prompt deletes the second turn on record, and a new turn takes its place.
fn undo_and_go_on() -> String {
    format!(
        "INSERT INTO event SELECT 'evt' || id, session_id, 100 + rowid, 'message.removed.1', json_object('messageID', id)
            FROM message WHERE id >= '{SECOND_PROMPT_ID}';
        UPDATE part SET id = id || 'x', message_id = message_id || 'x', data = replace(data, 'two', 'ten')
            WHERE message_id >= '{SECOND_PROMPT_ID}';
        UPDATE message SET id = id || 'x' WHERE id >= '{SECOND_PROMPT_ID}';"
    )
}

#[test]
fn without_a_copy_only_an_earlier_count_vouches_for_what_an_undo_has_left() {
    let exchange = format!("UPDATE part SET data = replace(data, 'one', 'won') WHERE {FIRST_PROMPT}");
    for (loss, is_loss_counted) in [("", false), (exchange.as_str(), false), (exchange.as_str(), true)] {
        let setup = recorded("two-turns");
        let count = |counter: &mut MessageCounter, proofs: &[_]| {
            let counted = counter.count(&setup.state, &setup.place, &setup.session, proofs, &Secret::default());
            let Count::Known(_, mut check) = counted else { panic!("it cannot be counted") };
            check_deletions(&setup.state, &setup.place, &setup.session, proofs, &mut check);
            check
        };
        let mut counter = MessageCounter::default();
        let proofs = [count(&mut counter, &[]).proof];
        execute(&setup, loss);
        if is_loss_counted {
            count(&mut counter, &proofs);
        }
        execute(&setup, &undo_and_go_on());
        assert_eq!(count(&mut counter, &proofs).has(&proofs[0]), Some(loss.is_empty()), "{loss}");
        assert_eq!(count(&mut MessageCounter::default(), &proofs).has(&proofs[0]), None, "{loss}");
    }
}

#[test]
fn the_agents_undo_excuses_no_other_loss() {
    let losses = [
        format!(
            "DELETE FROM part WHERE message_id < '{SECOND_PROMPT_ID}'; DELETE FROM message WHERE id < '{SECOND_PROMPT_ID}'"
        ),
        format!("DELETE FROM part WHERE {FIRST_PROMPT}"),
    ];
    for loss in losses {
        let setup = copied("two-turns");
        let check = |proofs: &[_]| setup.transcript().history().unwrap().chain.check(proofs, &[], &Secret::default());
        let proofs = [check(&[]).proof];
        let is_proven = || {
            let mut check = check(&proofs);
            check_deletions(&setup.state, &setup.place, &setup.session, &proofs, &mut check);
            check.has(&proofs[0]).unwrap()
        };
        execute(&setup, &undo_and_go_on());
        assert!(is_proven());
        let expected = rows(&setup);
        execute(&setup, &loss);
        setup.sync();
        assert!(!is_proven(), "{loss}");
        assert!(!setup.put_back().has_diverged, "{loss}");
        assert!(rows(&setup) == expected && is_proven(), "{loss}");
        assert!(setup.put_back().paths.is_empty(), "{loss}");
    }
}

#[test]
fn what_a_rewind_has_dropped_is_not_put_back() {
    let setup = copied("two-turns");
    setup.editor().rewind(&setup.transcript(), Some(1)).unwrap();
    let rewound = rows(&setup);
    assert!(setup.put_back().paths.is_empty());
    setup.sync();
    setup.delete_store();
    assert_eq!((setup.put_back().messages, rows(&setup)), (2, rewound));
}

#[test]
fn a_sub_agents_rows_come_back_with_its_parent_or_alone() {
    let setup = copied("subagent");
    let whole = rows(&setup);
    setup.delete_store();
    setup.put_back();
    assert_eq!(rows(&setup), whole);

    let own = &setup.session;
    for (table, column) in [("part", "session_id"), ("message", "session_id"), ("session", "id")] {
        execute(&setup, &format!("DELETE FROM {table} WHERE {column} != '{own}'"));
    }
    setup.sync();
    assert_eq!((setup.put_back().messages, rows(&setup)), (0, whole));
    assert!(setup.put_back().paths.is_empty());
}

#[test]
fn sessions_are_put_into_one_new_database_at_once_and_each_can_be_undone() {
    let setup = recorded("two-turns");
    let mut sessions = vec![setup.sibling(SESSION)];
    for recording in ["tool-turn", "compact", "resumed"] {
        let other = recorded(recording);
        let inserts =
            ["session", "message", "part"].map(|table| format!("INSERT INTO {table} SELECT * FROM other.{table};"));
        execute(&setup, &format!("ATTACH '{}' AS other; {}", other.place.home.path(), inserts.concat()));
        sessions.push(setup.sibling(other.session.as_str()));
    }
    let whole = rows(&setup);
    sessions.iter().for_each(Setup::sync);
    setup.delete_store();
    std::thread::scope(|scope| {
        for session in &sessions {
            scope.spawn(|| drop(session.put_back()));
        }
    });
    assert_eq!(rows(&setup), whole);

    let mut others = rows_of(&setup, &["message", "part"]);
    others.retain(|row| !row.contains(&Value::Text(SESSION.into())));
    setup.editor().undo(&setup.transcript()).unwrap();
    set_aside(&setup.state, &setup.transcript()).unwrap();
    setup.sync();
    assert!(setup.recovery().put_back_missing(&[], false).unwrap().is_none_or(|recovered| recovered.paths.is_empty()));
    assert_eq!(rows_of(&setup, &["message", "part"]), others);
    setup.recover();
    assert_eq!(rows(&setup), whole);
}

#[test]
fn no_row_of_credentials_or_of_another_session_is_copied() {
    let setup = recorded("two-turns");
    for table in ["account", "control_account", "credential", "session_share"] {
        let insert = format!("INSERT INTO {table} VALUES ('{SESSION}', 'top-secret')");
        execute(&setup, &format!("CREATE TABLE {table} (session_id, token); {insert}"));
    }
    execute(&setup, "INSERT INTO part VALUES ('prt_x', 'msg_x', 'ses_other', 1, 1, '\"top-secret\"')");
    setup.sync();
    let (copy, mut text) = (setup.copy(), String::new());
    for name in copy.infos().keys() {
        copy.read(name).read_to_string(&mut text).unwrap();
    }
    assert!(text.contains("hello one") && !text.contains("top-secret"));
}

/// OpenCode logs each write of a row, so a recording can be played again with a copy after each.
#[test]
fn a_copy_follows_each_recording_write_by_write() {
    const APPLY: [&str; 4] = [
        "INSERT INTO message SELECT data ->> '$.info.id', aggregate_id, data ->> '$.info.time.created', rowid,
            json_remove(data -> 'info', '$.id', '$.sessionID') FROM event WHERE rowid = ?1 AND type = 'message.updated.1'
            ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated",
        "INSERT INTO part SELECT data ->> '$.part.id', data ->> '$.part.messageID', aggregate_id, rowid, rowid,
            json_remove(data -> 'part', '$.id', '$.sessionID', '$.messageID')
            FROM event WHERE rowid = ?1 AND type = 'message.part.updated.1'
            ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated",
        "DELETE FROM message WHERE id IN
            (SELECT data ->> 'messageID' FROM event WHERE rowid = ?1 AND type = 'message.removed.1')",
        "DELETE FROM part WHERE id IN
            (SELECT data ->> 'partID' FROM event WHERE rowid = ?1 AND type = 'message.part.removed.1')",
    ];
    let mut writes = 0;
    for path in entries(&project_file("tests/samples/opencode")).filter(|path| path.extension() == Some("sql")) {
        let setup = recorded(path.file_stem().unwrap());
        let agent = connect(&setup);
        let events = rows_of(&setup, &["event"]).len() as u32;
        agent.execute_batch("CREATE TEMP TABLE recorded AS SELECT * FROM event ORDER BY rowid").unwrap();
        agent.execute_batch("DELETE FROM event; DELETE FROM part; DELETE FROM message").unwrap();
        for event in 1..=events {
            agent.execute("INSERT INTO event SELECT * FROM recorded WHERE rowid = ?1", [event]).unwrap();
            if APPLY.iter().map(|statement| agent.execute(statement, [event]).unwrap()).sum::<usize>() > 0 {
                writes += 1;
                setup.sync();
                assert_eq!(setup.folder().versions(), [Version::Current], "{path}, event {event}");
            }
        }
        drop(agent);
        let whole = rows(&setup);
        setup.delete_store();
        setup.put_back();
        assert_eq!(rows(&setup), whole, "{path}");
    }
    assert!(writes > 200, "{writes}");
}
