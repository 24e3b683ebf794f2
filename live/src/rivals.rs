//! Listing the sessions of a directory, among which the engine looks for a *rival*: another session that may have been
//! a pane's own.
//!
//! The engine takes an answer without a rival as proof, so a search that may have missed a session must fail.

use std::collections::BTreeMap;
use std::io;

use paneward_engine::{AgentKind, Location, SessionFolder, SessionStat, Time};

use crate::clock::Clock;
use crate::stores::{self, FirstTurn, Listing, Stored, files};

/// Twice as many as there can be panes, so a full answer always holds a rival.
const MAX_FOUND: usize = 8192;

/// Answers a round of searches, and lists each store only once.
pub(crate) struct Listings {
    clock: Clock,
    /// The listing of each agent's home. `None` if the home could not be listed.
    stores: BTreeMap<(AgentKind, Location), Option<Listing>>,
}

impl Listings {
    pub(crate) fn new(clock: Clock) -> Self {
        Self { clock, stores: BTreeMap::new() }
    }

    /// The sessions that may be from `cwd` and have been active since `since`. `None` if some may be hidden.
    pub(crate) fn search(&mut self, place: &SessionFolder, cwd: &Location, since: Time) -> Option<Vec<SessionStat>> {
        let key = (place.agent, place.home.clone());
        let listing = self.stores.entry(key).or_insert_with(|| list_home(place)).as_ref()?;
        let folder = &files::folder_of(place);
        if !listing.is_complete_below(folder) {
            tracing::warn!(%folder, "cannot list every folder in a search for rival sessions");
            return None;
        }

        let mut found = Vec::new();
        for stored in &listing.sessions {
            if !stored.path().starts_with(folder) {
                continue;
            }
            match stat_session(stored, self.clock) {
                Ok(Some(stat)) if stat.modified >= since && stored.may_be_from(cwd) => found.push(stat),
                Ok(_) => {}
                Err(error) => {
                    tracing::warn!(path = %stored.path(), %error, "cannot date a session in a search for rivals");
                    return None;
                }
            }
            if found.len() == MAX_FOUND {
                break;
            }
        }
        Some(found)
    }
}

fn list_home(place: &SessionFolder) -> Option<Listing> {
    match stores::list_with_failures(place.agent, place.home.path(), "") {
        Ok(listing) => Some(listing),
        Err(error) => {
            tracing::warn!(%error, "cannot list a store in a search for rival sessions");
            None
        }
    }
}

/// `None` if the session has just been removed, is blank, or its id shows a sub-agent.
fn stat_session(stored: &Stored, clock: Clock) -> io::Result<Option<SessionStat>> {
    let session = stored.session.clone();
    let Some(layout) = stored.layout() else {
        let Some(active) = stored.active() else { return Ok(None) };
        return Ok(Some(SessionStat { session, born: None, modified: clock.of_wall(active), size: 0 }));
    };
    if layout.is_child(&session) {
        return Ok(None);
    }
    let stat = match files::try_stat(&layout.files(stored.path())) {
        Ok(stat) => stat,
        Err(error) if files::is_absent(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    let mut born = stat.born.map(|time| clock.of_file(time));
    if layout.has_blank_logs() {
        let FirstTurn::At(began) = stores::read_first_turn(stored.agent, stored.path()) else { return Ok(None) };
        born = began.map(|time| clock.of_wall(time));
    }
    Ok(Some(SessionStat { session, born, modified: clock.of_file(stat.modified), size: stat.size }))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use camino::Utf8Path;
    use paneward_engine::agents;

    use super::*;

    /// A link to itself fails for every user, where a permission would not stop root.
    fn make_unreachable(path: &Utf8Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(path, path).unwrap();
    }

    /// Searches a new home, after `prepare` has been given the folder or database of the sessions.
    fn search_after(agent: AgentKind, prepare: impl FnOnce(&Utf8Path)) -> Option<usize> {
        let temporary = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(temporary.path()).unwrap();
        let cwd = Location::from("/project");
        let place = agents::session_folder(agent, &root.join("home").into(), &cwd).unwrap();
        prepare(&files::folder_of(&place));
        let mut listings = Listings::new(Clock::resume(Time(0), &root.join("clock")));
        Some(listings.search(&place, &cwd, Time(0))?.len())
    }

    #[test]
    fn a_store_that_does_not_exist_has_no_rival_and_one_that_cannot_be_reached_is_unsearched() {
        for (agent, _profile) in agents::profiles() {
            assert_eq!(search_after(agent, |_folder| {}), Some(0), "{agent}");
            assert_eq!(search_after(agent, make_unreachable), None, "{agent}");
        }
    }

    #[test]
    fn a_session_that_cannot_be_dated_fails_the_search() {
        let name = "5b0e1c52-7d3a-4c1e-9a57-0c6f1d2e3a4b.jsonl";
        assert_eq!(search_after(AgentKind::Claude, |folder| make_unreachable(&folder.join(name))), None);
    }

    #[test]
    fn another_project_that_cannot_be_listed_does_not_fail_the_search() {
        let found = search_after(AgentKind::Claude, |folder| make_unreachable(&folder.with_file_name("-other")));
        assert_eq!(found, Some(0));
    }
}
