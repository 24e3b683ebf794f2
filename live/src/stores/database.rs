//! Reading sessions that are rows in an agent's SQLite database. No read keeps a writer waiting.

use std::io::Read;
use std::ops::ControlFlow;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Queries;
use paneward_engine::formats::transcript::Examiner;
use paneward_engine::{SessionId, Time};
use paneward_support::files::{open_regular, refuse_special_file};
use paneward_support::text::to_json;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Result, params};

use super::RecordSink;
use super::files::is_absent;

/// In WAL mode a reader waits only while another process recovers the log.
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);
const MAGIC: &[u8] = b"SQLite format 3\0";

/// Whether the file starts as an SQLite database does. One that cannot be read does not.
pub(crate) fn is_database(path: &Utf8Path) -> bool {
    let Ok(mut file) = open_regular(path) else { return false };
    let mut start = [0; MAGIC.len()];
    file.read_exact(&mut start).is_ok() && start == MAGIC
}

/// Whether the database has what sets this agent's apart from that of another with the same tables.
pub(super) fn has_signature(path: &Utf8Path, queries: &Queries) -> bool {
    let (Some(signature), Ok(Some(connection))) = (queries.signature, read_only(path)) else { return false };
    connection.query_row(signature, [], |_row| Ok(())).is_ok()
}

/// The files that a writer changes: the write-ahead log, or the rollback journal if the database keeps no such log.
pub(crate) fn side_files(path: &Utf8Path) -> [Utf8PathBuf; 2] {
    [format!("{path}-wal").into(), format!("{path}-journal").into()]
}

/// SQLite would wait for ever on a FIFO in place of the database or of one of its side files.
pub(crate) fn refuse_special_files(path: &Utf8Path) -> Result<()> {
    for file in side_files(path).into_iter().chain([path.to_owned()]) {
        if refuse_special_file(&file).is_err() {
            return Err(cannot_open(format!("{file} is not a regular file")));
        }
    }
    Ok(())
}

pub(crate) fn cannot_open(reason: String) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CANTOPEN), Some(reason))
}

/// Opens a database without changing anything in its directory. `None` if the database does not exist yet.
pub(crate) fn read_only(path: &Utf8Path) -> Result<Option<Connection>> {
    let path = match path.canonicalize_utf8() {
        Ok(path) if path.is_dir() => return Ok(None),
        Ok(path) => path,
        Err(error) if is_absent(&error) => return Ok(None),
        // A database that cannot be reached must not pass for an empty one.
        Err(error) => return Err(cannot_open(error.to_string())),
    };
    refuse_special_files(&path)?;
    // A database that nobody has open would gain side files in the agent's home, unless it is opened as immutable.
    let is_in_use = side_files(&path).iter().any(|file| file.exists());
    let immutable = if is_in_use { 0 } else { 1 };
    let escaped = path.as_str().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let uri = format!("file:{escaped}?immutable={immutable}");
    let connection = Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(Some(connection))
}

/// Feeds the examiner all that bears on what a resume loads.
pub(crate) fn examine(
    connection: &Connection,
    queries: &Queries,
    session: &SessionId,
    examiner: &mut Examiner,
) -> Result<()> {
    // All statements must see one state, or a message that is deleted between them counts twice or not at all.
    let _transaction = if connection.is_autocommit() { Some(connection.unchecked_transaction()?) } else { None };
    let Some((header, _created)) = header(connection, queries, session)? else { return Ok(()) };
    examiner.feed(&header);
    feed_lines(connection, queries.history, [session.as_str()], examiner)?;
    for query in queries.history_notes {
        unless_absent(feed_lines(connection, query, [session.as_str()], examiner))?;
    }
    let suspects = examiner.suspect_messages();
    if !suspects.is_empty() {
        unless_absent(feed_lines(connection, queries.copies, [session.as_str(), &to_json(&suspects)], examiner))?;
    }
    Ok(())
}

fn feed_lines(connection: &Connection, query: &str, parameters: impl Params, examiner: &mut Examiner) -> Result<()> {
    stream_lines(connection, query, parameters, &mut |line| {
        examiner.feed(line);
        ControlFlow::Continue(())
    })
}

/// Passes the sink the first column of each row, as a line.
fn stream_lines(connection: &Connection, query: &str, parameters: impl Params, sink: RecordSink) -> Result<()> {
    let mut statement = connection.prepare_cached(query)?;
    let mut rows = statement.query(parameters)?;
    while let Some(row) = rows.next()? {
        let line = column_as_line(row, 0)?;
        if sink(String::from_utf8_lossy(&line).as_bytes()).is_break() {
            break;
        }
    }
    Ok(())
}

/// For a query whose table or column not every version of the agent has.
fn unless_absent(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if lacks_table_or_column(&error) => Ok(()),
        result => result,
    }
}

fn lacks_table_or_column(error: &rusqlite::Error) -> bool {
    error.to_string().starts_with("no such ")
}

fn header(connection: &Connection, queries: &Queries, session: &SessionId) -> Result<Option<(Vec<u8>, Time)>> {
    let mut statement = connection.prepare_cached(queries.header)?;
    statement.query_row([session.as_str()], |row| Ok((column_as_line(row, 0)?, Time(row.get(1)?)))).optional()
}

