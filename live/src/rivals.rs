//! Listing the conversations of a directory, among which the engine looks for a rival to a pane's own.

use std::collections::BTreeMap;

use paneward_engine::agents::{self, Store};
use paneward_engine::{AgentKind, Fact, Location, SessionFolder, Sighting, Time};

use crate::clock::Clock;
use crate::stores::{self, Stored, files};

/// Twice as many as there can be panes, so a full answer always holds a rival.
const MAX_FOUND: usize = 8192;

/// Each store that has been listed. `None` if it could not be.
pub(crate) struct Listings {
    clock: Clock,
    stores: BTreeMap<(AgentKind, Location), Option<Vec<Stored>>>,
}

impl Listings {
    pub(crate) fn new(clock: Clock) -> Self {
        Self { clock, stores: BTreeMap::new() }
    }

    /// `None` if the store cannot be listed.
    pub(crate) fn search(&mut self, place: &SessionFolder, cwd: &Location, since: Time) -> Option<Vec<Sighting>> {
        let clock = self.clock;
        let listing = self.stores.entry((place.agent, place.home.clone()));
        let listed = listing.or_insert_with(|| stores::list(place.agent, place.home.path(), "").ok()).as_ref()?;

        let mut found = Vec::new();
        for stored in listed.iter().filter(|stored| stored.path().starts_with(place.folder.path())) {
            let sighting = sight(stored, clock).filter(|sighting| sighting.modified >= since);
            found.extend(sighting.filter(|_| may_be_of(stored, cwd)));
            if found.len() == MAX_FOUND {
                break;
            }
        }
        Some(found)
    }
}

/// `None` if it has just gone, or its name shows a sub-agent.
fn sight(stored: &Stored, clock: Clock) -> Option<Sighting> {
    let session = stored.session.clone();
    match agents::profile(stored.agent)?.store() {
        Store::Files(layout) if layout.is_child(&session) => None,
        Store::Files(layout) => {
            let stat = files::stat(&layout.files(stored.path()))?;
            let born = stat.born.map(|time| clock.of_file(time));
            Some(Sighting { session, born, modified: clock.of_file(stat.modified), size: stat.size })
        }
        Store::Database(_) => {
            Some(Sighting { session, born: None, modified: clock.of_wall(stored.active()?), size: 0 })
        }
    }
}

/// A conversation whose header cannot be read may be anybody's.
fn may_be_of(stored: &Stored, cwd: &Location) -> bool {
    match stores::read_header(stored.agent, &stored.source()) {
        Some(Fact::Header { child: true, .. }) => false,
        Some(Fact::Header { cwd: Some(own), .. }) => stores::real(own.path()) == *cwd,
        _ => true,
    }
}
