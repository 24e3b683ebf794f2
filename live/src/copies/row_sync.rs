//! Bringing a copy up to date with a session's rows in an agent's database.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use camino::Utf8PathBuf;
use paneward_engine::agents::Queries;
use rusqlite::Connection;

use super::comparison::{read_from_start, shared_length};
use super::file::CopyFile;
use super::file_sync::Progress;
use super::manifest::{Kind, RowHistory, StreamInfo, Subject};
use super::row_deletions::covers_copy;
use super::rows::{SCHEMA, database_error, schema_of, visit_lost_child_rows, visit_rows, write_line};
use crate::stores::database;
use crate::transcripts::{History, Transcript};

impl RowHistory {
    fn of(history: &History) -> Self {
        let (head, revisions) = (history.chain.head(), history.chain.revisions());
        Self { head, revisions, messages: history.messages(), is_healthy: history.diagnosis.is_healthy() }
    }
}

/// Writes the rows that have changed, and commits nothing.
pub(super) fn write(copy: &mut CopyFile, transcript: &Transcript, queries: &Queries) -> io::Result<Progress> {
    let Some(connection) = database::read_only(&transcript.entry).map_err(database_error)? else {
        return Ok(Progress::Done);
    };
    // One transaction makes sure that the rows which are judged are the ones that are copied.
    connection.execute_batch("BEGIN").map_err(database_error)?;
    let stored = transcript.history_in(&connection).map_err(io::Error::other)?;
    if stored.diagnosis.entries == 0 {
        return Ok(Progress::Done);
    }
    if !covers_copy(&connection, &stored, copy, queries)? {
        return Ok(Progress::Diverged);
    }
    write_tables(copy, &connection, queries)?;
    copy.set_subject(Subject { rows: Some(RowHistory::of(&stored)), ..copy.subject().clone() });
    Ok(Progress::Done)
}

fn write_tables(copy: &mut CopyFile, connection: &Connection, queries: &Queries) -> io::Result<()> {
    let schema = schema_of(connection).map_err(database_error)?;
    replace_stream(copy, SCHEMA, |_copy, out| schema.iter().try_for_each(|statement| write_line(out, statement)))?;
    let session = copy.subject().session.clone();
    for table in queries.copied_tables {
        replace_stream(copy, table.name, |copy, out| {
            let mut write_row = |row| write_line(out, &row);
            visit_rows(connection, queries, table, &session, &mut write_row)?;
            visit_lost_child_rows(connection, copy, table, &mut write_row)
        })?;
    }
    Ok(())
}

/// Only what follows the first difference is written.
fn replace_stream(
    copy: &mut CopyFile,
    name: &str,
    fill: impl FnOnce(&CopyFile, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(tempfile::tempfile_in(copy.directory())?);
    fill(copy, &mut out)?;
    let mut contents = out.into_inner()?;
    let shared = shared_length(copy.read(name), read_from_start(&contents)?)?;
    contents.seek(SeekFrom::Start(shared))?;
    copy.write(name, shared, contents)?;
    copy.set_info(name, StreamInfo { kind: Kind::Rows, folder: Utf8PathBuf::new(), stamp: None, cursor: None });
    Ok(())
}
