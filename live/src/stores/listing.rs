//! Listing the sessions in one agent's home.

use std::cmp::Reverse;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Layout, Queries, Store};
use paneward_engine::{AgentKind, Fact, Location, SessionId, Time};

use super::database::Database;
use super::files::{self, OnUnlistable, real};
use super::reading::read_header;
use super::source::Source;
use crate::Error;
use crate::clock::from_system;

/// [`resumable`] reads the headers of no more than this many of a home's latest sessions.
const MAX_HEADERS_READ: usize = 1000;

/// A session in an agent's store.
pub struct Stored {
    pub agent: AgentKind,
    pub session: SessionId,
    /// The session's entries in order, or its database.
    pub paths: Vec<Utf8PathBuf>,
    /// When the session last changed, which only a database's listing shows.
    changed: Option<Time>,
}

impl Stored {
    pub fn source(&self) -> Source {
        match self.layout() {
            Some(layout) => Source::Logs(self.paths.iter().map(|entry| layout.files(entry).log).collect()),
            None => Source::Rows(self.path().to_owned(), self.session.clone()),
        }
    }

    /// The session's last entry, or its database.
    pub fn path(&self) -> &Utf8Path {
        self.paths.last().map_or(Utf8Path::new(""), Utf8PathBuf::as_path)
    }

    /// When the session was last active. `None` if it has no history to resume.
    pub fn active(&self) -> Option<Time> {
        let Some(layout) = self.layout() else { return self.changed };
        let stat = files::stat(&layout.files(self.path()))?;
        Some(from_system(stat.saved?.max(stat.modified)))
    }

    /// `None` for a session in a database.
    pub(crate) fn layout(&self) -> Option<&'static dyn Layout> {
        match agents::profile(self.agent)?.store() {
            Store::Files(layout) => Some(layout),
            Store::Database(_) => None,
        }
    }

    /// Whether the session may be one that a user started in `cwd`. One whose header cannot be read may be anybody's.
    pub(crate) fn may_be_from(&self, cwd: &Location) -> bool {
        match read_header(self.agent, &self.source()) {
            Some(Fact::Header { child: true, .. }) => false,
            Some(Fact::Header { cwd: Some(own), .. }) => real(own.path()) == *cwd,
            _ => true,
        }
    }
}

/// The sessions in a home, and the directories that may hide more.
#[derive(Default)]
pub(crate) struct Listing {
    pub sessions: Vec<Stored>,
    pub unlistable: Vec<(Utf8PathBuf, io::ErrorKind)>,
}

impl Listing {
    /// Whether every session at or below this folder is listed.
    pub(crate) fn is_complete_below(&self, folder: &Utf8Path) -> bool {
        !self.unlistable.iter().any(|(hidden, _cause)| hidden.starts_with(folder) || folder.starts_with(hidden))
    }
}

/// The sessions in a home whose id starts with `prefix`. A folder that cannot be listed is passed over.
pub(super) fn list(agent: AgentKind, home: &Utf8Path, prefix: &str) -> Result<Vec<Stored>, Error> {
    Ok(list_with_failures(agent, home, prefix)?.sessions)
}

/// Like [`list`], for a caller that draws a conclusion from a session's absence.
pub(crate) fn list_with_failures(agent: AgentKind, home: &Utf8Path, prefix: &str) -> Result<Listing, Error> {
    list_with(agent, home, prefix, files::sessions_reporting)
}

/// Like [`list_with_failures`], on all cores.
pub(super) fn list_in_parallel(agent: AgentKind, home: &Utf8Path, prefix: &str) -> Result<Listing, Error> {
    list_with(agent, home, prefix, files::sessions_in_parallel)
}

type FolderLister = fn(&dyn Layout, &[Utf8PathBuf], &str, OnUnlistable) -> Vec<(SessionId, Vec<Utf8PathBuf>)>;

fn list_with(agent: AgentKind, home: &Utf8Path, prefix: &str, list_folders: FolderLister) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    let Some(profile) = agents::profile(agent) else { return Ok(listing) };
    match profile.store() {
        Store::Files(layout) => {
            let mut on_unlistable = |directory: &Utf8Path, error: io::Error| {
                listing.unlistable.push((directory.to_owned(), error.kind()));
                files::log_unlistable(directory, error);
            };
            let folders = files::folders(layout, home, &mut on_unlistable);
            listing.sessions = to_stored(agent, list_folders(layout, &folders, prefix, &mut on_unlistable));
        }
        Store::Database(_) if files::is_behind_broken_link(home) => {
            listing.unlistable.push((home.to_owned(), io::ErrorKind::NotFound));
        }
        Store::Database(queries) => {
            listing.sessions = list_database(agent, queries, home, prefix).map_err(Error::database(home))?;
        }
    }
    Ok(listing)
}

/// Like [`list_with_failures`], for a directory that stands in for the folder of projects in a home.
pub(super) fn list_projects(agent: AgentKind, projects: &Utf8Path, prefix: &str) -> Listing {
    let mut listing = Listing::default();
    if let Some(profile) = agents::profile(agent)
        && let Store::Files(layout) = profile.store()
        && let Some(pattern) = layout.folders_in_projects()
    {
        let mut on_unlistable =
            |directory: &Utf8Path, error: io::Error| listing.unlistable.push((directory.to_owned(), error.kind()));
        let folders = files::expand(projects, pattern, &mut on_unlistable);
        listing.sessions = to_stored(agent, files::sessions_reporting(layout, &folders, prefix, &mut on_unlistable));
    }
    listing
}

fn to_stored(agent: AgentKind, sessions: Vec<(SessionId, Vec<Utf8PathBuf>)>) -> Vec<Stored> {
    sessions.into_iter().map(|(session, paths)| Stored { agent, session, paths, changed: None }).collect()
}

fn list_database(
    agent: AgentKind,
    queries: &'static Queries,
    path: &Utf8Path,
    prefix: &str,
) -> rusqlite::Result<Vec<Stored>> {
    let mut sessions = Vec::new();
    if let Some(database) = Database::open(path, queries)? {
        for row in database.sessions(prefix, None)? {
            let paths = vec![path.to_owned()];
            sessions.push(Stored { agent, session: row.session, paths, changed: Some(row.modified) });
        }
    }
    Ok(sessions)
}

/// The sessions that were started in `cwd` and can be resumed, with when they were last active, the latest first.
pub fn resumable(agent: AgentKind, home: &Location, cwd: &Location) -> impl Iterator<Item = (SessionId, Time)> {
    let mut candidates = Vec::new();
    if let Some(place) = agents::session_folder(agent, home, cwd) {
        let folder = files::folder_of(&place);
        // These are only suggestions to the user, so a store that cannot be read offers none.
        for stored in list(agent, home.path(), "").unwrap_or_default() {
            if stored.path().starts_with(&folder)
                && let Some(active) = stored.active()
            {
                candidates.push((stored, active));
            }
        }
    }
    candidates.sort_by_key(|(_stored, active)| Reverse(*active));
    candidates.truncate(MAX_HEADERS_READ);
    // Headers are read lazily, because a caller takes only the first few sessions.
    let of_cwd = candidates.into_iter().filter(move |(stored, _active)| stored.may_be_from(cwd));
    of_cwd.map(|(stored, active)| (stored.session, active))
}
