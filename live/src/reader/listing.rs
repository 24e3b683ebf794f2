//! Reporting the sessions of a watched folder, each once.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Layout, Queries, SelfReport, Store};
use paneward_engine::{Millis, SessionFolder, SessionId, SessionStat};
use paneward_support::files::entries;

use super::databases::Databases;
use super::locks::locked_session;
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::files::{self, Search};
use crate::stores::{FirstTurn, is_document, read_first_turn};

/// This many of the latest sessions are reported, and any others that are active.
const RECENT: usize = 32;
const ACTIVE_WITHIN: Millis = 60_000;
const MAX_LISTED: u32 = 256;

pub(super) struct Listing {
    folder: SessionFolder,
    store: Store,
    /// The agent's directory of locks. It shows which sessions are open, however old their folders are.
    locks: Option<Utf8PathBuf>,
    reported: BTreeSet<SessionId>,
    has_answered: bool,
}

impl Listing {
    /// `None` if the folder is no agent's.
    pub(super) fn new(folder: SessionFolder) -> Option<Self> {
        let agent = agents::profile(folder.agent)?;
        let locks = match agent.self_report() {
            SelfReport::Locks(name) => Some(folder.home.path().join(name)),
            SelfReport::None | SelfReport::Registry(_) | SelfReport::Plugin(_) | SelfReport::OpenFiles(_) => None,
        };
        Some(Self { folder, store: agent.store(), locks, reported: BTreeSet::new(), has_answered: false })
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let Store::Files(layout) = self.store else { return WatchSpec::of_database(self.folder.home.path()) };
        let mut directories = files::likely_folders(layout, &self.folder, None);
        directories.extend(self.locks.clone());
        directories.into_iter().map(WatchSpec::all).collect()
    }

    /// The sessions that have not been reported, latest first. `None` if there are none, except the first time, when
    /// the engine waits for an answer.
    pub(super) fn list(&mut self, clock: Clock, databases: &mut Databases) -> Option<Vec<SessionStat>> {
        let mut all = match self.store {
            Store::Files(layout) => self.list_files(layout, clock),
            Store::Database(queries) => self.list_rows(databases, queries, clock).unwrap_or_else(|error| {
                // The engine notices this as a prompt that no log answers.
                tracing::warn!(database = %self.folder.home, %error, "cannot list an agent's sessions");
                Vec::new()
            }),
        };
        all.sort_by_key(|sighting| Reverse(sighting.modified));
        all.truncate(MAX_LISTED as usize);

        let mut news = Vec::new();
        for (rank, sighting) in all.into_iter().enumerate() {
            if rank >= RECENT && clock.now() - sighting.modified >= ACTIVE_WITHIN {
                break;
            }
            if self.reported.insert(sighting.session.clone()) {
                news.push(sighting);
            }
        }
        if news.is_empty() && self.has_answered {
            return None;
        }
        self.has_answered = true;
        Some(news)
    }

    fn list_files(&self, layout: &dyn Layout, clock: Clock) -> Vec<SessionStat> {
        let found = files::conversations(layout, &files::likely_folders(layout, &self.folder, None), "");
        let mut open_elsewhere = Vec::new();
        for session in self.locked_sessions() {
            if !self.reported.contains(&session) && !found.iter().any(|(known, _)| *known == session) {
                let parts = files::locate(layout, &self.folder, &session, Search::Nearby);
                open_elsewhere.push((session, parts));
            }
        }

        let mut sightings = Vec::new();
        for (session, parts) in found.into_iter().chain(open_elsewhere) {
            sightings.extend(self.sight(layout, session, &parts, clock));
        }
        sightings
    }

    /// Like [`stat_session`], and leaves out a blank log. That is looked at again when it changes.
    fn sight(
        &self,
        layout: &dyn Layout,
        session: SessionId,
        parts: &[Utf8PathBuf],
        clock: Clock,
    ) -> Option<SessionStat> {
        let mut sighting = stat_session(layout, session, parts, clock)?;
        if layout.has_blank_logs() && !self.reported.contains(&sighting.session) {
            let FirstTurn::At(began) = read_first_turn(self.folder.agent, parts.last()?) else { return None };
            sighting.born = began.map(|time| clock.of_wall(time));
        }
        Some(sighting)
    }

    fn locked_sessions(&self) -> Vec<SessionId> {
        let Some(locks) = &self.locks else { return Vec::new() };
        entries(locks).filter_map(|lock| locked_session(&lock)).collect()
    }

    fn list_rows(
        &self,
        databases: &mut Databases,
        queries: &'static Queries,
        clock: Clock,
    ) -> rusqlite::Result<Vec<SessionStat>> {
        let mut sightings = Vec::new();
        let Some(database) = databases.get(self.folder.home.path(), queries)? else { return Ok(sightings) };
        for row in database.sessions("", Some(MAX_LISTED))? {
            if row.is_child {
                continue;
            }
            // A session that was reported only takes up a rank, so the query for its size is spared.
            let size = if self.reported.contains(&row.session) { 0 } else { database.position(&row.session, 0)? };
            sightings.push(SessionStat {
                session: row.session,
                born: Some(clock.of_wall(row.born)),
                modified: clock.of_wall(row.modified),
                size,
            });
        }
        Ok(sightings)
    }

    /// Looks at one entry of a watched directory. `None` unless it shows a session that has not been reported.
    pub(super) fn look_at(&mut self, entry: &str, clock: Clock) -> Option<SessionStat> {
        let Store::Files(layout) = self.store else { return None };
        let session = self.session_of(layout, entry)?;
        if self.reported.contains(&session) {
            return None;
        }
        let parts = files::locate(layout, &self.folder, &session, Search::Nearby);
        let mut sighting = self.sight(layout, session, &parts, clock)?;
        // Some file systems keep no creation time. An entry without a saved history has only just been created.
        if sighting.born.is_none()
            && let Some(stat) = files::stat(&layout.files(&parts[0]))
            && stat.saved.is_none()
        {
            sighting.born = Some(sighting.modified);
        }
        self.reported.insert(sighting.session.clone());
        Some(sighting)
    }

    fn session_of(&self, layout: &dyn Layout, entry: &str) -> Option<SessionId> {
        if self.locks.is_some()
            && let Some(session) = locked_session(Utf8Path::new(entry))
        {
            return Some(session);
        }
        if layout.id_start_of(entry).is_some() {
            return files::session_at(layout, &files::folder_of(&self.folder).join(entry));
        }
        layout.session_of(entry)
    }
}

/// `None` for a session that no pane can be writing: a sub-agent's, or one that is compressed, outdated or gone.
fn stat_session(layout: &dyn Layout, session: SessionId, parts: &[Utf8PathBuf], clock: Clock) -> Option<SessionStat> {
    let last_part = parts.last()?;
    if layout.is_child(&session) || files::is_compressed(last_part) || is_document(last_part) {
        return None;
    }
    let stat = files::stat(&layout.files(last_part))?;
    // A later part was not created with its session.
    let is_first_part = layout.part(last_part.file_name().unwrap_or_default()).is_empty();
    let born = if is_first_part { stat.born } else { None };
    Some(SessionStat {
        session,
        born: born.map(|time| clock.of_file(time)),
        modified: clock.of_file(stat.modified),
        size: stat.size,
    })
}
