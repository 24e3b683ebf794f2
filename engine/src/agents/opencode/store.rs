//! The queries that turn OpenCode's database into records.

use crate::agents::store::{CopiedTable, Queries, Table};

const fn copied(name: &'static str, condition: &'static str) -> CopiedTable {
    CopiedTable {
        name,
        condition,
        version_column: "time_updated",
        is_whole: "1",
        describes_schema: false,
        session_column: None,
    }
}

const fn migrations(name: &'static str) -> CopiedTable {
    CopiedTable { version_column: "time_completed", describes_schema: true, ..copied(name, "1") }
}

const HAS_WHOLE_DATA: &str = "typeof(data) = 'text' AND json_valid(data) AND NOT instr(CAST(data AS BLOB), x'00')";

/// Of the event log, which repeats every row, only the deletions are needed. They tell an `/undo` from a loss.
const COPIED_TABLES: &[CopiedTable] = &[
    migrations("migration"),
    migrations("data_migration"),
    copied("project", "id IN (SELECT project_id FROM session WHERE id IN family)"),
    CopiedTable { session_column: Some("id"), ..copied("session", "id IN family") },
    CopiedTable {
        is_whole: HAS_WHOLE_DATA,
        session_column: Some("session_id"),
        ..copied("message", "session_id IN family")
    },
    CopiedTable {
        is_whole: HAS_WHOLE_DATA,
        session_column: Some("session_id"),
        ..copied("part", "session_id IN family")
    },
    copied("todo", "session_id IN family"),
    CopiedTable { version_column: "seq", ..copied("event_sequence", "aggregate_id IN family") },
    CopiedTable {
        version_column: "seq",
        ..copied("event", "aggregate_id IN family AND type IN ('message.removed.1', 'message.part.removed.1')")
    },
];

/// Makes the query for [`Queries::records`] from the definition of the table in which it looks for replies.
macro_rules! records_query {
    ($replies:expr) => {
        concat!("WITH replies AS NOT MATERIALIZED (", $replies, "),\n", include_str!("../opencode/records.sql"))
    };
}

pub(in crate::agents) use records_query;

/// `/undo` marks a message. The next prompt deletes it and all after it, and logs that.
pub(in crate::agents) const UNDONE: &str = "
    SELECT json_object('record', 'undone', 'id', revert ->> 'messageID', 'part', revert ->> 'partID')
    FROM session WHERE id = ?1 AND json_valid(revert)";
pub(in crate::agents) const REMOVED: &str =
    "SELECT json_object('record', 'removed', 'id', iif(json_valid(data), data ->> 'messageID', NULL))
    FROM event WHERE aggregate_id = ?1 AND type = 'message.removed.1'";
const REMOVED_PARTS: &str = "
    SELECT json_object('record', 'removed_part', 'id', iif(json_valid(data), data ->> 'messageID', NULL))
    FROM event WHERE aggregate_id = ?1 AND type = 'message.part.removed.1'";
/// This table is for a later format of messages. So far only other programs that use OpenCode's server fill it.
pub(in crate::agents) const LATER_FORMAT: &str = "
    SELECT json_object('record', 'later_format') FROM session_message
    WHERE session_id = ?1 AND type NOT IN ('agent-switched', 'model-switched') LIMIT 1";
/// A session keeps the version that created it, so the newest one tells best which version is in use.
pub(in crate::agents) const VERSIONS: &str = "
    SELECT json_object('record', 'version', 'version', version) FROM session
    WHERE id = ?1 OR rowid = (SELECT max(rowid) FROM session)";

pub(in crate::agents) static QUERIES: Queries = Queries {
    sessions: "SELECT id, time_created,
            max(time_updated, coalesce((SELECT max(time_created) FROM message WHERE session_id = session.id), 0)),
            parent_id IS NOT NULL
        FROM session WHERE substr(id, 1, length(?1)) = ?1 ORDER BY time_updated DESC LIMIT ?2",
    header: "SELECT json_object('record', 'header', 'id', id, 'directory', directory, 'parent', parent_id,
            'version', version,
        'title', title, 'created', time_created), time_created
        FROM session WHERE id = ?1",
    position: "SELECT 2 * time_created + 1 FROM message WHERE session_id = ?1
        ORDER BY time_created DESC LIMIT 1 OFFSET ?2",
    records: records_query!("SELECT id, time_created, data FROM message WHERE session_id = ?1"),
    older_records: None,
    unanswered: "SELECT json_object('record', 'began', 'id', id, 'at', time_created, 'is_typed', 1, 'is_first', 1,
            'text', (SELECT substr(data ->> 'text', 1, 1024) FROM part WHERE message_id = message.id
                AND iif(json_valid(data), data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1, 0) ORDER BY id))
        FROM message
        WHERE id = (SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC LIMIT 1)
            AND iif(json_valid(data), data ->> 'role', NULL) = 'user'
            AND EXISTS (SELECT 1 FROM part WHERE message_id = message.id
                AND iif(json_valid(data), data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1, 0))
            AND NOT EXISTS (SELECT 1 FROM (
                    SELECT data FROM message WHERE session_id = ?1
                        AND iif(json_valid(data), data ->> 'role', NULL) = 'assistant'
                    ORDER BY time_created DESC, id DESC LIMIT 1)
                WHERE data ->> '$.time.completed' IS NULL OR data ->> '$.time.completed' > message.time_created)",
    history: include_str!("history.sql"),
    texts: "SELECT session_id, data FROM part",
    messages: "SELECT session_id, data FROM message",
    latest_messages: "SELECT data FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC",
    history_notes: &[UNDONE, REMOVED, REMOVED_PARTS, LATER_FORMAT, VERSIONS],
    copies: include_str!("copies.sql"),
    deleted_rows: "SELECT data ->> iif(type = 'message.removed.1', 'messageID', 'partID') FROM event
        WHERE aggregate_id = ?1 AND type IN ('message.removed.1', 'message.part.removed.1') AND json_valid(data)",
    tables: &[Table { name: "message", key_column: "session_id" }, Table { name: "part", key_column: "session_id" }],
    family: "WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id)",
    copied_tables: COPIED_TABLES,
    version: "SELECT version FROM session ORDER BY rowid DESC LIMIT 1",
    signature: None,
};
