//! Finding the transcript that a user means by an id, a file or a directory.

use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::AgentKind;
use paneward_engine::agents::{self, Agent, Files, Store};
use paneward_engine::json::{Lines, Tape};

use super::transcript::Transcript;
use crate::Error;
use crate::stores::database::is_database;
use crate::stores::{self, MAX_HEADER_BYTES, Scope};

const HINT: &str = "give a conversation's id, its transcript, or its own directory";

pub fn locate(target: &str, scope: &Scope) -> Result<Transcript, Error> {
    let may_be_id = !target.contains('/');
    let found = match Utf8Path::new(target).canonicalize_utf8() {
        Ok(path) if path.is_dir() => match in_directory(&path, scope, |file| file.exists()) {
            Some(transcript) => Some(transcript),
            // An id can be the name of some other directory too. If it matches nothing, the error is about that
            // directory.
            None if may_be_id => scope.find(target).ok().and_then(|stored| Transcript::of(&stored)),
            None => None,
        },
        Ok(path) if is_database(&path) => match scope.database_agent(&path) {
            Some(agent) => Transcript::of(&stores::only_session_in(agent, &path)?),
            None => None,
        },
        Ok(path) if path.is_file() => of_file(&path, scope)?,
        Ok(_) => return Err(Error::usage(format!("{target} is not a regular file"), HINT)),
        Err(_) if may_be_id => Transcript::of(&scope.find(target)?),
        Err(_) => return Err(Error::usage(format!("{target} does not exist"), HINT)),
    };
    found.ok_or_else(|| Error::usage(format!("{target} is not a conversation that paneward can read"), HINT))
}

/// The transcript that this agent would have at `entry`, with the id that the entry's name gives.
fn at_entry(agent: AgentKind, profile: &'static dyn Agent, entry: &Utf8Path) -> Transcript {
    let session = match profile.store() {
        Store::Files(layout) => stores::files::session_at(layout, entry),
        _ => None,
    };
    Transcript::new(agent, profile, entry, session)
}

/// The transcript whose own directory this is. One of the files that it would have must satisfy `is_evidence`.
fn in_directory(directory: &Utf8Path, scope: &Scope, is_evidence: impl Fn(&Utf8Path) -> bool) -> Option<Transcript> {
    for (agent, profile) in scope.agents() {
        let transcript = at_entry(agent, profile, directory);
        // Only an agent with a directory for each session names its history.
        let Files { log, history: Some(history), metadata } = &transcript.files else { continue };
        let has_file = is_evidence(history) || metadata.as_deref().is_some_and(&is_evidence) || is_evidence(log);
        // Two agents may have one name for their logs.
        let is_anothers =
            || log.is_file() && sniff(log).is_ok_and(|start| start.owner.is_some_and(|owner| owner != agent));
        if has_file && !is_anothers() {
            return Some(transcript);
        }
    }
    None
}

/// The transcript that a file is part of, or else the file as a transcript by itself.
fn of_file(path: &Utf8Path, scope: &Scope) -> Result<Option<Transcript>, Error> {
    let contents = sniff(path)?;
    if let Some(directory) = path.parent()
        && let Some(transcript) = in_directory(directory, scope, |file| file == path)
        && contents.owner.is_none_or(|owner| owner == transcript.agent)
    {
        return Ok(Some(transcript));
    }

    for (agent, profile) in scope.agents() {
        let mut transcript = at_entry(agent, profile, path);
        if transcript.is_in_database() {
            continue;
        }
        // An agent with a directory for each session has the id in that directory's name, not in a file's.
        if transcript.files.history.is_some() {
            transcript.session = None;
        }
        let is_this_agents = match contents.owner {
            Some(owner) => owner == agent,
            // A file without one whole record does not show whose it is. The user's word or its name must.
            None => !contents.has_records && (scope.agent.is_some() || transcript.session.is_some()),
        };
        if is_this_agents {
            transcript.files = Files { log: path.to_owned(), history: None, metadata: None };
            return Ok(Some(transcript));
        }
    }
    Ok(None)
}

/// What the start of a file shows.
#[derive(Default)]
struct Contents {
    /// The first agent to recognize one of the records.
    owner: Option<AgentKind>,
    has_records: bool,
}

impl Contents {
    fn add_line(&mut self, line: &[u8], tape: &mut Tape) {
        // A crash can leave NULs and a whole record on one line.
        for stretch in line.split(|&byte| byte == 0) {
            if let Some(record) = tape.parse(stretch)
                && record.is_object()
            {
                self.has_records = true;
                if self.owner.is_none() {
                    let owner = agents::profiles().find(|(_agent, profile)| profile.owns(record));
                    self.owner = owner.map(|(agent, _profile)| agent);
                }
            }
        }
    }
}

fn sniff(path: &Utf8Path) -> Result<Contents, Error> {
    let mut contents = Contents::default();
    let mut lines = Lines::default();
    // Some formats differ only within their messages.
    let mut tape = Tape::new(2);
    let mut sink = |chunk: &[u8]| {
        // At the end of the file, a newline completes a last line that has none.
        let chunk = if chunk.is_empty() { b"\n" } else { chunk };
        lines.feed(chunk, &mut |line| contents.add_line(line.content().unwrap_or_default(), &mut tape));
        if contents.owner.is_some() || (contents.has_records && lines.fed() > MAX_HEADER_BYTES) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    stores::stream_log(path, &mut sink).map_err(Error::io(format!("read {path}")))?;
    Ok(contents)
}
