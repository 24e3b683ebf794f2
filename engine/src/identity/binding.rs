//! Making, correcting and withdrawing the tie between a pane and a conversation.

use serde::{Deserialize, Serialize};

use super::matching::{LATE, Score};
use super::{EARLY, Typed};
use crate::history::History;
use crate::lifecycle::STARTING;
use crate::log::{FILE_CLOCK_LAG, Log, Reading};
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::rivals::RivalSearch;
use crate::{Activity, Evidence, SessionId, SubmitKind, Time, What};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Binding {
    pub session: SessionId,
    pub evidence: Evidence,
    pub since: Time,
    /// The log has been looked at, though it may not exist yet.
    pub read: bool,
    /// The log's history has been told from this pane's turns; what follows is announced.
    pub caught_up: bool,
    /// The agent started with this conversation empty, so it has no history.
    pub from_birth: bool,
    /// For an inference: the lines that it rests on, while a better match may yet be born.
    pub basis: Vec<Typed>,
    pub score: Score,
    /// For an inference: it falls at this time, unless a key explains the log's latest turn.
    pub doubt: Option<Time>,
    #[serde(default)]
    pub has_had_turn: bool,
    /// Its log has been read, and has no turn.
    #[serde(default)]
    pub is_blank: bool,
    /// Its evidence has a flaw: a birth that nobody watched, or one prompt that fits the conversation badly.
    #[serde(default)]
    pub is_doubtful: bool,
    /// It rests on one prompt, and until this time the agent may yet start that prompt's turn somewhere else.
    #[serde(default)]
    pub provisional_until: Option<Time>,
    /// That prompt's conversation was not seen to be born just after its Enter.
    #[serde(default)]
    pub fits_badly: bool,
    /// When the latest line was typed whose text is in this conversation.
    #[serde(default)]
    pub last_match: Option<Time>,
}

impl Binding {
    fn new(session: SessionId, evidence: Evidence, since: Time) -> Self {
        Self {
            session,
            evidence,
            since,
            read: false,
            caught_up: false,
            from_birth: false,
            basis: Vec::new(),
            score: Score::default(),
            doubt: None,
            has_had_turn: false,
            is_blank: false,
            is_doubtful: false,
            provisional_until: None,
            fits_badly: false,
            last_match: None,
        }
    }

    pub(crate) fn is_guess(&self) -> bool {
        self.evidence.is_guess() || self.is_doubtful
    }

    pub(crate) fn clear_doubt(&mut self) {
        self.is_doubtful = false;
        self.provisional_until = None;
        self.fits_badly = false;
    }

    fn basis_expires(&self) -> Option<Time> {
        self.basis.last().map(|typed| typed.at + LATE + 1)
    }
}

impl Occupant {
    pub(crate) fn binding_timeouts(&self) -> impl Iterator<Item = Time> {
        let binding = self.binding.as_ref().filter(|_| !self.is_retired());
        binding
            .into_iter()
            .flat_map(|binding| [binding.basis_expires(), binding.doubt, binding.provisional_until])
            .flatten()
    }

    fn clear_identity_doubts(&mut self) {
        self.fallback = None;
        self.has_lost_fallback = false;
        self.ambiguous.clear();
        self.rival_search = RivalSearch::Clear;
        self.last_search = None;
    }

    fn is_armed(&self, pane: &Pane) -> bool {
        let is_overdue = |typed: &Typed| match self.presence {
            Presence::Here => typed.closes <= pane.checked,
            _ => typed.submit.kind == SubmitKind::Prompt,
        };
        match &self.binding {
            _ if self.speaks_for_itself() => false,
            // A prompt does not take an agent out of the conversation that it has named.
            Some(_) if self.is_named() && self.typed.iter().all(|typed| typed.submit.kind == SubmitKind::Prompt) => {
                false
            }
            Some(binding) => !binding.basis.is_empty() || self.unanswered().any(is_overdue),
            // Births are dated by stat, so an agent that is about to name itself can wait.
            None => !self.typed.is_empty() || !pane.shows_keys || !self.always_names_itself(),
        }
    }
}

