//! The progress of a search for a rival, which is another session in the agent's store that may have been this run's.

use serde::{Deserialize, Serialize};

use crate::model::{Doubt, SessionStat, Time};

/// Before any session.
const ALWAYS: Time = Time(0);

/// Which sessions count as rivals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct RivalScope {
    active_since: Time,
    born_by: Time,
    includes_held: bool,
}

impl RivalScope {
    /// The sessions that were written at `time` or later, and that are not surely another pane's.
    pub(crate) fn active_since(time: Time) -> Self {
        // JSON has no time before 1970, so a corpus would give such a search another start than it had.
        Self { active_since: time.max(Time::default()), born_by: Time::NEVER, includes_held: false }
    }

    pub(crate) fn every_session() -> Self {
        Self::active_since(ALWAYS).including_held()
    }

    /// Also counts sessions that other panes hold.
    pub(crate) fn including_held(self) -> Self {
        Self { includes_held: true, ..self }
    }

    /// Leaves out sessions that were born after `time`.
    pub(crate) fn born_by(self, time: Time) -> Self {
        Self { born_by: self.born_by.min(time), ..self }
    }

    /// The smallest scope that covers both.
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            active_since: self.active_since.min(other.active_since),
            born_by: self.born_by.max(other.born_by),
            includes_held: self.includes_held || other.includes_held,
        }
    }

    /// How far back the store must be searched.
    pub(crate) fn start(self) -> Time {
        self.active_since
    }

    pub(crate) fn includes(self, stat: &SessionStat) -> bool {
        stat.modified >= self.active_since && stat.born.is_none_or(|born| born <= self.born_by)
    }

    pub(crate) fn includes_held(self) -> bool {
        self.includes_held
    }

    /// Whether a session counts that the agent may have opened without writing to it.
    pub(crate) fn includes_unwritten(self) -> bool {
        self.includes_held || self.active_since == ALWAYS
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Search {
    /// There is no rival, or the evidence leaves no room for one.
    #[default]
    Clear,
    Wanted(RivalScope),
    Asked(RivalScope),
    Found,
    /// The store could not be listed.
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Rivals {
    pub(super) search: Search,
    /// The scope of the search after the run's end, in case that must be repeated.
    pub(super) final_scope: Option<RivalScope>,
}

impl Rivals {
    pub(crate) fn is_searching(&self) -> bool {
        matches!(self.search, Search::Wanted(_) | Search::Asked(_))
    }

    /// The scope of a search that the driver has yet to be asked for.
    pub(crate) fn wanted(&self) -> Option<RivalScope> {
        if let Search::Wanted(scope) = self.search { Some(scope) } else { None }
    }

    /// The scope of a search that the driver has yet to answer.
    pub(crate) fn asked(&self) -> Option<RivalScope> {
        if let Search::Asked(scope) = self.search { Some(scope) } else { None }
    }

    /// A running agent is searched again before any verdict, so only the search after its end must be waited for.
    pub(super) fn doubt(&self, has_agent_ended: bool) -> Option<Doubt> {
        match self.search {
            Search::Clear => None,
            Search::Wanted(_) | Search::Asked(_) => has_agent_ended.then_some(Doubt::Unsearched),
            Search::Found => Some(Doubt::Rival),
            Search::Failed => Some(Doubt::Unsearched),
        }
    }

    /// `None` says that the evidence leaves no room for a rival.
    pub(crate) fn want_search(&mut self, scope: Option<RivalScope>) {
        // Only the rival's deletion could change the result then, and that would not show where the agent was.
        let is_settled = self.search == Search::Found && scope.is_some_and(RivalScope::includes_held);
        if !is_settled {
            self.search = scope.map_or(Search::Clear, Search::Wanted);
        }
    }

    /// Like [`Self::want_search`], as the run ends.
    pub(crate) fn want_final_search(&mut self, scope: Option<RivalScope>) {
        self.final_scope = scope;
        self.want_search(scope);
    }

    /// Repeats the final search if it failed, or if it found nothing and the agent may have worked on since.
    pub(crate) fn repeat_final_search(&mut self, may_have_worked_on: bool) {
        let is_outdated = may_have_worked_on && self.search == Search::Clear;
        if let Some(scope) = self.final_scope
            && (is_outdated || self.search == Search::Failed)
        {
            self.search = Search::Wanted(scope);
        }
    }

    /// Searches again, and covers the final scope of a later run too. Returns false if there is no need.
    pub(super) fn inherit_search(&mut self, later: &Self) -> bool {
        let Some(mut scope) = later.final_scope else { return false };
        if later.search == Search::Found {
            self.search = Search::Found;
        }
        if self.search == Search::Found {
            return false;
        }
        if let Some(own_scope) = self.final_scope {
            scope = scope.union(own_scope);
        }
        self.want_final_search(Some(scope));
        true
    }

    pub(crate) fn note_asked(&mut self, scope: RivalScope) {
        self.search = Search::Asked(scope);
    }

    pub(crate) fn note_found(&mut self) {
        self.search = Search::Found;
    }

    pub(crate) fn note_failed(&mut self) {
        self.search = Search::Failed;
    }

    pub(crate) fn note_clear(&mut self) {
        self.search = Search::Clear;
    }

    /// The driver that was asked is gone, so the next one must be asked.
    pub(crate) fn forget_request(&mut self) {
        if let Search::Asked(scope) = self.search {
            self.search = Search::Wanted(scope);
        }
    }
}
