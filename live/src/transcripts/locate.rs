//! From an id, a file or a directory to a transcript.

use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::AgentKind;
use paneward_engine::agents::{self, Agent, Files, Store};
use paneward_engine::json::{Lines, Tape};

use super::Transcript;
use crate::Error;
use crate::stores::{self, MAX_HEADER_BYTES, Scope};

const HINT: &str = "give a conversation's id, its transcript, or its own directory";

pub fn locate(target: &str, scope: &Scope) -> Result<Transcript, Error> {
    let not_one = || Error::usage(format!("{target} is not a conversation that paneward can read"), HINT);
    let stored = match Utf8Path::new(target).canonicalize_utf8() {
        Ok(path) if path.is_dir() => match in_directory(&path, scope, |file| file.exists()) {
            Some(transcript) => return Ok(transcript),
            None if target.contains('/') => return Err(not_one()),
            None => scope.find(target).map_err(|_| not_one())?,
        },
        Ok(path) if stores::is_database(&path) => {
            let (kind, _) =
                scope.kinds().find(|(_, it)| matches!(it.store(), Store::Database(_))).ok_or_else(not_one)?;
            stores::only(stores::list(kind, &path, "")?, &format!("{path} holds"), "give an id")?
        }
        Ok(path) if path.is_file() => return of_file(&path, scope)?.ok_or_else(not_one),
        Ok(_) => return Err(Error::usage(format!("{target} is not a regular file"), HINT)),
        Err(_) if target.contains('/') => return Err(Error::usage(format!("{target} does not exist"), HINT)),
        Err(_) => scope.find(target)?,
    };
    Transcript::of(&stored).ok_or_else(not_one)
}

fn at(agent: AgentKind, profile: &'static dyn Agent, entry: &Utf8Path) -> Transcript {
    let mut transcript = Transcript::new(agent, profile, entry, None);
    transcript.session = transcript.layout().and_then(|layout| layout.session_of(entry.file_name()?));
    transcript
}

/// The conversation whose own directory this is, going by one of its files.
fn in_directory(directory: &Utf8Path, scope: &Scope, is_sign: impl Fn(&Utf8Path) -> bool) -> Option<Transcript> {
    scope.kinds().map(|(agent, profile)| at(agent, profile, directory)).find(|it| {
        let Files { log, history, metadata } = &it.files;
        history.is_some() && history.iter().chain(metadata).chain([log]).any(|file| is_sign(file))
    })
}

fn of_file(path: &Utf8Path, scope: &Scope) -> Result<Option<Transcript>, Error> {
    let (owner, has_records) = sniff(path)?;
    let beside = path.parent().and_then(|directory| in_directory(directory, scope, |file| file == path));
    if let Some(transcript) = beside.filter(|it| owner.is_none_or(|owner| owner == it.agent)) {
        return Ok(Some(transcript));
    }
    let alone = |(agent, profile)| Transcript {
        files: Files { log: path.to_owned(), history: None, metadata: None },
        ..at(agent, profile, path)
    };
    let mut possible = scope.kinds().map(alone).filter(|it| it.layout().is_some());
    let has_own_file = |it: &Transcript| it.layout().is_some_and(|layout| layout.files(path).history.is_none());
    // What is left of a file may not show whose it is.
    let found = possible.find(|it| match owner {
        Some(owner) => it.agent == owner,
        None => !has_records && (scope.agent.is_some() || it.session.is_some() && has_own_file(it)),
    });
    Ok(found.map(|it| Transcript { session: it.session.clone().filter(|_| has_own_file(&it)), ..it }))
}

/// The agent whose records a file starts with, and whether it has any at all.
fn sniff(path: &Utf8Path) -> Result<(Option<AgentKind>, bool), Error> {
    let (mut lines, mut tape) = (Lines::default(), Tape::new(1));
    let (mut owner, mut has_records) = (None, false);
    let mut take = |chunk: &[u8]| {
        lines.feed(if chunk.is_empty() { b"\n" } else { chunk }, &mut |line| {
            for stretch in line.content().unwrap_or_default().split(|&byte| byte == 0) {
                if let Some(record) = tape.parse(stretch).filter(|record| record.is_object()) {
                    has_records = true;
                    owner = owner.or_else(|| Some(agents::profiles().find(|(_, agent)| agent.owns(record))?.0));
                }
            }
        });
        if owner.is_some() || has_records && lines.fed() > MAX_HEADER_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    stores::stream_log(path, &mut take).map_err(Error::io(format!("read {path}")))?;
    Ok((owner, has_records))
}
