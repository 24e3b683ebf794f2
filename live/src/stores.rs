//! The agents' own stores: finding conversations, and reading one whole. Needs no daemon.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{Agent, Files};
use paneward_engine::scan::{Context, Scanner};
use paneward_engine::{AgentKind, Fact, Location, Place, SessionId, Time, Turn, TurnList};

use crate::Error;
use crate::clock::from_system;

pub(crate) const CHUNK_BYTES: usize = 128 * 1024;
/// Metadata and registry files are a few hundred bytes.
const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;
/// An error lists no more matches than this.
const MAX_SHOWN: usize = 10;

/// The variables that are UTF-8 and not empty.
pub(crate) fn readable(variables: impl IntoIterator<Item = (OsString, OsString)>) -> BTreeMap<String, String> {
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    variables.into_iter().filter_map(text).filter(|(_, value)| !value.is_empty()).collect()
}

/// The agent's home as this process's environment gives it.
pub fn own_home(agent: AgentKind) -> Option<Location> {
    let environment = readable(std::env::vars_os());
    Some(agent.profile()?.home(&|name| environment.get(name).cloned())?.into())
}

pub(crate) fn read_small(path: &Utf8Path) -> Option<Vec<u8>> {
    let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SMALL_FILE_BYTES);
    is_small.then(|| std::fs::read(path).ok())?
}

/// A conversation as the file system dates it.
pub(crate) struct Stat {
    pub born: Option<SystemTime>,
    pub modified: SystemTime,
    pub size: u64,
    /// When its history was saved, if it has any.
    pub saved: Option<SystemTime>,
}

pub(crate) fn stat(files: &Files) -> Option<Stat> {
    let log = files.log.metadata().ok();
    let history = files.history.as_ref().map_or_else(|| log.clone(), |path| path.metadata().ok());
    // A conversation of several files is born with its directory.
    let entry = if files.history.is_some() { files.log.parent()?.metadata().ok()? } else { log.clone()? };
    Some(Stat {
        born: entry.created().ok(),
        modified: log.as_ref().or(history.as_ref()).unwrap_or(&entry).modified().ok()?,
        size: log.map_or(0, |log| log.len()),
        saved: history.filter(|history| history.len() > 0).and_then(|history| history.modified().ok()),
    })
}

fn sessions_in(agent: &dyn Agent, folder: &Utf8Path) -> impl Iterator<Item = SessionId> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    entries.filter_map(|entry| agent.session_of(entry.file_name()))
}

/// A place's conversations, the latest active first.
pub(crate) fn list(place: &Place) -> Vec<(SessionId, Stat)> {
    let Some(agent) = place.agent.profile() else { return Vec::new() };
    let dated = |session: SessionId| Some((stat(&agent.files(place.folder.path(), &session))?, session));
    let mut sessions: Vec<_> =
        sessions_in(agent, place.folder.path()).filter_map(dated).map(|(s, id)| (id, s)).collect();
    sessions.sort_by(|(a, a_stat), (b, b_stat)| b_stat.modified.cmp(&a_stat.modified).then(a.cmp(b)));
    sessions
}

/// Those of them that have a history to resume, with the time of their last activity.
pub fn resumable(place: &Place) -> impl Iterator<Item = (SessionId, Time)> {
    list(place).into_iter().filter(|(_, stat)| stat.saved.is_some()).map(|(id, stat)| (id, from_system(stat.modified)))
}

fn folders(agent: &dyn Agent, home: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let projects = agent.projects(home).read_dir_utf8().into_iter().flatten().flatten();
    projects.map(|project| agent.folder_in(project.path()))
}

/// A conversation that is resumed from another directory stays in its own folder.
pub(crate) fn locate(agent: &dyn Agent, place: &Place, session: &SessionId) -> Files {
    let expected = || agent.files(place.folder.path(), session);
    let elsewhere = std::iter::once_with(|| folders(agent, place.home.path())).flatten();
    let mut all = std::iter::once(expected()).chain(elsewhere.map(|folder| agent.files(&folder, session)));
    all.find(|files| stat(files).is_some()).unwrap_or_else(expected)
}

pub struct Found {
    pub agent: AgentKind,
    pub session: SessionId,
    pub log: Utf8PathBuf,
}

