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
    /// The agent may have opened any conversation, even one that another pane holds.
    includes_held: bool,
}

impl Scope {
    fn active_since(time: Time) -> Self {
        Self { active_since: time, born_by: NEVER, includes_held: false }
    }

    fn widen(self, other: Self) -> Self {
        Self {
            active_since: self.active_since.min(other.active_since),
            born_by: self.born_by.max(other.born_by),
            includes_held: self.includes_held || other.includes_held,
        }
    }

    /// The agent may have opened a conversation and written nothing there.
    fn includes_unwritten(self) -> bool {
        self.includes_held || self.active_since == ALWAYS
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
        crate::agents::profile(self.agent).is_some_and(|agent| agent.can_switch())
    }

    /// Its process names exactly one conversation, or says that it has none.
    pub(crate) fn is_named(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.others.is_empty())
    }

    /// Where the evidence leaves room for a rival even while the pane is watched.
    fn standing_scope(&self, shows_keys: bool) -> Option<Scope> {
        let binding = self.binding.as_ref()?;
        let evidence = binding.evidence;
        let is_unseen = self.has_missed_keys || !shows_keys;
        // A binding rests on a prompt or less only once the process's word is out of date.
        if evidence == Evidence::Manual || self.is_named() && evidence > Evidence::Prompt {
            None
        } else if is_unseen && self.can_switch() {
            // Opening an earlier conversation writes nothing.
            Some(Scope { includes_held: true, ..Scope::active_since(ALWAYS) })
        } else if self.is_untouched() {
            None
        } else if evidence == Evidence::Birth {
            Some(Scope::active_since(self.since - EARLY))
        } else if evidence == Evidence::Prompt {
            // Somebody else may have typed the same text, while this pane's own turn was slow to show.
            let typed_at = binding.last_match.unwrap_or(self.history.last_turn_since);
            Some(Scope { born_by: typed_at + 2 * LATE, ..Scope::active_since(typed_at - EARLY) })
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
            // It may have gone back to a conversation, which writes nothing. Older ones are too unlikely to count.
            return Some(Scope { includes_held: true, ..Scope::active_since(self.started - EARLY) });
        }
        let stray_line = self.unanswered().next().map(|typed| typed.at);
        let switch = self.fallback.as_ref().map(|_| self.since);
        let missed_keys = self.host_lost_at.filter(|_| !self.is_named());
        let since = [watched_until, stray_line, switch, missed_keys].into_iter().flatten().min()?;
        Some(Scope::active_since(since - WINDOW))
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
        let last_birth = if self.may_outlive_host { NEVER } else { ended_by + WINDOW };
        self.last_search = scope.map(|scope| Scope { born_by: scope.born_by.min(last_birth), ..scope });
        self.rival_search = self.last_search.map_or(RivalSearch::Clear, RivalSearch::Wanted);
    }

    /// `later` is a run of the same pane that is being discarded.
    pub(crate) fn inherit_search(&mut self, later: &Self) {
        let may_have_worked = later.prompted || later.may_outlive_host;
        if !may_have_worked || self.rival_search == RivalSearch::Found {
            return;
        }
        let Some(scope) = later.last_search else { return };
        let scope = self.last_search.map_or(scope, |own| own.widen(scope));
        self.last_search = Some(scope);
        self.rival_search = RivalSearch::Wanted(scope);
        self.may_outlive_host |= later.may_outlive_host;
    }

    /// Before a restore: the search after its end has failed, or it may have worked on since.
    pub(crate) fn search_again(&mut self) {
        let may_be_outdated = self.may_outlive_host && self.rival_search == RivalSearch::Clear;
        if let Some(scope) = self.last_search.filter(|_| may_be_outdated || self.rival_search == RivalSearch::Failed) {
            self.rival_search = RivalSearch::Wanted(scope);
        }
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
        let mut has_cut_off_rival = false;
        for occupant in pane.occupants_mut() {
            let RivalSearch::Asked(scope) = occupant.rival_search else { continue };
            if since > scope.active_since {
                continue;
            }
            // A binding that fits badly is trusted only against what other agents have named.
            let fits_badly = occupant.binding.as_ref().is_some_and(|binding| binding.fits_badly);
            let enough = if fits_badly { Evidence::Assigned } else { Evidence::Birth };
            // A conversation that fits the same line better is a rival, whoever has opened it since.
            let typed_at = occupant.binding.as_ref().and_then(|binding| binding.last_match).filter(|_| fits_badly);
            let fits_better = |conversation: &Sighting| {
                typed_at.zip(conversation.born).is_some_and(|(at, born)| (at - EARLY..=at + WINDOW).contains(&born))
            };
            let is_rival = |conversation: &Sighting| {
                scope.includes(conversation)
                    && occupant.session_at_stake() != Some(&conversation.session)
                    && (scope.includes_held
                        || fits_better(conversation)
                        || !self.is_surely_anothers(&conversation.session, enough))
                    && (scope.includes_unwritten()
                        || fits_better(conversation)
                        || !self.engine.released.explains(conversation, enough))
            };
            // An agent that shows neither keys nor its status may have been at work there when it ended.
            let is_newer = |conversation: &Sighting| conversation.modified > occupant.history.last_turn_since;
            has_cut_off_rival |= occupant.activity.is_none()
                && found.is_none_or(|found| {
                    found.iter().any(|conversation| is_rival(conversation) && is_newer(conversation))
                });
            occupant.rival_search = match found {
                Some(conversations) if conversations.iter().any(is_rival) => RivalSearch::Found,
                Some(_) => RivalSearch::Clear,
                None => RivalSearch::Failed,
            };
        }
        if has_cut_off_rival && pane.is_hidden() {
            self.bring_down_departed(pane);
        }
    }

    /// The pane that asks is lent out, so only others are found here. A restore does not make a binding any surer.
    fn is_surely_anothers(&self, session: &SessionId, enough: Evidence) -> bool {
        let is_sure = |occupant: &Occupant| {
            let binding = occupant.binding.as_ref();
            binding.is_some_and(|binding| binding.evidence >= enough && !binding.is_guess() && !binding.fits_badly)
        };
        self.engine.panes.values().any(|pane| {
            let mut holders = pane.occupants().filter(|occupant| occupant.session() == Some(session)).peekable();
            holders.peek().is_some() && holders.all(is_sure)
        })
    }
}
