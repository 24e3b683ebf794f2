//! Planning which rows come back from a copy, and making the agent's database again if that is gone.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Queries;
use paneward_engine::formats::transcript::Mode;
use rusqlite::{Connection, ErrorCode};

use super::comparison::Finding;
use super::file::CopyFile;
use super::row_deletions::{Deletions, covers_copy};
use super::rows::{
    Conflict, Row, RowWriter, copied_rows, create_tables, database_error, schema_in, schema_of, visit_lost_child_rows,
    visit_rows,
};
use super::unpacking::Unpacked;
use crate::Error;
use crate::stores::database;
use crate::transcripts::{History, Transcript, TranscriptEditor, move_to_backup};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct RowRecovery {
    pub finding: Finding,
    queries: &'static Queries,
    change: Change,
}

enum Change {
    Nothing,
    /// Only rows of sub-agents are added.
    Children,
    /// A database with the session as it is to be.
    Messages(Box<Unpacked>),
}

/// The agent's database as it was found.
struct Present {
    /// Has a read transaction open.
    connection: Connection,
    schema: Vec<String>,
    history: History,
}

impl Present {
    /// Whether the agent would refuse its own row with this id, even if that parses.
    fn has_invalid_version_of(&self, row: &Row) -> bool {
        let Some(id) = row.get("id").and_then(|id| id.as_str()) else { return false };
        let mut findings = self.history.diagnosis.findings.iter();
        findings.any(|finding| finding.mode == Mode::InvalidRow && finding.id.as_deref() == Some(id))
    }
}

impl RowRecovery {
    pub(super) fn plan(
        copy: &CopyFile,
        transcript: &Transcript,
        queries: &'static Queries,
        prefers_copy: bool,
    ) -> Result<Self, Error> {
        let unchanged = |finding| Ok(Self { finding, queries, change: Change::Nothing });
        let Some(copied) = &copy.subject().rows else { return unchanged(Finding::default()) };
        let present = read_present(transcript)?;
        let stored = present.as_ref().map(|present| present.history.clone()).unwrap_or_default();
        let cannot_merge = || Error::io(format!("compare {} with its copy", transcript.entry));
        let is_covered = match &present {
            Some(present) => covers_copy(&present.connection, &stored, copy, queries).map_err(cannot_merge())?,
            None => copied.is_covered_by(&stored),
        };
        if is_covered {
            let Some(present) = present else { return unchanged(Finding::default()) };
            if !has_lost_child_rows(&present.connection, copy, queries).map_err(cannot_merge())? {
                return unchanged(Finding::default());
            }
            return Ok(Self { finding: Finding::default(), queries, change: Change::Children });
        }

        let mut merged = merge(copy, queries, present.as_ref(), true).map_err(cannot_merge())?;
        let mut after = merged.transcript.history()?;
        let has_diverged = !copied.is_covered_by(&after);
        let mut messages = after.messages().held().saturating_sub(stored.messages().held());
        if has_diverged && !prefers_copy {
            return unchanged(Finding { has_diverged, ..Finding::default() });
        }
        if has_diverged {
            merged = merge(copy, queries, present.as_ref(), false).map_err(cannot_merge())?;
            after = merged.transcript.history()?;
            messages = after.chain.messages_after_start_shared_with(&stored.chain);
        }
        Ok(Self { finding: Finding { messages, has_diverged }, queries, change: Change::Messages(Box::new(merged)) })
    }

    pub(super) fn paths(&self, transcript: &Transcript) -> Vec<Utf8PathBuf> {
        if matches!(self.change, Change::Nothing) { Vec::new() } else { vec![transcript.entry.clone()] }
    }

    /// What the session would hold afterwards. `None` if its own messages would stay as they are.
    pub(super) fn history_after(&self) -> Result<Option<History>, Error> {
        match &self.change {
            Change::Messages(merged) => merged.transcript.history().map(Some),
            Change::Nothing | Change::Children => Ok(None),
        }
    }

    /// Returns the backups.
    pub(super) fn carry_out(
        self,
        editor: &TranscriptEditor,
        copy: &CopyFile,
        transcript: &Transcript,
    ) -> Result<Vec<Utf8PathBuf>, Error> {
        let wanted = match &self.change {
            Change::Nothing => return Ok(Vec::new()),
            Change::Children => None,
            Change::Messages(merged) => Some(&*merged.transcript.entry),
        };
        editor.put_back_rows(transcript, wanted, || {
            let path = &transcript.entry;
            let backups = clear_away_ruin(path)?;
            put_supporting_rows(path, copy, self.queries)?;
            Ok(backups)
        })
    }
}

fn has_lost_child_rows(connection: &Connection, copy: &CopyFile, queries: &Queries) -> io::Result<bool> {
    let mut has_lost_one = false;
    for table in queries.copied_tables {
        visit_lost_child_rows(connection, copy, table, &mut |_row| {
            has_lost_one = true;
            Ok(())
        })?;
    }
    Ok(has_lost_one)
}

