//! Listing the conversations in the agents' stores and in paneward's copies, and telling when one has changed.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, SessionId, Time};
use serde::{Deserialize, Serialize};

use super::logs::{Holds, Log, own_logs, sub_agent_logs};
use super::progress::Progress;
use crate::clock::from_system;
use crate::copies::{CopiedSession, OpenCopy};
use crate::stores::{Scope, Stored, files};
use crate::transcripts::{Description, Transcript};
use crate::{Error, StateDir};

/// A file's times advance in ticks, so a second write within this long of a first may leave them as they are.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(25);
/// The same, on a file system that keeps whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

pub(super) enum Conversation {
    Stored(Stored),
    /// The agent has nothing left of it to resume.
    Copied(CopiedSession),
}

/// A conversation whose files can be read.
pub(super) struct Opened {
    pub transcript: Transcript,
    pub logs: Vec<Log>,
    pub copy: Option<OpenCopy>,
}

/// Which of a conversation's files are meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// Those with its own messages.
    Messages,
    /// Those with its usage too, and the logs of its sub-agents.
    Everything,
}

/// A hash of the identities, sizes and times of some files. Any write to one of them changes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(u64);

pub(super) struct Stamped {
    pub stamp: Stamp,
    pub bytes: u64,
    pub changed: SystemTime,
    /// The last write is so long ago that another would change the stamp.
    pub is_settled: bool,
}

/// A folder or a store that cannot be listed is reported to `progress`.
pub(super) fn list(scope: &Scope, progress: &dyn Progress) -> Vec<Conversation> {
    let mut sessions = Vec::new();
    for listing in scope.list_all() {
        match listing {
            Ok(listing) => {
                for (directory, cause) in listing.unlistable {
                    progress.skip(&Error::io(format!("list {directory}"))(cause));
                }
                sessions.extend(listing.sessions);
            }
            Err(error) => progress.skip(&error),
        }
    }

    // A directory that stands in for a home has no copies, and neither has a user without a state directory.
    let state = StateDir::from_environment().ok().filter(|_| scope.root.is_none());
    let copies = state.iter().flat_map(CopiedSession::all);
    let copies = copies.filter(|copy| scope.agent.is_none_or(|agent| agent == copy.agent()));
    let mut copies: BTreeMap<_, _> = copies.map(|copy| ((copy.agent(), copy.session().clone()), copy)).collect();
    sessions.retain(|stored| {
        let key = (stored.agent, stored.session.clone());
        if copies.contains_key(&key) && stored.active().is_some() {
            copies.remove(&key);
        }
        !copies.get(&key).is_some_and(|copy| copy.path().exists())
    });
    sessions.into_iter().map(Conversation::Stored).chain(copies.into_values().map(Conversation::Copied)).collect()
}

impl Conversation {
    pub(super) fn agent(&self) -> AgentKind {
        match self {
            Self::Stored(stored) => stored.agent,
            Self::Copied(copy) => copy.agent(),
        }
    }

    pub(super) fn session(&self) -> &SessionId {
        match self {
            Self::Stored(stored) => &stored.session,
            Self::Copied(copy) => copy.session(),
        }
    }

    /// The file with its messages, its database, or its copy.
    pub(super) fn path(&self) -> Utf8PathBuf {
        match self {
            Self::Stored(stored) => Transcript::of(stored).map(|found| found.path().to_owned()).unwrap_or_default(),
            Self::Copied(copy) => copy.path(),
        }
    }

    /// The agent's database, if the conversation is rows of that.
    pub(super) fn database(&self) -> Option<&Utf8Path> {
        match self {
            Self::Stored(stored) if stored.layout().is_none() => Some(stored.path()),
            _ => None,
        }
    }

    pub(super) fn last_active(&self) -> Option<Time> {
        match self {
            Self::Stored(stored) => stored.active(),
            Self::Copied(copy) => Some(from_system(copy.path().metadata().ok()?.modified().ok()?)),
        }
    }

    /// Calls `read` while the start of the conversation can be read. `None` for a copy that is no conversation of its own.
    pub(super) fn describe<T>(&self, read: impl FnOnce(Description) -> Result<T, Error>) -> Result<Option<T>, Error> {
        match self {
            Self::Stored(stored) => Transcript::of(stored).map(|found| read(found.describe()?)).transpose(),
            Self::Copied(copy) => {
                let Some(copy) = copy.open_start()?.filter(|copy| !copy.has_original) else { return Ok(None) };
                read(copy.transcript().clone().describe()?).map(Some)
            }
        }
    }

    /// `None` for a copy without messages.
    pub(super) fn open(&self, extent: Extent) -> Result<Option<Opened>, Error> {
        let mut opened = match self {
            Self::Stored(stored) => {
                let Some(transcript) = Transcript::of(stored) else { return Ok(None) };
                let mut logs = own_logs(&transcript, &stored.paths);
                if extent == Extent::Everything {
                    logs.extend(sub_agent_logs(&transcript)?);
                }
                Opened { transcript, logs, copy: None }
            }
            Self::Copied(copy) => {
                let Some(copy) = copy.open()? else { return Ok(None) };
                let transcript = copy.transcript().clone();
                let mut entries: Vec<_> = transcript.earlier_parts().into_iter().map(|part| part.entry).collect();
                entries.push(transcript.entry.clone());
                let mut logs = own_logs(&transcript, &entries);
                logs.extend(copy.side_logs().iter().map(|path| Log { path: path.clone(), holds: Holds::SubAgent }));
                Opened { transcript, logs, copy: Some(copy) }
            }
        };
        opened.logs.retain(|log| extent == Extent::Everything || log.holds.has_own_messages());
        Ok(Some(opened))
    }

    /// `None` if the files are empty, or cannot be looked at.
    ///
    /// Rows of a database have no stamp, since only reading them all would show that none has changed.
    pub(super) fn stamp(&self, extent: Extent) -> Option<Stamped> {
        let stamped = match self {
            Self::Stored(_) => stamp_of(self.open(extent).ok()??.logs.iter().map(|log| log.path.as_path())),
            Self::Copied(copy) => stamp_of([copy.path().as_path()]),
        };
        stamped.ok().filter(|stamped| stamped.bytes > 0)
    }
}

pub(super) fn stamp_of<'a>(paths: impl IntoIterator<Item = &'a Utf8Path>) -> io::Result<Stamped> {
    let mut hasher = blake3::Hasher::new();
    let (mut bytes, mut changed, mut is_settled) = (0, SystemTime::UNIX_EPOCH, true);
    for path in paths {
        hasher.update(path.as_str().as_bytes()).update(b"\0");
        let file = match path.metadata() {
            Err(error) if files::is_absent(&error) => continue,
            file => file?,
        };
        // Unlike the time of modification, that of the last change cannot be set back.
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(i64::cast_unsigned);
        for number in [file.ino(), file.len()].into_iter().chain(times) {
            hasher.update(&number.to_le_bytes());
        }
        bytes += file.len();
        changed = changed.max(change_time(&file));
        let tick = if file.ctime_nsec() == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        is_settled &= change_time(&file).elapsed().unwrap_or_else(|ahead| ahead.duration()) >= tick;
    }
    let [a, b, c, d, e, f, g, h, ..] = *hasher.finalize().as_bytes();
    Ok(Stamped { stamp: Stamp(u64::from_le_bytes([a, b, c, d, e, f, g, h])), bytes, changed, is_settled })
}

fn change_time(file: &Metadata) -> SystemTime {
    let since_epoch = Duration::new(file.ctime().max(0).cast_unsigned(), file.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH)
}
