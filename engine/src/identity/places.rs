//! Watching the folders where an armed pane's conversation may appear, and no others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::EARLY;
use crate::log::{FirstRead, Log, Reading};
use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::{Cursor, PaneName, Request, SessionFolder, SessionId, Sighting, Time};

/// Past this many in one place, the candidate that has been quiet longest is dropped.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Watch {
    /// The panes whose agents run there.
    pub members: BTreeSet<PaneName>,
    /// Those that are looking for their conversation.
    pub armed: BTreeSet<PaneName>,
    /// Followed conversations that no pane holds.
    pub candidates: BTreeSet<SessionId>,
    pub listed: bool,
    pub outsiders: Option<u32>,
    /// When the log of each of its conversations was last found cut, replaced or unreadable.
    #[serde(default)]
    pub lost: BTreeMap<SessionId, Time>,
}

impl Watch {
    pub(crate) fn is_watched(&self) -> bool {
        !self.armed.is_empty()
    }

    pub(crate) fn note_lost(&mut self, session: &SessionId, now: Time) {
        if self.lost.len() >= MAX_CANDIDATES {
            self.lost.pop_first();
        }
        self.lost.insert(session.clone(), now);
    }
}

impl Step<'_> {
    pub(crate) fn join_place(&mut self, name: &PaneName, occupant: &Occupant) {
        if let Some(place) = &occupant.place {
            self.engine.places.entry(place.clone()).or_default().members.insert(name.clone());
        }
    }

    pub(crate) fn leave_place(&mut self, name: &PaneName, occupant: &Occupant) {
        let Some(place) = &occupant.place else { return };
        self.set_armed(name, place, false);
        self.stir_armed(place);
        if let Some(watch) = self.engine.places.get_mut(place) {
            watch.members.remove(name);
            if watch.members.is_empty() {
                self.engine.places.remove(place);
            }
        }
    }

    pub(super) fn set_armed(&mut self, name: &PaneName, place: &SessionFolder, armed: bool) {
        let Some(watch) = self.engine.places.get_mut(place) else { return };
        if armed && watch.armed.insert(name.clone()) && watch.armed.len() == 1 {
            self.request(Request::WatchPlace(place.clone()));
        } else if !armed && watch.armed.remove(name) && watch.armed.is_empty() {
            watch.listed = false;
            for session in std::mem::take(&mut watch.candidates) {
                self.unfollow(session);
            }
            self.request(Request::UnwatchPlace(place.clone()));
        }
    }

    pub(crate) fn stir_armed(&mut self, place: &SessionFolder) {
        for name in self.engine.places.get(place).map(|watch| watch.armed.clone()).unwrap_or_default() {
            self.stir(name);
        }
    }

    pub(crate) fn listed(&mut self, place: &SessionFolder, sessions: Vec<Sighting>, outsiders: Option<u32>) {
        let Some(watch) = self.engine.places.get_mut(place).filter(|watch| watch.is_watched()) else { return };
        (watch.listed, watch.outsiders) = (true, outsiders);
        for sighting in sessions {
            self.sighted(place, sighting);
        }
        self.stir_armed(place);
    }

    pub(crate) fn sighted(&mut self, place: &SessionFolder, Sighting { session, born, modified, size }: Sighting) {
        let Some(watch) = self.engine.places.get(place).filter(|watch| watch.is_watched()) else { return };
        if self.engine.logs.contains_key(&session) {
            return;
        }
        let members = watch.members.iter().filter_map(|name| Some((name, self.engine.panes.get(name)?.active()?)));
        let has_no_outsider = watch.outsiders.is_none_or(|count| count == 0);
        let unbound = members.clone().filter(|(name, occupant)| {
            has_no_outsider
                && (self.engine.panes.get(name).is_some_and(|pane| !pane.intake.held.is_empty())
                    || occupant.binding.as_ref().is_none_or(|binding| Some(binding.since) > born)
                    || !occupant.speaks_for_itself() && occupant.unanswered().next().is_some())
        });
        let parents = unbound.map(|(name, _)| name.clone()).collect();
        let mut log = Log { born, modified, parents, ..Log::new(place.clone(), self.now) };
        // Its date decides, not its being in the listing, which may have finished late.
        if members.clone().all(|(_, occupant)| modified < occupant.since - EARLY) {
            log.cursor = Some(Cursor { offset: size, inode: None, mark: None });
            (log.reading, log.has_turns) = (Reading::FromEnd, true);
            log.first_read = Some(FirstRead { at: self.now, modified });
        }
        let quietest = watch.candidates.iter().min_by_key(|id| self.engine.logs.get(id).map(|log| log.modified));
        if let Some(quietest) = quietest.filter(|_| watch.candidates.len() >= MAX_CANDIDATES).cloned() {
            self.unfollow(quietest);
        }
        log.follow(&session).into_iter().for_each(|request| self.request(request));
        self.engine.logs.get_or_insert_with(session.clone(), || log);
        self.release_log(&session);
    }

    /// Leaves a log to whichever pane is looking, or stops following it.
    pub(crate) fn release_log(&mut self, session: &SessionId) {
        let Some(log) = self.engine.logs.get_mut(session) else { return };
        let (was_owned, place) = (log.owner.take().is_some(), log.place.clone());
        match self.engine.places.get_mut(&place).filter(|watch| watch.is_watched() && !log.is_lost()) {
            Some(watch) => drop(watch.candidates.insert(session.clone())),
            None => self.unfollow(session.clone()),
        }
        if was_owned {
            self.stir_sharers(session);
        }
    }

    fn stir_sharers(&mut self, session: &SessionId) {
        let wants = |pane: &Pane| pane.active().and_then(|o| o.shared.as_ref()).is_some_and(|(id, _)| id == session);
        let sharers: Vec<_> =
            self.engine.panes.values().filter(|pane| wants(pane)).map(|pane| pane.name.clone()).collect();
        sharers.into_iter().for_each(|name| self.stir(name));
    }

    pub(crate) fn unfollow(&mut self, session: SessionId) {
        let place = self.engine.logs.remove(&session).map(|log| log.place);
        if let Some(watch) = place.and_then(|place| self.engine.places.get_mut(&place)) {
            watch.candidates.remove(&session);
        }
        self.request(Request::Unfollow(session));
    }

    /// The place has been listed, and every candidate in it read.
    pub(super) fn is_surveyed(&self, watch: &Watch) -> bool {
        watch.listed && !watch.candidates.iter().any(|session| self.is_starting(session))
    }

    fn is_starting(&self, session: &SessionId) -> bool {
        self.engine.logs.get(session).is_some_and(|log| log.reading == Reading::Starting)
    }

    /// No answer that bears on this pane is outstanding.
    pub(crate) fn has_read_everything(&self, pane: &PaneName, occupant: &Occupant) -> bool {
        let watch = occupant.place.as_ref().and_then(|place| self.engine.places.get(place));
        watch.is_none_or(|watch| !watch.armed.contains(pane) || self.is_surveyed(watch))
            && !occupant.session().is_some_and(|session| self.is_starting(session))
    }
}