/// An agent's database, with the queries that read it.
pub(crate) struct Database {
    connection: Connection,
    queries: &'static Queries,
}

/// A session, as a listing shows it.
pub(crate) struct Row {
    pub session: SessionId,
    pub born: Time,
    pub modified: Time,
    /// The session is a sub-agent's.
    pub is_child: bool,
}

impl Database {
    /// `None` if the database does not exist yet.
    pub(crate) fn open(path: &Utf8Path, queries: &'static Queries) -> Result<Option<Self>> {
        let Some(connection) = read_only(path)? else { return Ok(None) };
        Ok(Some(Self { connection, queries }))
    }

    /// The sessions whose id starts with `prefix`, the latest changed first. A row without a valid id is left out.
    pub(crate) fn sessions(&self, prefix: &str, limit: Option<u32>) -> Result<Vec<Row>> {
        // SQLite takes a negative limit as none.
        let limit = limit.map_or(-1, i64::from);
        let mut statement = self.connection.prepare_cached(self.queries.sessions)?;
        let mut rows = statement.query(params![prefix, limit])?;
        let mut sessions = Vec::new();
        while let Some(row) = rows.next()? {
            let id: String = row.get(0)?;
            let born = Time(row.get(1)?);
            let modified = Time(row.get(2)?);
            let is_child = row.get(3)?;
            if let Some(session) = SessionId::parse(&id) {
                sessions.push(Row { session, born, modified, is_child });
            }
        }
        Ok(sessions)
    }

    /// The session's first record, and the time at which the session was created.
    pub(crate) fn header(&self, session: &SessionId) -> Result<Option<(Vec<u8>, Time)>> {
        header(&self.connection, self.queries, session)
    }

    /// The position that lies `messages_back` messages before the end, or 0 if the session is shorter than that.
    pub(crate) fn position(&self, session: &SessionId, messages_back: u32) -> Result<u64> {
        let mut statement = self.connection.prepare_cached(self.queries.position)?;
        let position = statement.query_row(params![session.as_str(), messages_back], position_of).optional()?;
        Ok(position.unwrap_or(0))
    }

    /// Visits the position, time and line of each record after a position. With 0, every record is visited.
    pub(crate) fn records(
        &self,
        session: &SessionId,
        after: u64,
        visit: &mut dyn FnMut(u64, Time, &[u8]),
    ) -> Result<()> {
        let mut statement = match (self.connection.prepare_cached(self.queries.records), self.queries.older_records) {
            (Err(error), Some(older)) if lacks_table_or_column(&error) => self.connection.prepare_cached(older)?,
            (prepared, _) => prepared?,
        };
        let after = if after == 0 { -1 } else { after.cast_signed() };
        let mut rows = statement.query(params![session.as_str(), after])?;
        while let Some(row) = rows.next()? {
            // A record without a valid time is still a record. Its position orders it.
            let at = Time(row.get(1).unwrap_or_default());
            visit(position_of(row)?, at, &column_as_line(row, 2)?);
        }
        Ok(())
    }

    /// Passes the sink a line for each message of the session, and for each part of one.
    pub(crate) fn history(&self, session: &SessionId, sink: RecordSink) -> Result<()> {
        stream_lines(&self.connection, self.queries.history, [session.as_str()], sink)
    }

    /// Passes the sink the data of each message of the session, the latest first.
    pub(crate) fn latest_messages(&self, session: &SessionId, sink: RecordSink) -> Result<()> {
        stream_lines(&self.connection, self.queries.latest_messages, [session.as_str()], sink)
    }

    /// Visits the session's id and the stored JSON of every row that has text.
    pub(crate) fn all_texts(&self, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        self.visit_all(self.queries.texts, visit)
    }

    /// Visits the session's id and the data of every message.
    pub(crate) fn all_messages(&self, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        self.visit_all(self.queries.messages, visit)
    }

    fn visit_all(&self, query: &str, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        let mut statement = self.connection.prepare(query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            // A value of another type is damage, which `diagnose` reports.
            visit(row.get_ref(0)?.as_str().unwrap_or_default(), row.get_ref(1)?.as_bytes().unwrap_or_default());
        }
        Ok(())
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The record of a last prompt that has no reply yet.
    pub(crate) fn unanswered(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        self.connection.query_row(self.queries.unanswered, [session.as_str()], |row| column_as_line(row, 0)).optional()
    }

    /// The agent's version, if a query failed because a table or a column is missing.
    pub(crate) fn unknown_schema(&self, error: &rusqlite::Error) -> Option<String> {
        if !lacks_table_or_column(error) {
            return None;
        }
        // The version only adds to a message, and an unknown schema may not have it either.
        Some(self.connection.query_row(self.queries.version, [], |row| row.get(0)).unwrap_or_default())
    }
}

/// The position in a row's first column.
fn position_of(row: &rusqlite::Row) -> Result<u64> {
    let position: i64 = row.get(0)?;
    Ok(position.max(0).cast_unsigned())
}

fn column_as_line(row: &rusqlite::Row, column: usize) -> Result<Vec<u8>> {
    Ok([row.get_ref(column)?.as_bytes()?, b"\n"].concat())
}
