//! Reporting the conversations of a watched place, each once.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use paneward_engine::{Place, SessionId, Sighting};

use crate::clock::Clock;
use crate::stores::{self, Stat};

/// This many of the latest conversations are reported, and any others that are active.
const RECENT: usize = 32;
const ACTIVE_WITHIN: Duration = Duration::from_secs(60);
const MAX_LISTED: usize = 256;

#[derive(Default)]
pub(super) struct Listing {
    reported: BTreeSet<SessionId>,
    pub answered: bool,
}

impl Listing {
    pub(super) fn list(&mut self, place: &Place, clock: Clock) -> Vec<Sighting> {
        let active = SystemTime::now() - ACTIVE_WITHIN;
        let latest = stores::list(place).into_iter().take(MAX_LISTED).enumerate();
        let wanted = latest.take_while(|(rank, (_, stat))| *rank < RECENT || stat.modified > active);
        wanted.filter_map(|(_, (session, stat))| self.sight(session, &stat, clock)).collect()
    }

    /// Looks at one entry of the place's folder.
    pub(super) fn look_at(&mut self, place: &Place, entry: &str, clock: Clock) -> Option<Sighting> {
        let agent = place.agent.profile()?;
        let session = agent.session_of(entry).filter(|session| !self.reported.contains(session))?;
        let mut stat = stores::stat(&agent.files(place.folder.path(), &session))?;
        // Some file systems keep no birth time. An entry without a log yet has just been born.
        stat.born = stat.born.or(Some(stat.modified).filter(|_| stat.saved.is_none()));
        self.sight(session, &stat, clock)
    }

    fn sight(&mut self, session: SessionId, stat: &Stat, clock: Clock) -> Option<Sighting> {
        self.reported.insert(session.clone()).then(|| Sighting {
            session,
            born: stat.born.map(|time| clock.of_file(time)),
            modified: clock.of_file(stat.modified),
            size: stat.size,
        })
    }
}