/// `None` if there is no database, or it has no tables, or the file is no database any more.
fn read_present(transcript: &Transcript) -> Result<Option<Present>, Error> {
    let path = &transcript.entry;
    let Some(connection) = database::read_only(path).map_err(Error::database(path))? else { return Ok(None) };
    let schema = match connection.execute_batch("BEGIN").and_then(|()| schema_of(&connection)) {
        Ok(schema) if schema.is_empty() => return Ok(None),
        Ok(schema) => schema,
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => return Ok(None),
        Err(error) => return Err(explain_unreadable(&connection, path, Error::database(path)(error))),
    };
    let history = transcript.history_in(&connection).map_err(|error| explain_unreadable(&connection, path, error))?;
    Ok(Some(Present { connection, schema, history }))
}

/// A corrupt database may still hold conversations that have no copy, so only the user may give it up.
fn explain_unreadable(connection: &Connection, path: &Utf8Path, error: Error) -> Error {
    let is_corrupt = match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(verdict) => verdict != "ok",
        Err(cause) => cause.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt),
    };
    if !is_corrupt {
        return error;
    }
    let hint = "mend it with sqlite3's `.recover`, or move it away; `paneward recover` then puts the conversation back";
    Error::failed(format!("the database {path} is corrupt"), hint)
}

/// A database with the copy's rows, and with `keeps_present` also those of the agent's that are as new and whole.
/// What the agent has deleted on record then stays deleted.
fn merge(copy: &CopyFile, queries: &Queries, present: Option<&Present>, keeps_present: bool) -> io::Result<Unpacked> {
    let merged = Unpacked::empty(copy)?;
    let schema = match present {
        Some(present) => present.schema.clone(),
        None => schema_in(copy)?,
    };
    let connection = merged.create_database(&schema)?;
    let deletions = match present.filter(|_| keeps_present) {
        Some(present) => Deletions::read(&present.connection, &present.history, queries, &copy.subject().session)?,
        None => Deletions::default(),
    };
    for table in queries.copied_tables {
        if let Some(present) = present.filter(|_| keeps_present) {
            let writer = RowWriter::new(&connection, table).map_err(database_error)?;
            let mut put = |row| writer.put(&row, Conflict::Replace).map_err(database_error);
            visit_rows(&present.connection, queries, table, &copy.subject().session, &mut put)?;
        }
        let writer = RowWriter::new(&connection, table).map_err(database_error)?;
        for row in copied_rows(copy, table) {
            let row = row?;
            if deletions.include(&row) {
                continue;
            }
            let is_refused = present.is_some_and(|present| present.has_invalid_version_of(&row));
            let conflict = if is_refused { Conflict::Replace } else { Conflict::KeepLater };
            writer.put(&row, conflict).map_err(database_error)?;
        }
    }
    connection.execute_batch("COMMIT").map_err(database_error)?;
    Ok(merged)
}

/// Moves away a file that is no database, and a log whose database is gone, which SQLite would delete.
fn clear_away_ruin(path: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    if database::is_database(path) {
        return Ok(Vec::new());
    }
    let [wal, journal] = database::side_files(path);
    let mut backups = Vec::new();
    for file in [path.to_owned(), wal, journal, format!("{path}-shm").into()] {
        if file.exists() {
            backups.push(move_to_backup(&file, "recover")?);
        }
    }
    Ok(backups)
}

/// Puts back all but the session's own messages: the tables if there are none, its project, and its sub-agents.
fn put_supporting_rows(path: &Utf8Path, copy: &CopyFile, queries: &Queries) -> io::Result<()> {
    let is_new_file = !path.exists();
    if is_new_file {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        File::options().write(true).create_new(true).mode(0o600).open(path)?;
    }
    database::refuse_special_files(path).map_err(database_error)?;
    let connection = Connection::open(path).map_err(database_error)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(database_error)?;
    if is_new_file {
        // A kill would leave a rollback journal, and no reader can open a database that has one to roll back.
        connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL").map_err(database_error)?;
    }
    // A row is replaced by deleting it first, which must not cascade.
    connection
        .execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL; BEGIN IMMEDIATE")
        .map_err(database_error)?;
    let is_new = schema_of(&connection).map_err(database_error)?.is_empty();
    if is_new {
        create_tables(&connection, &schema_in(copy)?)?;
    }

    let session = copy.subject().session.as_str();
    for table in queries.copied_tables.iter().filter(|table| is_new || !table.describes_schema) {
        let own_key = queries.tables.iter().find(|own| own.name == table.name).map(|own| own.key_column);
        let writer = RowWriter::new(&connection, table).map_err(database_error)?;
        for row in copied_rows(copy, table) {
            let row = row?;
            if own_key.is_none_or(|key| row.get(key).and_then(|key| key.as_str()) != Some(session)) {
                writer.put(&row, Conflict::KeepLater).map_err(database_error)?;
            }
        }
    }
    connection.execute_batch("COMMIT").map_err(database_error)
}
