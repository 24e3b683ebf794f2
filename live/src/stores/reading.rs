//! Streaming a stored session's records from its start, whichever kind of store it is in.

use std::io::{self, Read};
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::agents::{self, Store};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, SessionId, Time};
use paneward_support::Chunk;
use paneward_support::files::open_input;

use super::database::Database;
use super::document::{DocumentReader, is_document};
use super::files;
use super::source::Source;
use crate::Error;

pub(crate) const CHUNK_BYTES: usize = 128 * 1024;
/// A listing needs only the first records of each log.
const FIRST_CHUNK_BYTES: usize = 8 * 1024;
/// A log whose header is not within this much has none.
pub(crate) const MAX_HEADER_BYTES: u64 = 4 << 20;

/// Receives JSON lines in chunks, which need not end at a line's end, and says whether it wants more.
pub(crate) type RecordSink<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

/// Opens a log, and decompresses or converts it if need be.
pub(crate) fn open(path: &Utf8Path) -> io::Result<Box<dyn Read>> {
    let file = open_input(path)?;
    if is_document(path) {
        return Ok(Box::new(DocumentReader::new(file)));
    }
    if files::is_compressed(path) { Ok(Box::new(zstd::Decoder::new(file)?)) } else { Ok(Box::new(file)) }
}

/// Passes the session's lines to the sink, with an empty chunk at the end of each log.
pub(crate) fn stream(agent: Option<AgentKind>, source: &Source, sink: RecordSink) -> Result<(), Error> {
    match source {
        Source::Logs(logs) => {
            for log in logs {
                stream_log(log, sink).map_err(Error::io(format!("read {log}")))?;
            }
            Ok(())
        }
        Source::Rows(path, session) => with_database(agent, path, |database| stream_rows(database, session, sink)),
    }
}

/// Passes one log to the sink, with an empty chunk at its end.
pub(crate) fn stream_log(log: &Utf8Path, sink: RecordSink) -> io::Result<()> {
    let mut file = open(log)?;
    let mut chunk = Chunk::new(FIRST_CHUNK_BYTES);
    loop {
        let length = file.read(&mut chunk)?;
        if sink(&chunk[..length]).is_break() || length == 0 {
            return Ok(());
        }
        if chunk.len() < CHUNK_BYTES {
            chunk = Chunk::new(CHUNK_BYTES);
        }
    }
}

/// The sink can stop the stream only at the header. A query for the records always runs to its end.
fn stream_rows(database: &Database, session: &SessionId, sink: RecordSink) -> rusqlite::Result<()> {
    let Some((header, _created)) = database.header(session)? else { return Ok(()) };
    if sink(&header).is_break() {
        return Ok(());
    }
    let mut send = |record: &[u8]| {
        let _wants_more = sink(record);
    };
    database.records(session, 0, &mut |_position, _time, record| send(record))?;
    if let Some(record) = database.unanswered(session)? {
        send(&record);
    }
    Ok(())
}

/// Opens the agent's database and runs `read` on it. `read` is not run if there is no such database.
pub(crate) fn with_database(
    agent: Option<AgentKind>,
    path: &Utf8Path,
    read: impl FnOnce(&Database) -> rusqlite::Result<()>,
) -> Result<(), Error> {
    let Some(profile) = agent.and_then(agents::profile) else { return Ok(()) };
    let Store::Database(queries) = profile.store() else { return Ok(()) };
    let Some(database) = Database::open(path, queries).map_err(Error::database(path))? else { return Ok(()) };
    read(&database).map_err(|error| match database.unknown_schema(&error) {
        Some(version) => unsupported_format(path, &format!("the format of version {version}")),
        None => Error::database(path)(error),
    })
}

pub(super) fn unsupported_format(path: &Utf8Path, format: &str) -> Error {
    Error::usage(format!("{path} is in {format}, which paneward cannot read"), "upgrade paneward")
}

/// The session's first [`Fact::Header`]. If that names no directory, a later header in the same chunk may add one.
///
/// `None` if there is no header or it cannot be read, which callers must take as "unknown".
pub(crate) fn read_header(agent: AgentKind, source: &Source) -> Option<Fact> {
    let mut scanner = Scanner::new(agents::profile(agent)?, Context::default());
    let mut header = None;
    let result = stream(Some(agent), source, &mut |chunk| {
        scanner.feed(chunk, &mut |fact, _time| merge_header(&mut header, fact));
        if header.is_some() || scanner.fed() > MAX_HEADER_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if let Err(error) = result {
        tracing::debug!(%error, "cannot read a session's header");
        return None;
    }
    header
}

fn merge_header(header: &mut Option<Fact>, fact: Fact) {
    match header {
        None if matches!(fact, Fact::Header { .. }) => *header = Some(fact),
        Some(Fact::Header { cwd, .. }) if cwd.is_none() => {
            if let Fact::Header { cwd: later_cwd, .. } = fact {
                *cwd = later_cwd;
            }
        }
        _ => {}
    }
}

/// What a log shows of its first turn.
pub(crate) enum FirstTurn {
    /// The log is whole, and has nothing but its header.
    NotYet,
    /// By the wall clock. `None` if that cannot be read.
    At(Option<Time>),
}

/// For an agent that [has blank logs](agents::Layout::has_blank_logs).
pub(crate) fn read_first_turn(agent: AgentKind, log: &Utf8Path) -> FirstTurn {
    let Some(profile) = agents::profile(agent) else { return FirstTurn::At(None) };
    let mut scanner = Scanner::new(profile, Context::default());
    let mut first = None;
    let result = stream_log(log, &mut |chunk| {
        scanner.feed(chunk, &mut |fact, at| {
            if !matches!(fact, Fact::Header { .. }) {
                first.get_or_insert(at.filter(|_| fact.is_start()));
            }
        });
        if first.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    match first {
        None if result.is_ok() && scanner.take_malformed() == 0 => FirstTurn::NotYet,
        first => FirstTurn::At(first.flatten()),
    }
}
