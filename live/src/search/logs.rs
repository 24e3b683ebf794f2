//! The files that hold one conversation, and what is read from each.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Agent;
use paneward_engine::formats::search::Source;

use super::lines::{LineReader, read_lines};
use crate::Error;
use crate::stores::{self, files};
use crate::transcripts::Transcript;

/// Directories of sub-agents' logs are followed this deep.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// The transcript of an agent that keeps a log of events beside it.
    Messages,
    Events,
    MessagesAndEvents,
    SubAgent,
    /// The output of one call to a tool, as text.
    ToolOutput,
}

impl Holds {
    pub(super) fn source(self) -> Source {
        match self {
            Self::Messages | Self::MessagesAndEvents => Source::Transcript,
            Self::Events => Source::Events,
            Self::SubAgent | Self::ToolOutput => Source::Tool,
        }
    }

    /// Whether paneward knows no more of such a file than that it has lines.
    pub(super) fn is_plain_text(self, agent: &dyn Agent) -> bool {
        self == Self::ToolOutput || (self == Self::Messages && has_plain_transcript(agent))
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
            Err(error) if !files::is_surely_absent(path, &error) => Err(Error::io(format!("read {path}"))(error)),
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
                logs.push(Log { path: files.log, holds: Holds::Events });
            }
            _ => logs.push(Log { path: files.log, holds: Holds::MessagesAndEvents }),
        }
    }
    logs
}

/// Adds the output of tools, and the logs of sub-agents that are no sessions of their own. Fails after adding the rest.
pub(super) fn add_side_logs(transcript: &Transcript, logs: &mut Vec<Log>) -> Result<(), Error> {
    let (Some(layout), Some(session)) = (transcript.layout(), &transcript.session) else { return Ok(()) };
    // Most sessions have none of these files, and one look shows that.
    if layout.side_directory(&transcript.entry).is_some_and(|directory| matches!(directory.try_exists(), Ok(false))) {
        return Ok(());
    }
    let mut result = Ok(());
    for (directory, holds) in [
        (layout.sub_agent_directory(&transcript.entry, session), Holds::SubAgent),
        (layout.tool_output_directory(&transcript.entry), Holds::ToolOutput),
    ] {
        if let Some(directory) = directory {
            result = result.and(collect_logs(&directory, holds, MAX_DEPTH, logs));
        }
    }
    result
}

fn collect_logs(directory: &Utf8Path, holds: Holds, depth_left: usize, logs: &mut Vec<Log>) -> Result<(), Error> {
    let mut result = Ok(());
    let mut paths = files::list_directory(directory, &mut |_directory, error| {
        result = Err(Error::io(format!("list {directory}"))(error))
    });
    paths.sort();
    for path in paths {
        match (holds, path.extension()) {
            (Holds::SubAgent, Some("jsonl")) | (Holds::ToolOutput, Some("txt")) => logs.push(Log { path, holds }),
            (_, None) if depth_left > 0 => result = result.and(collect_logs(&path, holds, depth_left - 1, logs)),
            _ => {}
        }
    }
    result
}

pub(super) fn has_plain_transcript(agent: &dyn Agent) -> bool {
    agent.repair().is_some_and(|repair| repair.is_plain_text())
}
