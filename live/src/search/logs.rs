//! The files that hold one conversation, and what is read from each.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Agent;

use super::lines::{LineReader, read_lines};
use crate::Error;
use crate::stores::{self, files};
use crate::transcripts::Transcript;

/// Directories of sub-agents' logs are followed this deep.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Messages,
    /// The log of an agent that keeps its messages in another file.
    Usage,
    MessagesAndUsage,
    SubAgent,
}

impl Holds {
    pub(super) fn has_own_messages(self) -> bool {
        matches!(self, Self::Messages | Self::MessagesAndUsage)
    }
}

pub(super) struct Log {
    pub path: Utf8PathBuf,
    pub holds: Holds,
}

impl Log {
    /// A file that does not exist has no lines, as before a session's first turn.
    pub(super) fn read(&self, reader: &mut impl LineReader) -> Result<(), Error> {
        let path = &self.path;
        let stream = |sink: stores::RecordSink| match stores::stream_log(path, sink) {
            Err(error) if !files::is_absent(&error) => Err(Error::io(format!("read {path}"))(error)),
            _ => Ok(()),
        };
        read_lines(path, stream, reader)
    }
}

/// The session's own files, for an agent that has files. `entries` are those of its parts, in order.
pub(super) fn own_logs(transcript: &Transcript, entries: &[Utf8PathBuf]) -> Vec<Log> {
    let Some(layout) = transcript.layout() else { return Vec::new() };
    let mut logs = Vec::new();
    for entry in entries {
        let files = layout.files(entry);
        match files.history {
            Some(history) if history != files.log => {
                logs.push(Log { path: history, holds: Holds::Messages });
                logs.push(Log { path: files.log, holds: Holds::Usage });
            }
            _ => logs.push(Log { path: files.log, holds: Holds::MessagesAndUsage }),
        }
    }
    logs
}

/// The logs of sub-agents that are no sessions of their own.
pub(super) fn sub_agent_logs(transcript: &Transcript) -> Result<Vec<Log>, Error> {
    let (Some(layout), Some(session)) = (transcript.layout(), &transcript.session) else { return Ok(Vec::new()) };
    let mut logs = Vec::new();
    if let Some(directory) = layout.sub_agent_directory(&transcript.entry, session) {
        collect_logs(&directory, MAX_DEPTH, &mut logs)?;
    }
    Ok(logs)
}

fn collect_logs(directory: &Utf8Path, depth_left: usize, logs: &mut Vec<Log>) -> Result<(), Error> {
    let mut failure = None;
    let mut paths = files::list_directory(directory, &mut |_directory, error| failure = Some(error));
    if let Some(error) = failure {
        return Err(Error::io(format!("list {directory}"))(error));
    }
    paths.sort();
    for path in paths {
        if path.extension() == Some("jsonl") {
            logs.push(Log { path, holds: Holds::SubAgent });
        } else if path.extension().is_none() && depth_left > 0 {
            collect_logs(&path, depth_left - 1, logs)?;
        }
    }
    Ok(())
}

/// Whether paneward knows no more of the agent's transcript than that it has lines.
pub(super) fn is_plain_text(agent: &dyn Agent) -> bool {
    agent.repair().is_some_and(|repair| repair.is_plain_text())
}
