//! Searching the agent's store for a rival: another conversation that may have been this pane's.
//!
//! A binding is only as recent as the evidence for it. Where the agent could have gone elsewhere unseen, the binding
//! counts as proven only if the store has nowhere else that it could have gone.

use serde::{Deserialize, Serialize};

use crate::doubt::Doubt;
use crate::identity::{EARLY, LATE, WINDOW};
use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::{Evidence, PaneName, Request, SessionId, Sighting, Time};

/// Before any conversation.
const ALWAYS: Time = Time(0);
const NEVER: Time = Time(i64::MAX);

/// The conversations that count as rivals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Scope {
    active_since: Time,
    born_by: Time,
}

impl Scope {
    fn widen(self, other: Self) -> Self {
        Self { active_since: self.active_since.min(other.active_since), born_by: self.born_by.max(other.born_by) }
    }

    fn includes(self, conversation: &Sighting) -> bool {
        conversation.modified >= self.active_since && conversation.born.is_none_or(|born| born <= self.born_by)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RivalSearch {
    /// There is no rival, or the evidence leaves no room for one.
    #[default]
    Clear,
    Wanted(Scope),
    Asked(Scope),
    Found,
    /// The store could not be listed.
    Failed,
}

impl RivalSearch {
    pub(crate) fn is_outstanding(self) -> bool {
        matches!(self, Self::Wanted(_) | Self::Asked(_))
    }

    /// A running agent is searched again before any verdict, so only the search after its end must be waited for.
    pub(crate) fn doubt(self, has_agent_ended: bool) -> Option<Doubt> {
        match self {
            Self::Clear => None,
            Self::Wanted(_) | Self::Asked(_) => has_agent_ended.then_some(Doubt::Unsearched),
            Self::Found => Some(Doubt::Rival),
            Self::Failed => Some(Doubt::Unsearched),
        }
    }

    /// The driver that was asked is gone.
    pub(crate) fn forget_request(&mut self) {
        if let Self::Asked(scope) = *self {
            *self = Self::Wanted(scope);
        }
    }
}

impl Occupant {
    fn can_switch(&self) -> bool {
        self.agent.profile().is_some_and(|agent| agent.can_switch())
    }

    /// Its process names exactly one conversation, or says that it has none.
    fn is_named(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.others.is_empty())
    }

    /// Where the evidence leaves room for a rival even while the pane is watched.
    fn standing_scope(&self, shows_keys: bool) -> Option<Scope> {
        let evidence = self.binding_at_stake()?.evidence;
        let is_unseen = self.has_missed_keys || !shows_keys;
        if evidence == Evidence::Manual || self.is_named() {
            None
        } else if is_unseen && self.can_switch() {
            // Opening an earlier conversation writes nothing.
            Some(Scope { active_since: ALWAYS, born_by: NEVER })
        } else if evidence == Evidence::Birth {
            Some(Scope { active_since: self.since - EARLY, born_by: NEVER })
        } else if evidence == Evidence::Prompt {
            // Somebody else may have typed the same text, while this pane's own turn was slow to show.
            let typed_at = self.history.last_turn_since;
            Some(Scope { active_since: typed_at - EARLY, born_by: typed_at + LATE })
        } else {
            None
        }
    }

    /// Where it leaves room for one in the agent's last moments. `watched_until` is when they were last observed.
    fn final_scope(&self, shows_keys: bool, watched_until: Option<Time>) -> Option<Scope> {
        let is_settled = !self.can_switch() && self.binding_at_stake().is_some();
        if is_settled {
            return None;
        }
        if !shows_keys && self.was_unwatched && self.can_switch() {
            return Some(Scope { active_since: ALWAYS, born_by: NEVER });
        }
        let stray_line = self.unanswered().next().map(|typed| typed.at);
        let switch = self.fallback.as_ref().map(|_| self.since);
        let since = [watched_until, stray_line, switch].into_iter().flatten().min()?;
        Some(Scope { active_since: since - WINDOW, born_by: NEVER })
    }

    pub(crate) fn search_while_running(&mut self, shows_keys: bool) {
        if self.is_retired() || self.rival_search.is_outstanding() {
            return;
        }
        self.rival_search = self.standing_scope(shows_keys).map_or(RivalSearch::Clear, RivalSearch::Wanted);
    }

    /// Call it as the agent ends, before its last lines are forgotten. It had ended by `ended_by`.
    pub(crate) fn search_after_end(&mut self, shows_keys: bool, watched_until: Option<Time>, ended_by: Time) {
        let scopes = [self.standing_scope(shows_keys), self.final_scope(shows_keys, watched_until)];
        let scope = scopes.into_iter().flatten().reduce(Scope::widen);
        // An agent on a shared server may write its conversation's first record after its own end.
        let last_birth = ended_by + WINDOW;
        self.rival_search = match scope {
            Some(scope) => RivalSearch::Wanted(Scope { born_by: scope.born_by.min(last_birth), ..scope }),
            None => RivalSearch::Clear,
        };
    }
}

impl Step<'_> {
    pub(crate) fn ask_for_rivals(&mut self, pane: &PaneName, occupant: &mut Occupant) {
        let RivalSearch::Wanted(scope) = occupant.rival_search else { return };
        let Some(place) = occupant.place.clone() else {
            occupant.rival_search = RivalSearch::Clear;
            return;
        };
        occupant.rival_search = RivalSearch::Asked(scope);
        let cwd = occupant.cwd.clone();
        self.request(Request::Search { pane: pane.clone(), place, cwd, since: scope.active_since });
    }

    /// An answer counts only for a search that reached at least as far back as the open one does.
    pub(crate) fn searched(&mut self, pane: &mut Pane, since: Time, found: Option<&[Sighting]>) {
        for occupant in pane.occupants_mut() {
            let RivalSearch::Asked(scope) = occupant.rival_search else { continue };
            if since > scope.active_since {
                continue;
            }
            let is_rival = |conversation: &Sighting| {
                scope.includes(conversation)
                    && occupant.session_at_stake() != Some(&conversation.session)
                    && !self.is_surely_anothers(&conversation.session)
            };
            occupant.rival_search = match found {
                Some(conversations) if conversations.iter().any(is_rival) => RivalSearch::Found,
                Some(_) => RivalSearch::Clear,
                None => RivalSearch::Failed,
            };
        }
    }

    /// The pane that asks is lent out, so only others are found here.
    fn is_surely_anothers(&self, session: &SessionId) -> bool {
        let occupants = self.engine.panes.values().flat_map(Pane::occupants);
        let mut bindings = occupants.filter_map(|occupant| occupant.binding.as_ref());
        bindings.any(|binding| binding.session == *session && !binding.evidence.is_guess())
    }
}
