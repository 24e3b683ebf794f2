//! Conversations that are rows in an agent's SQLite database. Each read is one short read-only statement.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Queries;
use paneward_engine::{SessionId, Time};
use paneward_support::files::refuse_special_file;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Result, params};

use super::RecordSink;

/// In WAL mode a reader waits only while another process recovers the log.
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);
pub(crate) const MAGIC: &[u8] = b"SQLite format 3\0";

pub(crate) struct Database {
    connection: Connection,
    queries: &'static Queries,
}

pub(crate) struct Row {
    pub session: SessionId,
    pub born: Time,
    pub modified: Time,
    pub is_child: bool,
}

/// The files that a writer changes: the write-ahead log, or the journal if it keeps none.
pub(crate) fn side_files(path: &Utf8Path) -> [Utf8PathBuf; 2] {
    ["-wal", "-journal"].map(|suffix| format!("{path}{suffix}").into())
}

/// SQLite would wait for ever on a FIFO in place of the database or of one of its side files.
pub(crate) fn refuse_special_files(path: &Utf8Path) -> Result<()> {
    for file in side_files(path).into_iter().chain([path.to_owned()]) {
        if refuse_special_file(&file).is_err() {
            let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CANTOPEN);
            return Err(rusqlite::Error::SqliteFailure(code, Some(format!("{file} is not a regular file"))));
        }
    }
    Ok(())
}

/// `None` if it does not exist yet.
pub(crate) fn read_only(path: &Utf8Path) -> Result<Option<Connection>> {
    let Some(path) = path.canonicalize_utf8().ok().filter(|path| !path.is_dir()) else { return Ok(None) };
    refuse_special_files(&path)?;
    // Opened in the usual way, a database that nobody has open would gain files in the agent's home.
    let is_at_rest = !side_files(&path).iter().any(|file| file.exists());
    let escaped = path.as_str().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let uri = format!("file:{escaped}?immutable={}", u8::from(is_at_rest));
    let connection = Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(Some(connection))
}

pub(crate) fn history(connection: &Connection, queries: &Queries, session: &SessionId, take: RecordSink) -> Result<()> {
    // Both statements must see one state, or a message that is deleted between them counts twice or not at all.
    let _snapshot = connection.is_autocommit().then(|| connection.unchecked_transaction()).transpose()?;
    let removed = connection.prepare_cached(queries.removed).ok();
    for mut statement in [connection.prepare_cached(queries.history)?].into_iter().chain(removed) {
        let mut rows = statement.query([session.as_str()])?;
        while let Some(row) = rows.next()? {
            if take(String::from_utf8_lossy(&line(row, 0)?).as_bytes()).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

impl Database {
    /// `None` if it does not exist yet.
    pub(crate) fn open(path: &Utf8Path, queries: &'static Queries) -> Result<Option<Self>> {
        Ok(read_only(path)?.map(|connection| Self { connection, queries }))
    }

    pub(crate) fn sessions(&self, prefix: &str, limit: Option<u32>) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(self.queries.sessions)?;
        let rows = statement.query_map(params![prefix, limit.map_or(-1, i64::from)], |row| {
            let (born, modified, is_child) = (Time(row.get(1)?), Time(row.get(2)?), row.get(3)?);
            Ok(SessionId::parse(&row.get::<_, String>(0)?).map(|session| Row { session, born, modified, is_child }))
        })?;
        rows.filter_map(Result::transpose).collect()
    }

    /// The conversation's first record, and its birth.
    pub(crate) fn header(&self, session: &SessionId) -> Result<Option<(Vec<u8>, Time)>> {
        let mut statement = self.connection.prepare_cached(self.queries.header)?;
        statement.query_row([session.as_str()], |row| Ok((line(row, 0)?, Time(row.get(1)?)))).optional()
    }

    /// The position that many messages before the end, or 0 if there are no more.
    pub(crate) fn position(&self, session: &SessionId, back: u32) -> Result<u64> {
        let mut statement = self.connection.prepare_cached(self.queries.position)?;
        let position = statement.query_row(params![session.as_str(), back], |row| row.get::<_, i64>(0));
        Ok(position.optional()?.unwrap_or(0).max(0).cast_unsigned())
    }

    /// Visits the position, time and line of each record after a position.
    pub(crate) fn records(
        &self,
        session: &SessionId,
        after: u64,
        visit: &mut dyn FnMut(u64, Time, &[u8]),
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(self.queries.records)?;
        let after = if after == 0 { -1 } else { after.cast_signed() };
        let mut rows = statement.query(params![session.as_str(), after])?;
        while let Some(row) = rows.next()? {
            let at = Time(row.get(1).unwrap_or_default());
            visit(row.get::<_, i64>(0)?.max(0).cast_unsigned(), at, &line(row, 2)?);
        }
        Ok(())
    }

    pub(crate) fn history(&self, session: &SessionId, take: RecordSink) -> Result<()> {
        history(&self.connection, self.queries, session, take)
    }

    pub(crate) fn unanswered(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        self.connection.query_row(self.queries.unanswered, [session.as_str()], |row| line(row, 0)).optional()
    }

    /// The agent's version, if a query failed because the tables are not as it expects.
    pub(crate) fn unknown_schema(&self, error: &rusqlite::Error) -> Option<String> {
        let version = || self.connection.query_row(self.queries.version, [], |row| row.get(0)).unwrap_or_default();
        error.to_string().starts_with("no such ").then(version)
    }
}

fn line(row: &rusqlite::Row, column: usize) -> Result<Vec<u8>> {
    Ok([row.get_ref(column)?.as_bytes()?, b"\n"].concat())
}
