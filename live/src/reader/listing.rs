//! Reporting the conversations of a watched place, each once.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Layout, SelfReport, Store};
use paneward_engine::{Millis, SessionFolder, SessionId, Sighting};
use paneward_support::files::entries;

use super::probe::locked_session;
use super::rows::Databases;
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::database::Database;
use crate::stores::files::{self, Search};

/// This many of the latest conversations are reported, and any others that are active.
const RECENT: usize = 32;
const ACTIVE_WITHIN: Millis = 60_000;
const MAX_LISTED: u32 = 256;

pub(super) struct Listing {
    place: SessionFolder,
    store: Store,
    /// Shows which conversations are open, however old their folders.
    locks: Option<Utf8PathBuf>,
    reported: BTreeSet<SessionId>,
    pub answered: bool,
}

impl Listing {
    pub(super) fn new(place: SessionFolder) -> Option<Self> {
        let agent = agents::profile(place.agent)?;
        let locks =
            if let SelfReport::Locks(name) = agent.self_report() { Some(place.home.path().join(name)) } else { None };
        Some(Self { place, store: agent.store(), locks, reported: BTreeSet::new(), answered: false })
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let Store::Files(layout) = self.store else { return WatchSpec::of_database(self.place.home.path()) };
        files::likely_folders(layout, &self.place, None)
            .into_iter()
            .chain(self.locks.clone())
            .map(WatchSpec::all)
            .collect()
    }

    pub(super) fn list(&mut self, clock: Clock, databases: &mut Databases) -> Vec<Sighting> {
        let mut all = match self.store {
            Store::Files(layout) => self.list_files(layout, clock),
            // What cannot be listed shows as a prompt that no log answers.
            Store::Database(queries) => {
                let database = databases.get(self.place.home.path(), queries).ok().flatten();
                database.and_then(|database| self.list_rows(database, clock).ok()).unwrap_or_default()
            }
        };
        all.sort_by_key(|sighting| std::cmp::Reverse(sighting.modified));
        let is_wanted = |(rank, it): &(usize, Sighting)| *rank < RECENT || clock.now() - it.modified < ACTIVE_WITHIN;
        let wanted = all.into_iter().take(MAX_LISTED as usize).enumerate().take_while(is_wanted);
        wanted.map(|(_, sighting)| sighting).filter(|sighting| self.reported.insert(sighting.session.clone())).collect()
    }

    fn list_files(&self, layout: &dyn Layout, clock: Clock) -> Vec<Sighting> {
        let mut found = files::conversations(layout, &files::likely_folders(layout, &self.place, None), "");
        let open = self.locks.iter().flat_map(|locks| entries(locks)).filter_map(|lock| locked_session(&lock));
        let elsewhere: Vec<_> =
            open.filter(|id| !self.reported.contains(id) && found.iter().all(|(it, _)| it != id)).collect();
        found.extend(
            elsewhere.into_iter().map(|id| (id.clone(), files::locate(layout, &self.place, &id, Search::Nearby))),
        );
        found.into_iter().filter_map(|(session, parts)| sight(layout, session, &parts, clock)).collect()
    }

    fn list_rows(&self, database: &Database, clock: Clock) -> rusqlite::Result<Vec<Sighting>> {
        let rows = database.sessions("", Some(MAX_LISTED))?.into_iter().filter(|row| !row.is_child);
        rows.map(|row| {
            let size = if self.reported.contains(&row.session) { 0 } else { database.position(&row.session, 0)? };
            let (born, modified) = (Some(clock.of_wall(row.born)), clock.of_wall(row.modified));
            Ok(Sighting { session: row.session, born, modified, size })
        })
        .collect()
    }

    /// Looks at one entry of a watched folder.
    pub(super) fn look_at(&mut self, entry: &str, clock: Clock) -> Option<Sighting> {
        let Store::Files(layout) = self.store else { return None };
        let locked = self.locks.as_ref().and_then(|_| locked_session(Utf8Path::new(entry)));
        let session = locked.or_else(|| layout.session_of(entry)).filter(|session| !self.reported.contains(session))?;
        let parts = files::locate(layout, &self.place, &session, Search::Nearby);
        let mut sighting = sight(layout, session, &parts, clock)?;
        // Some file systems keep no birth time. An entry without a saved history has just been born.
        let is_unsaved = || files::stat(&layout.files(&parts[0])).is_some_and(|stat| stat.saved.is_none());
        sighting.born = sighting.born.or_else(|| is_unsaved().then_some(sighting.modified));
        self.reported.insert(sighting.session.clone());
        Some(sighting)
    }
}

fn sight(layout: &dyn Layout, session: SessionId, parts: &[Utf8PathBuf], clock: Clock) -> Option<Sighting> {
    let last = parts.last().filter(|last| !layout.is_child(&session) && !files::is_compressed(last))?;
    let stat = files::stat(&layout.files(last))?;
    let born = stat.born.filter(|_| layout.part(last.file_name().unwrap_or_default()).is_empty());
    Some(Sighting {
        session,
        born: born.map(|time| clock.of_file(time)),
        modified: clock.of_file(stat.modified),
        size: stat.size,
    })
}
