//! Reading a stored conversation from its start.

use std::io::{self, Read};
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::agents::{self, Agent, Store};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, SessionId, Turn, TurnList};
use paneward_support::Chunk;
use paneward_support::files::open_input;

use super::database::Database;
use super::files;
use super::source::Source;
use crate::Error;

pub(crate) const CHUNK_BYTES: usize = 128 * 1024;
/// A log whose header is not within this much has none.
pub(crate) const MAX_HEADER_BYTES: u64 = 4 << 20;

pub(crate) type RecordSink<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

pub(crate) fn open(path: &Utf8Path) -> io::Result<Box<dyn Read>> {
    let file = open_input(path)?;
    Ok(if files::is_compressed(path) { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

/// Passes on the conversation's lines in pieces, with an empty piece at the end of each log.
pub(crate) fn stream(agent: Option<AgentKind>, source: &Source, take: RecordSink) -> Result<(), Error> {
    match source {
        Source::Logs(logs) => {
            logs.iter().try_for_each(|log| stream_log(log, take).map_err(Error::io(format!("read {log}"))))
        }
        Source::Rows(path, session) => with_database(agent, path, |database| stream_rows(database, session, take)),
    }
}

pub(crate) fn with_database(
    agent: Option<AgentKind>,
    path: &Utf8Path,
    read: impl FnOnce(&Database) -> rusqlite::Result<()>,
) -> Result<(), Error> {
    let Some(Store::Database(queries)) = agent.and_then(|agent| Some(agents::profile(agent)?.store())) else {
        return Ok(());
    };
    let Some(database) = Database::open(path, queries).map_err(Error::database(path))? else { return Ok(()) };
    read(&database).map_err(|error| match database.unknown_schema(&error) {
        Some(version) => unsupported(path, &format!("the format of version {version}")),
        None => Error::database(path)(error),
    })
}

pub(crate) fn stream_log(log: &Utf8Path, take: RecordSink) -> io::Result<()> {
    let (mut file, mut chunk) = (open(log)?, Chunk::new(CHUNK_BYTES));
    loop {
        let length = file.read(&mut chunk)?;
        if take(&chunk[..length]).is_break() || length == 0 {
            return Ok(());
        }
    }
}

fn stream_rows(database: &Database, session: &SessionId, take: RecordSink) -> rusqlite::Result<()> {
    if database.header(session)?.is_some_and(|(header, _)| take(&header).is_continue()) {
        database.records(session, 0, &mut |_, _, record| _ = take(record))?;
        database.unanswered(session)?.iter().for_each(|record| _ = take(record));
    }
    Ok(())
}

fn unsupported(path: &Utf8Path, format: &str) -> Error {
    Error::usage(format!("{path} is in {format}, which paneward cannot read"), "upgrade paneward")
}

/// The first [`Fact::Header`], with the directory that the next one may add.
pub(crate) fn read_header(agent: AgentKind, source: &Source) -> Option<Fact> {
    let (mut scanner, mut header) = (Scanner::new(agents::profile(agent)?, Context::default()), None);
    let mut take = |chunk: &[u8]| {
        scanner.feed(chunk, &mut |fact, _| match (&mut header, fact) {
            (None, fact @ Fact::Header { .. }) => header = Some(fact),
            (Some(Fact::Header { cwd: known @ None, .. }), Fact::Header { cwd, .. }) => *known = cwd,
            _ => {}
        });
        if header.is_some() || scanner.fed() > MAX_HEADER_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    stream(Some(agent), source, &mut take).ok()?;
    header
}

pub struct Conversation {
    pub agent: AgentKind,
    pub session: Option<SessionId>,
    pub turns: Vec<Turn>,
    pub malformed: u64,
}

struct Reading {
    agent: AgentKind,
    scanner: Scanner,
    turns: TurnList,
    unsupported: Option<String>,
}

impl Reading {
    fn take(&mut self, chunk: &[u8]) {
        let mut emit = |fact, at| match fact {
            Fact::Unsupported { version } => self.unsupported = Some(version),
            fact => self.turns.push(fact, at),
        };
        if chunk.is_empty() { self.scanner.finish(&mut emit) } else { self.scanner.feed(chunk, &mut emit) }
    }

    fn is_recognized(&self) -> bool {
        self.scanner.session().is_some() || self.unsupported.is_some() || !self.turns.is_empty()
    }
}

/// Counts a conversation's turns in one pass. Each agent that it may belong to reads it until one knows it.
pub fn read_turns(agent: Option<AgentKind>, source: &Source) -> Result<Conversation, Error> {
    let start = |(agent, profile): (AgentKind, &'static dyn Agent)| Reading {
        agent,
        scanner: Scanner::new(profile, Context::default()),
        turns: TurnList::default(),
        unsupported: None,
    };
    let possible = agents::profiles().filter(|(kind, _)| agent.is_none_or(|wanted| wanted == *kind));
    let mut readings: Vec<_> = possible.map(start).collect();
    stream(agent, source, &mut |chunk| {
        readings.iter_mut().for_each(|reading| reading.take(chunk));
        if readings.iter().any(Reading::is_recognized) {
            readings.retain(Reading::is_recognized);
            readings.truncate(1);
        }
        ControlFlow::Continue(())
    })?;

    let is_its_log = |reading: &Reading| reading.is_recognized() || agent.is_some() && reading.scanner.fed() == 0;
    let Some(mut reading) = readings.into_iter().find(is_its_log) else {
        let known = agent.map_or("an agent".into(), |agent| agent.to_string());
        let hint = "give a conversation's id, its directory or its log; for Amplifier that is events.jsonl";
        return Err(Error::usage(format!("{} is not a log of {known} that paneward can read", source.path()), hint));
    };
    if let Some(version) = reading.unsupported {
        return Err(unsupported(source.path(), &version));
    }
    let (session, malformed) = (reading.scanner.session().cloned(), reading.scanner.take_malformed());
    Ok(Conversation { agent: reading.agent, session, turns: reading.turns.finish(), malformed })
}
