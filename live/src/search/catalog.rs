//! Listing the conversations in the agents' stores and in paneward's copies, and telling when one has changed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, Location, SessionId, Time};

use super::logs::{Holds, Log, add_side_logs, own_logs};
use super::progress::Progress;
use super::stamps::{Stamped, Stamper};
use crate::clock::from_system;
use crate::config::Config;
use crate::copies::{CopiedSession, OpenCopy};
use crate::stores::{Listing, Scope, Stored, list_with_failures, own_home, with_database};
use crate::transcripts::{Description, Transcript};
use crate::{Error, StateDir};

type Copies = BTreeMap<(AgentKind, SessionId), CopiedSession>;

pub(super) enum Conversation {
    Stored(Stored),
    /// The agent has nothing left of it to resume.
    Copied(CopiedSession),
}

/// A conversation whose files can be read.
pub(super) struct Opened {
    pub transcript: Transcript,
    pub logs: Vec<Log>,
    pub sub_agents_in_rows: Vec<Transcript>,
    /// Why there may be further logs.
    pub unlisted: Option<Error>,
    pub copy: Option<OpenCopy>,
}

impl Opened {
    /// A copy has the sub-agents that were sessions of their own in the agent's store.
    fn add_copied_sub_agents(&mut self) -> Result<(), Error> {
        let Some(copy) = &self.copy else { return Ok(()) };
        self.logs.extend(copy.child_logs().iter().map(|path| Log { path: path.clone(), holds: Holds::SubAgent }));
        let transcript = &self.transcript;
        with_database(Some(transcript.agent), &transcript.entry, |database| {
            let others = database
                .sessions("", None)?
                .into_iter()
                .filter(|row| transcript.session.as_ref() != Some(&row.session));
            self.sub_agents_in_rows = others.map(|row| transcript.sibling(&transcript.entry, &row.session)).collect();
            Ok(())
        })
    }
}

/// Which of a conversation's files are meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// Its transcript and its log.
    Own,
    /// The logs of its sub-agents too, and the output of its tools.
    Everything,
}

/// A folder or a store that cannot be listed is reported to `progress`.
pub(super) fn list(scope: &Scope, progress: &dyn Progress) -> Vec<Conversation> {
    // Only the settings say which custom agents there are.
    if scope.agent.is_none_or(AgentKind::is_custom)
        && let Err(error) = Config::load()
    {
        progress.skip(&error);
    }
    let mut sessions = Vec::new();
    for listing in scope.list_all() {
        sessions.extend(sessions_of(listing, progress));
    }

    // A directory that stands in for a home has no copies, and neither has a user without a state directory.
    let state = StateDir::from_environment().ok().filter(|_| scope.root.is_none());
    let copies = state.iter().flat_map(CopiedSession::all);
    let copies = copies.filter(|copy| scope.agent.is_none_or(|agent| agent == copy.agent()));
    let mut copies: Copies = copies.map(|copy| ((copy.agent(), copy.session().clone()), copy)).collect();
    keep_original_or_copy(&mut sessions, &mut copies);

    // A pane may have had a home of its own, as with CLAUDE_CONFIG_DIR. Its conversation may have gone on there.
    for (agent, home) in other_homes(&copies) {
        let mut originals = sessions_of(list_with_failures(agent, home.path(), ""), progress);
        originals.retain(|stored| copies.contains_key(&(agent, stored.session.clone())));
        keep_original_or_copy(&mut originals, &mut copies);
        sessions.extend(originals);
    }
    sessions.into_iter().map(Conversation::Stored).chain(copies.into_values().map(Conversation::Copied)).collect()
}

fn sessions_of(listing: Result<Listing, Error>, progress: &dyn Progress) -> Vec<Stored> {
    let listing = listing.inspect_err(|error| progress.skip(error)).unwrap_or_default();
    for (directory, cause) in listing.unlistable {
        progress.skip(&Error::io(format!("list {directory}"))(cause));
    }
    listing.sessions
}

/// Of a session that is in both lists, keeps the original if that has a history, and else the copy.
fn keep_original_or_copy(sessions: &mut Vec<Stored>, copies: &mut Copies) {
    sessions.retain(|stored| {
        let key = (stored.agent, stored.session.clone());
        if copies.contains_key(&key) && stored.active().is_some() {
            copies.remove(&key);
        }
        !copies.get(&key).is_some_and(|copy| copy.path().exists())
    });
}

/// The homes that these copies were made of, except those that this process's variables lead to.
fn other_homes(copies: &Copies) -> BTreeSet<(AgentKind, Location)> {
    let mut homes: BTreeSet<_> = copies.values().filter_map(|copy| Some((copy.agent(), copy.home()?))).collect();
    homes.retain(|(agent, home)| own_home(*agent).as_ref() != Some(home));
    homes
}

/// Freeing what is known of thousands of conversations would take a tenth of a search's time.
pub(super) fn drop_later(list: impl Send + 'static) {
    rayon::spawn(move || drop(list));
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

    /// Calls `read` while the start of the conversation can be read. `None` for a copy without messages.
    pub(super) fn describe<T>(&self, read: impl FnOnce(Description) -> Result<T, Error>) -> Result<Option<T>, Error> {
        match self {
            Self::Stored(stored) => {
                Transcript::of(stored).map(|found| read(describe_from_first_part(found)?)).transpose()
            }
            Self::Copied(copy) => {
                let Some(copy) = copy.open_start()? else { return Ok(None) };
                read(describe_from_first_part(copy.transcript().clone())?).map(Some)
            }
        }
    }

    /// `None` for a copy without messages.
    pub(super) fn open(&self, extent: Extent) -> Result<Option<Opened>, Error> {
        let (transcript, entries, copy) = match self {
            Self::Stored(stored) => {
                let Some(transcript) = Transcript::of(stored) else { return Ok(None) };
                (transcript, Cow::from(&stored.paths), None)
            }
            Self::Copied(copy) => {
                let Some(copy) = copy.open()? else { return Ok(None) };
                let transcript = copy.transcript().clone();
                let parts = transcript.earlier_parts().into_iter().map(|part| part.entry);
                let entries = parts.chain([transcript.entry.clone()]).collect();
                (transcript, entries, Some(copy))
            }
        };
        let logs = own_logs(&transcript, &entries);
        let mut opened = Opened { transcript, logs, sub_agents_in_rows: Vec::new(), unlisted: None, copy };
        if extent == Extent::Everything {
            opened.unlisted = add_side_logs(&opened.transcript, &mut opened.logs).err();
            opened.add_copied_sub_agents()?;
        }
        Ok(Some(opened))
    }

    /// `None` if the files are empty, or cannot be looked at.
    ///
    /// Rows of a database have no stamp, since only reading them all would show that none has changed.
    pub(super) fn stamp(&self, extent: Extent, stamper: &mut Stamper) -> Option<Stamped> {
        let stamped = match self {
            Self::Stored(_) => {
                let opened = self.open(extent).ok()?.filter(|opened| opened.unlisted.is_none())?;
                stamper.stamp(opened.logs.iter().map(|log| log.path.as_path()))
            }
            Self::Copied(copy) => stamper.stamp([copy.path().as_path()]),
        };
        stamped.ok().filter(|stamped| stamped.bytes > 0)
    }
}

/// A session that its agent has rewound goes on in another file, and began in its first.
fn describe_from_first_part(transcript: Transcript) -> Result<Description, Error> {
    match transcript.earlier_parts().into_iter().next() {
        Some(first) => Ok(Description { transcript, ..first.describe()?.complete() }),
        None => transcript.describe(),
    }
}