/// The one conversation in these homes whose id is or starts with `prefix`.
pub fn find(homes: &[(AgentKind, Location)], prefix: &str) -> Result<Found, Error> {
    let (mut found, mut searched) = (Vec::new(), Vec::new());
    for (kind, home) in homes {
        let Some(agent) = kind.profile() else { continue };
        searched.push(agent.projects(home.path()).into_string());
        for folder in folders(agent, home.path()) {
            let matches =
                sessions_in(agent, &folder).filter(|id| !prefix.is_empty() && id.as_str().starts_with(prefix));
            found.extend(matches.map(|session| Found {
                agent: *kind,
                log: agent.files(&folder, &session).log,
                session,
            }));
        }
    }
    if found.iter().any(|one| one.session.as_str() == prefix) {
        found.retain(|one| one.session.as_str() == prefix);
    }
    found.sort_by(|a, b| a.log.cmp(&b.log));
    match found.len() {
        0 => Err(Error::usage(
            format!("no conversation's id starts with {prefix:?}"),
            format!("searched {}", searched.join(", ")),
        )),
        1 => Ok(found.remove(0)),
        count => {
            let shown: Vec<_> = found.iter().take(MAX_SHOWN).map(|one| one.log.as_str()).collect();
            Err(Error::usage(
                format!("{prefix:?} matches {count} conversations: {}", shown.join(", ")),
                "give more of the id",
            ))
        }
    }
}

/// The log that a path, a conversation's directory or an id stands for.
pub fn resolve(target: &str, agent: Option<AgentKind>) -> Result<(Option<AgentKind>, Utf8PathBuf), Error> {
    let path = Utf8Path::new(target);
    let kinds = || AgentKind::with_profiles().filter(|(kind, _)| agent.is_none_or(|wanted| wanted == *kind));
    if path.is_dir() {
        let mut logs = kinds().map(|(kind, agent)| (Some(kind), agent.files(path, &".".into()).log));
        let hint = "give a conversation's own directory, its log, or its id";
        return logs
            .find(|(_, log)| log.is_file())
            .ok_or_else(|| Error::usage(format!("{path} holds no agent's log"), hint));
    }
    if path.exists() {
        return Ok((agent, path.to_owned()));
    }
    if target.contains('/') {
        return Err(Error::usage(
            format!("{path} does not exist"),
            "give a conversation's log, its directory, or its id",
        ));
    }
    let homes: Vec<_> = kinds().filter_map(|(kind, _)| Some((kind, own_home(kind)?))).collect();
    find(&homes, target).map(|found| (Some(found.agent), found.log))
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
    /// An empty chunk is the end of the log.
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

/// Counts a log's turns in one pass. Each agent that it may belong to reads it until one knows it.
pub fn read_turns(agent: Option<AgentKind>, log: &Utf8Path) -> Result<Conversation, Error> {
    let start = |(agent, profile)| Reading {
        agent,
        scanner: Scanner::new(profile, Context::default()),
        turns: TurnList::default(),
        unsupported: None,
    };
    let possible = AgentKind::with_profiles().filter(|(kind, _)| agent.is_none_or(|wanted| wanted == *kind));
    let mut readings: Vec<_> = possible.map(start).collect();
    let size = each_chunk(log, |chunk| {
        readings.iter_mut().for_each(|reading| reading.take(chunk));
        if readings.iter().any(Reading::is_recognized) {
            readings.retain(Reading::is_recognized);
            readings.truncate(1);
        }
    })
    .map_err(Error::io(format!("read {log}")))?;

    let is_its_log = |reading: &Reading| reading.is_recognized() || agent.is_some() && size == 0;
    let Some(mut reading) = readings.into_iter().find(is_its_log) else {
        let known = agent.map_or("an agent".into(), |agent| agent.to_string());
        let hint = "give a conversation's id, its directory or its log; for Amplifier that is events.jsonl";
        return Err(Error::usage(format!("{log} is not a log of {known} that paneward can read"), hint));
    };
    if let Some(version) = reading.unsupported {
        return Err(Error::usage(format!("{log} is in {version}, which paneward cannot read"), "upgrade paneward"));
    }
    let (session, malformed) = (reading.scanner.session().cloned(), reading.scanner.take_malformed());
    Ok(Conversation { agent: reading.agent, session, turns: reading.turns.finish(), malformed })
}

/// Ends with an empty chunk, and returns the file's size.
fn each_chunk(path: &Utf8Path, mut take: impl FnMut(&[u8])) -> io::Result<usize> {
    let (mut file, mut buffer, mut size) = (File::open(path)?, vec![0; CHUNK_BYTES], 0);
    loop {
        let length = file.read(&mut buffer)?;
        take(&buffer[..length]);
        size += length;
        if length == 0 {
            return Ok(size);
        }
    }
}