impl Step<'_> {
    pub(crate) fn advance_identity(&mut self, pane: &mut Pane, occupant: &mut Occupant) {
        let is_final = matches!(occupant.presence, Presence::Gone { read_at, .. } if read_at <= pane.checked);
        let horizon = if is_final { Time(i64::MAX) } else { pane.checked };
        self.follow_claim(pane, occupant, horizon);
        let is_here = occupant.presence == Presence::Here;
        if let Some(switch) = self.unseen_switch(occupant).filter(|_| is_here && !occupant.is(Activity::Working)) {
            self.take_unseen_switch(pane, occupant, switch);
        }
        if let Some((session, evidence)) = occupant.shared.take_if(|(id, _)| is_here && self.engine.owner(id).is_none())
        {
            self.bind(pane, occupant, session, evidence);
        }
        let doubt = occupant.binding.as_ref().and_then(|binding| binding.doubt);
        if doubt.is_some_and(|time| time <= horizon) {
            self.withdraw(pane, occupant, "a turn began there that was not typed in this pane".into());
        }
        // Without keys, an agent that works while its log stays silent is all that shows a switch.
        let stray = occupant
            .unanswered()
            .find(|typed| typed.submit.kind == SubmitKind::Choice && typed.closes <= pane.checked)
            .map(|typed| typed.at);
        if let Some(at) = stray.filter(|_| !pane.shows_keys && occupant.claim.is_none() && occupant.binding.is_some()) {
            // The conversation that is withdrawn must not pass for a new birth, or its turns would be announced again.
            let born = occupant.session().and_then(|session| self.engine.log(session)?.born).unwrap_or_default();
            self.withdraw(pane, occupant, "its agent is at work, and that conversation shows no turn".into());
            (occupant.since, occupant.has_switched) = ((at - EARLY).max(born + FILE_CLOCK_LAG + 1), true);
        }
        if occupant.place.is_none() {
            return;
        }
        occupant.ripens = None;
        if let Some(place) = occupant.place.as_ref().filter(|_| occupant.is_armed(pane)).cloned() {
            self.set_armed(&pane.name, &place, true);
            self.infer(pane, occupant, &place, horizon);
        }
        let expires = occupant.binding.as_ref().and_then(Binding::basis_expires);
        if expires.is_some_and(|time| time <= pane.checked)
            && occupant.ripens.is_none()
            && self.has_read_everything(&pane.name, occupant)
        {
            occupant.binding.iter_mut().for_each(|binding| binding.basis.clear());
        }
        occupant.place.iter().for_each(|place| self.set_armed(&pane.name, place, occupant.is_armed(pane)));
    }

    pub(crate) fn bind_by_hand(&mut self, pane: &mut Pane, session: SessionId) {
        pane.accept_doubt(&session);
        let Some(mut occupant) = pane.occupant.take() else { return };
        if occupant.is_retired() {
            // Naming the same conversation again does not excuse what it has lost.
            if occupant.session_at_stake() != Some(&session) {
                occupant.history = History::uncounted();
            }
            occupant.binding = Some(Binding::new(session.clone(), Evidence::Manual, self.now));
            pane.recovery.obstacle = None;
            self.decide(&pane.name, What::SessionBound { session, evidence: Evidence::Manual });
        } else {
            self.contend(pane, &mut occupant, session, Evidence::Manual);
        }
        occupant.prompted = true;
        occupant.clear_identity_doubts();
        occupant.has_damaged_record = false;
        pane.occupant = Some(occupant);
    }

    /// Binds a named conversation, which another pane may hold.
    pub(crate) fn contend(&mut self, pane: &mut Pane, occupant: &mut Occupant, session: SessionId, evidence: Evidence) {
        match self.engine.owner(&session).map(|(owner, held_by)| (owner.clone(), held_by)) {
            // A command line that resumes it shows a second writer, not that the first is wrong.
            Some((owner, held_by)) if evidence != Evidence::Manual && held_by >= Evidence::Prompt => {
                self.withdraw(pane, occupant, format!("its agent now has the conversation of pane {owner} open"));
                (occupant.prompted, occupant.has_switched) = (true, true);
                occupant.fallback = None;
                if occupant.shared.replace((session.clone(), evidence)).is_none_or(|(known, _)| known != session) {
                    self.decide(&pane.name, What::SessionShared { session, with: owner });
                }
            }
            Some((owner, _)) => {
                let reason = format!("pane {} has stronger evidence for it", pane.name);
                self.with_occupant(&owner, |step, pane, occupant| {
                    step.withdraw(pane, occupant, reason);
                    // Without keys, a birth counts only while the pane is looking for one.
                    if !pane.shows_keys {
                        occupant.since = step.now;
                    }
                });
                self.bind(pane, occupant, session, evidence);
            }
            None => self.bind(pane, occupant, session, evidence),
        }
    }

    /// No other pane holds `session`.
    pub(super) fn bind(&mut self, pane: &mut Pane, occupant: &mut Occupant, session: SessionId, evidence: Evidence) {
        if occupant.session() == Some(&session) {
            return self.confirm(pane, occupant, evidence);
        }
        let cwd = occupant.claim.as_ref().and_then(|claim| claim.cwd.as_ref()).unwrap_or(&occupant.cwd);
        let Some(place) = crate::agents::session_folder(occupant.agent, &occupant.home, cwd) else { return };
        occupant.remember_history();
        let from_birth = self.leave_conversation(pane, occupant, evidence);

        let is_new = !self.engine.logs.contains_key(&session);
        let log = self.engine.logs.get_or_insert_with(session.clone(), || Log::new(place, self.now));
        log.owner = Some(pane.name.clone());
        let is_unread = log.reading == Reading::FromEnd && log.unclaimed.is_empty();
        if is_unread {
            log.restart(self.now);
        }
        let (follow, place) = (log.follow(&session).filter(|_| is_new || is_unread), log.place.clone());
        follow.into_iter().for_each(|request| self.request(request));
        let mut was_lost = false;
        if let Some(watch) = self.engine.places.get_mut(&place) {
            watch.candidates.remove(&session);
            was_lost = watch.lost.get(&session).is_some_and(|time| *time >= occupant.started);
        }
        self.stir_armed(&place);

        occupant.binding = Some(Binding { from_birth, ..Binding::new(session.clone(), evidence, self.now) });
        occupant.shared = None;
        if occupant.fallback.as_ref().is_some_and(|fallback| fallback.session == session) {
            occupant.history.agent_found_again();
        } else {
            occupant.start_history_of(&session);
        }
        // Work that no log showed before its host was lost may have been cut from this one.
        if occupant.has_unlogged_work && occupant.host_lost_at.is_some() {
            occupant.history.may_have_been_cut();
        }
        // An agent that is started with a conversation has only what is there by then.
        if was_lost && evidence != Evidence::Assigned {
            occupant.history.may_have_been_cut();
            occupant.prompted = true;
        }
        occupant.clear_identity_doubts();
        // What was lost of the record says nothing of a conversation that has been entered since.
        // A switch that a starting daemon finds may be older than the damage.
        let watched_since = self.engine.records_damaged_at.max(self.engine.last_start) + STARTING;
        let is_entered_since = occupant.has_switched && occupant.since > watched_since;
        occupant.has_damaged_record &= !is_entered_since;
        if !evidence.is_inferred() {
            self.drop_fallbacks(&session);
        }
        self.decide(&pane.name, What::SessionBound { session: session.clone(), evidence });
        self.find_conflicts_of(&session);
        self.advance_turns(pane, occupant);
        if !pane.shows_keys {
            occupant.search_while_running(false);
        }
    }

    /// Lets go of the present conversation, if any, and says whether the next can have no history.
    fn leave_conversation(&mut self, pane: &mut Pane, occupant: &mut Occupant, next: Evidence) -> bool {
        let Some(earlier) = occupant.binding.clone() else {
            if next == Evidence::Process && occupant.typed.iter().any(|typed| typed.submit.switch.is_some()) {
                occupant.start_over(self.now);
            }
            let is_named = matches!(next, Evidence::Assigned | Evidence::Process | Evidence::Birth);
            return is_named && occupant.fresh && !occupant.has_switched && occupant.shared.is_none();
        };
        // A turn of a conversation that was bound in error is not this pane's to end.
        if !earlier.evidence.is_inferred() && next != Evidence::Manual {
            self.abandon_turn(pane, occupant);
        }
        occupant.turn = None;
        self.release_log(&earlier.session);
        if next == Evidence::Process && earlier.evidence == Evidence::Process {
            self.engine.released.add(&earlier, self.now);
        }
        if next == Evidence::Process && (earlier.evidence == Evidence::Process || occupant.has_switched) {
            occupant.start_over(self.now);
        } else {
            occupant.typed.splice(..0, earlier.basis);
            let first_stray = occupant.unanswered().next().map(|typed| typed.at - EARLY);
            occupant.since = first_stray.unwrap_or(occupant.since);
        }
        false
    }

    pub(crate) fn confirm(&mut self, pane: &Pane, occupant: &mut Occupant, evidence: Evidence) {
        if let Some(binding) = occupant.binding.as_mut().filter(|binding| binding.evidence < evidence) {
            (binding.evidence, binding.basis, binding.doubt) = (evidence, Vec::new(), None);
            binding.clear_doubt();
            self.decide(&pane.name, What::SessionBound { session: binding.session.clone(), evidence });
        }
    }

    pub(crate) fn withdraw(&mut self, pane: &Pane, occupant: &mut Occupant, reason: String) {
        occupant.remember_history();
        if let Some(Binding { session, .. }) = occupant.binding.take() {
            (occupant.turn, occupant.prompted, occupant.history) = (None, true, History::default());
            occupant.rival_search = RivalSearch::Clear;
            self.release_log(&session);
            self.decide(&pane.name, What::SessionWithdrawn { session, reason });
        }
    }
}
