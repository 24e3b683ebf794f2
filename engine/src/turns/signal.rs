//! Saying so, once, when a pane's turns cannot be followed.

use super::tracking::IDLE_GRACE;
use crate::identity::{EARLY, Typed};
use crate::log::{Log, Reading};
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Activity, Millis, Request, SessionId, SubmitKind, Time, What};

/// A prompt that no log has shown by then is a lost signal.
const NO_LOG: Millis = 30_000;
pub(super) const REATTACH_AFTER: [Millis; 3] = [250, 1_000, 3_000];

impl Occupant {
    /// When a line that no log has shown is given up: soon, if the agent has since finished a turn.
    pub(super) fn overdue(&self, typed: &Typed) -> Time {
        let finished = self.activity.filter(|&(activity, at)| activity == Activity::Finished && at >= typed.at);
        typed.closes.max(finished.map_or(typed.at + NO_LOG, |(_, at)| (typed.at + NO_LOG).min(at + IDLE_GRACE)))
    }

    /// The agent and its version, for saying whose format was not understood.
    pub(super) fn describe(&self, log: Option<&Log>) -> String {
        let version =
            self.claim.as_ref().and_then(|claim| claim.version.as_ref()).or(log.and_then(|log| log.version.as_ref()));
        version.map_or(self.agent.to_string(), |version| format!("{} {version}", self.agent))
    }
}

impl Step<'_> {
    pub(crate) fn log_lost(&mut self, session: &SessionId, attachment: Time, reason: String) {
        let is_current = |log: &&mut Log| log.attachment == attachment && !log.is_lost();
        let Some(log) = self.engine.logs.get_mut(session).filter(is_current) else { return };
        let retry = REATTACH_AFTER.get(usize::from(log.retries)).map(|&delay| self.now + delay);
        (log.reading, log.retries) = (Reading::Lost { retry }, log.retries.saturating_add(1));
        log.unclaimed.clear();
        let (owner, place, born) = (log.owner.clone(), log.place.clone(), log.born);
        self.request(Request::Unfollow(session.clone()));
        if let Some(watch) = self.engine.places.get_mut(&place) {
            watch.note_lost(session, self.now);
        }
        match owner {
            Some(owner) => self.with_occupant(&owner, |step, pane, occupant| {
                occupant.note_lost_log(pane.shows_keys);
                occupant.may_have_lost_turn = true;
                occupant.prompted |= occupant.is_at_work();
                occupant.lost_a_turn =
                    occupant.turn.take().is_some() || occupant.lost_a_turn && occupant.lost.is_some();
                occupant.typed.retain(|typed| !typed.answered);
                step.lose_signal(pane, occupant, reason);
            }),
            None => self.candidate_lost(&place, born, &reason),
        }
    }

    /// The unreadable conversation may be that of any pane that was waiting for one.
    fn candidate_lost(&mut self, place: &crate::SessionFolder, born: Option<Time>, reason: &str) {
        for name in self.engine.places.get(place).map(|watch| watch.armed.clone()).unwrap_or_default() {
            self.with_occupant(&name, |step, pane, occupant| {
                occupant.may_have_lost_turn |= occupant.binding.is_none() && !occupant.is_untouched();
                if occupant.unanswered().any(|typed| born.is_some_and(|born| born >= typed.at - EARLY)) {
                    step.lose_signal(pane, occupant, reason.to_owned());
                }
            });
        }
    }

    pub(super) fn lose_signal(&mut self, pane: &Pane, occupant: &mut Occupant, reason: String) {
        if occupant.lost.is_none() {
            occupant.lost = Some(reason.clone());
            self.decide(&pane.name, What::SignalLost { reason });
        }
    }

    pub(super) fn regain_signal(&mut self, pane: &Pane, occupant: &mut Occupant) {
        occupant.has_unlogged_work = false;
        if occupant.lost.take().is_some() {
            self.decide(&pane.name, What::SignalRestored);
        }
    }

    /// Gives up on lines that no log has answered, once every log that could has been weighed.
    pub(crate) fn note_silence(&mut self, pane: &Pane, occupant: &mut Occupant) {
        let is_overdue = |typed: &Typed| !typed.answered && occupant.overdue(typed) <= pane.checked;
        if !occupant.typed.iter().any(is_overdue)
            || occupant.ripens.is_some()
            || !self.has_read_everything(&pane.name, occupant)
            || occupant.presence != Presence::Here && self.unseen_switch(occupant).is_some()
        {
            return;
        }
        let (overdue, kept): (Vec<_>, Vec<_>) = occupant.typed.iter().cloned().partition(is_overdue);
        let was_prompt = |typed: &Typed| {
            typed.submit.kind == SubmitKind::Prompt && occupant.ready_at.is_none_or(|at| at <= typed.at)
        };
        let is_explained = !occupant.ambiguous.is_empty() || occupant.shared.is_some();
        if !is_explained && overdue.iter().any(was_prompt) {
            let agent = occupant.describe(self.likeliest_log(occupant));
            occupant.has_unlogged_work = true;
            // The agent has worked on that prompt and come to rest, so its records were there and have gone.
            let is_at_rest = occupant.is(Activity::Idle) || occupant.is(Activity::Finished);
            let has_worked = |typed: &Typed| occupant.activity.is_some_and(|(_, since)| since > typed.at);
            let log = occupant.session().and_then(|session| self.engine.log(session));
            let has_only_header = log.is_some_and(|log| log.has_content() && !log.has_turns);
            let has_worked_unlogged = is_at_rest && overdue.iter().any(|typed| was_prompt(typed) && has_worked(typed));
            if has_only_header || has_worked_unlogged && pane.shows_keys && log.is_some() {
                occupant.history.may_have_been_cut();
            }
            self.lose_signal(
                pane,
                occupant,
                format!("a prompt was submitted to {agent}, and no log shows a turn for it"),
            );
        }
        // An unbound pane keeps its lines, which a late birth or a later turn may still need.
        if occupant.binding.is_some() {
            occupant.typed = kept;
        }
    }

    /// The bound log, or else the newest that was born since the agent started.
    fn likeliest_log(&self, occupant: &Occupant) -> Option<&Log> {
        let watch = occupant.place.as_ref().and_then(|place| self.engine.places.get(place));
        let candidates = watch.into_iter().flat_map(|watch| &watch.candidates).filter_map(|id| self.engine.log(id));
        let newest = || candidates.filter(|log| log.born_since(occupant.since)).max_by_key(|log| log.born);
        occupant.session().and_then(|session| self.engine.log(session)).or_else(newest)
    }
}
