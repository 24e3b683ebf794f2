//! Reading the calls to a model that a conversation has logged.

use std::collections::BTreeMap;

use camino::Utf8Path;
use memchr::memmem::Finder;
use paneward_engine::formats::usage::{Meter, ModelCall, UsageLog};
use paneward_engine::json::{Json, Tape};
use paneward_engine::{AgentKind, agents};

use super::catalog::{Conversation, Extent, Opened};
use super::lines::{LineReader, damaged_rows_error};
use super::logs::Holds;
use crate::Error;
use crate::stores::with_database;
use crate::transcripts::JSON_DEPTH;

/// Takes the lines of one log.
pub(super) struct CallReader {
    meter: &'static dyn Meter,
    marks: Vec<Finder<'static>>,
    log: UsageLog,
}

impl CallReader {
    /// `None` if the agent has no meter, or the log no usage.
    pub(super) fn new(agent: AgentKind, holds: Holds) -> Option<Self> {
        let meter = agents::profile(agent)?.meter()?;
        match holds {
            Holds::Messages | Holds::ToolOutput => return None,
            Holds::SubAgent if meter.logs_sub_agents_calls() => return None,
            Holds::SubAgent | Holds::Events | Holds::MessagesAndEvents => {}
        }
        let marks = meter.marks().iter().map(|mark| Finder::new(*mark)).collect();
        Some(Self { meter, marks, log: UsageLog::default() })
    }

    pub(super) fn into_calls(self) -> Vec<ModelCall> {
        self.log.calls
    }
}

impl LineReader for CallReader {
    fn wants(&mut self, line: &[u8]) -> bool {
        // A torn line may have lost its mark, and must be reported.
        let is_torn = line.trim_ascii_end().last().is_some_and(|last| *last != b'}');
        is_torn || self.marks.iter().any(|mark| mark.find(line).is_some())
    }

    fn take_record(&mut self, record: Json, _line: u64) {
        self.meter.read_usage(record, &mut self.log);
    }
}

/// The calls in all that can be read of a conversation in files or in a copy.
pub(super) fn read_calls(conversation: &Conversation, on_error: &mut dyn FnMut(Error)) -> Vec<ModelCall> {
    let Some(mut opened) = conversation.open(Extent::Everything).map_err(&mut *on_error).ok().flatten() else {
        return Vec::new();
    };
    opened.unlisted.take().into_iter().for_each(&mut *on_error);
    check_events_exist(&opened).unwrap_or_else(&mut *on_error);
    let mut calls = read_copied_rows(&opened, on_error);
    for log in &opened.logs {
        if let Some(mut reader) = CallReader::new(conversation.agent(), log.holds) {
            log.read(&mut reader).unwrap_or_else(&mut *on_error);
            calls.extend(reader.into_calls());
        }
    }
    calls
}

/// Fails if a conversation has messages, and lacks the log beside them that would have its calls.
pub(super) fn check_events_exist(opened: &Opened) -> Result<(), Error> {
    let log_of = |holds| opened.logs.iter().find(|log| log.holds == holds).map(|log| log.path.as_path());
    let (Some(messages), Some(events)) = (log_of(Holds::Messages), log_of(Holds::Events)) else { return Ok(()) };
    let has_content = |path: &Utf8Path| path.metadata().is_ok_and(|file| file.len() > 0);
    if opened.transcript.profile.meter().is_some() && has_content(messages) && !has_content(events) {
        let problem = format!("{events} is missing or empty, so its conversation's tokens are unknown");
        return Err(Error::failed(problem, "if the agent has written it, `paneward recover` may have it"));
    }
    Ok(())
}

/// The calls in a copy of rows, which has only one session and its sub-agents. Any other conversation has none.
pub(super) fn read_copied_rows(opened: &Opened, on_error: &mut dyn FnMut(Error)) -> Vec<ModelCall> {
    let transcript = &opened.transcript;
    if opened.copy.is_none() || !transcript.is_in_database() {
        return Vec::new();
    }
    read_database(transcript.agent, &transcript.entry, on_error).into_values().flatten().collect()
}

/// The calls of each session in all that can be read of a database.
pub(super) fn read_database(
    agent: AgentKind,
    path: &Utf8Path,
    on_error: &mut dyn FnMut(Error),
) -> BTreeMap<String, Vec<ModelCall>> {
    let Some(meter) = agents::profile(agent).and_then(|profile| profile.meter()) else { return BTreeMap::new() };
    let mut sessions: BTreeMap<String, UsageLog> = BTreeMap::new();
    let mut tape = Tape::new(JSON_DEPTH);
    let mut damaged_rows = 0;
    let mut visit = |session: &str, data: &[u8]| match tape.parse(data) {
        Some(message) => meter.read_usage(message, sessions.entry(session.to_owned()).or_default()),
        None => damaged_rows += 1,
    };
    match with_database(Some(agent), path, |database| database.all_messages(&mut visit)) {
        Err(error) => on_error(error),
        Ok(()) if damaged_rows > 0 => on_error(damaged_rows_error(path, damaged_rows)),
        Ok(()) => {}
    }
    sessions.into_iter().map(|(session, log)| (session, log.calls)).collect()
}
