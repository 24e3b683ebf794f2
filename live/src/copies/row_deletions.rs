//! Telling the rows that an agent has deleted on record, as for an undo, from those that its database has lost.

use std::collections::BTreeSet;
use std::io;

use paneward_engine::SessionId;
use paneward_engine::agents::Queries;
use rusqlite::Connection;
use serde_json::Value;

use super::file::CopyFile;
use super::manifest::RowHistory;
use super::rows::{Row, copied_rows, database_error};
use crate::transcripts::History;

/// The ids of a session's rows that its agent has deleted on record.
#[derive(Default)]
pub(super) struct Deletions(BTreeSet<String>);

impl Deletions {
    /// `stored` is the session's history, as the connection sees it.
    pub(super) fn read(
        connection: &Connection,
        stored: &History,
        queries: &Queries,
        session: &SessionId,
    ) -> io::Result<Self> {
        // Not every version of the agent has the table of such records.
        if stored.chain.revisions() == 0 {
            return Ok(Self::default());
        }
        let mut select = connection.prepare(queries.deleted_rows).map_err(database_error)?;
        let found =
            select.query_map([session.as_str()], |row| row.get::<_, Option<String>>(0)).map_err(database_error)?;
        let ids: rusqlite::Result<_> = found.filter_map(Result::transpose).collect();
        Ok(Self(ids.map_err(database_error)?))
    }

    /// Whether the row was deleted, or refers to one that was.
    pub(super) fn include(&self, row: &Row) -> bool {
        row.values().filter_map(Value::as_str).any(|value| self.0.contains(value))
    }
}

impl RowHistory {
    /// Whether the chain and the count show no loss of what was copied.
    pub(super) fn is_covered_by(&self, stored: &History) -> bool {
        let has_messages = stored.chain.has(self.head) || stored.chain.revisions() > self.revisions;
        has_messages
            && stored.messages().held() >= self.messages.held()
            && (stored.diagnosis.is_healthy() || !self.is_healthy)
    }
}

/// Whether the database has all of the session's messages that the copy has, apart from those deleted on record.
pub(super) fn covers_copy(
    connection: &Connection,
    stored: &History,
    copy: &CopyFile,
    queries: &Queries,
) -> io::Result<bool> {
    let Some(copied) = &copy.subject().rows else { return Ok(true) };
    if !copied.is_covered_by(stored) {
        return Ok(false);
    }
    // A deletion breaks the chain, and later turns make up the count, so only the rows can show another loss.
    Ok(stored.chain.has(copied.head) || !has_lost_own_rows(connection, stored, copy, queries)?)
}

/// Whether the copy has a row of the session's messages that is neither in the database nor deleted on record.
pub(super) fn has_lost_own_rows(
    connection: &Connection,
    stored: &History,
    copy: &CopyFile,
    queries: &Queries,
) -> io::Result<bool> {
    let session = &copy.subject().session;
    let deletions = Deletions::read(connection, stored, queries, session)?;
    for table in queries.copied_tables {
        let Some(own) = queries.tables.iter().find(|own| own.name == table.name) else { continue };
        let query = format!("SELECT 1 FROM {} WHERE id = ?1", table.name);
        let mut select = connection.prepare(&query).map_err(database_error)?;
        for row in copied_rows(copy, table) {
            let row = row?;
            let is_own = row.get(own.key_column).and_then(Value::as_str) == Some(session.as_str());
            let id = row.get("id").and_then(Value::as_str);
            if is_own && !deletions.include(&row) && !select.exists([id]).map_err(database_error)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
