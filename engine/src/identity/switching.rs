//! Following an agent from one conversation to the next, by its own word or else by the user's keys.

use serde::{Deserialize, Serialize};

use super::{Binding, EARLY, WINDOW};
use crate::agents::SelfReport;
use crate::log::FILE_CLOCK_LAG;
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::rivals::RivalSearch;
use crate::{Activity, Claim, Doubt, Evidence, Key, Report, SessionId, SubmitKind, Switch, Time};

/// The process has named another conversation, which is yet to be taken up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Pending {
    /// What it named before.
    from: Option<SessionId>,
    /// Among several open conversations, the newest may be a sub-agent's that has no header yet.
    not_before: Option<Time>,
    /// The process speaks before the log does, so an open turn has until then to end there.
    by: Time,
}

/// A conversation that the pane may still be in, although it is no longer bound to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Fallback {
    pub session: SessionId,
    pub evidence: Evidence,
    pub doubt: Option<Doubt>,
}

impl Pending {
    pub(crate) fn timeouts(&self) -> impl Iterator<Item = Time> {
        self.not_before.into_iter().chain([self.by])
    }
}

impl Occupant {
    /// Its process names one conversation, so nothing need be inferred.
    pub(crate) fn speaks_for_itself(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.others.is_empty()) && self.presence == Presence::Here
    }

    /// Its process shows such a switch. One to a conversation that it has open already leaves no trace there.
    fn will_name(&self, switch: Switch) -> bool {
        self.claim
            .as_ref()
            .is_some_and(|claim| claim.session.is_some() && (claim.others.is_empty() || switch == Switch::ToEmpty))
    }

    pub(super) fn always_names_itself(&self) -> bool {
        crate::agents::profile(self.agent).is_some_and(|agent| matches!(agent.self_report(), SelfReport::Registry(_)))
    }

    /// Forgets what belonged to the conversation that the user has left, up to the command that did it.
    pub(super) fn start_over(&mut self, now: Time) {
        let command = self.typed.iter().rposition(|typed| typed.submit.kind == SubmitKind::Command);
        self.since = command.map_or(now, |index| self.typed[index].at);
        self.host_lost_at.take_if(|_| command.is_some());
        self.typed.drain(..command.map_or(0, |index| index + 1));
        let prompted = self.unanswered().any(|typed| typed.submit.kind == SubmitKind::Prompt);
        (self.fresh, self.prompted, self.has_switched) = (true, prompted, true);
    }
}

impl Step<'_> {
    pub(crate) fn claimed(&mut self, pane: &Pane, occupant: &mut Occupant, claim: Claim) {
        let own = occupant.claim.as_ref().map(|earlier| earlier.process);
        let has_same_pid = claim.process.pid == occupant.process.pid;
        let is_stale =
            has_same_pid && claim.process != occupant.process || claim.process.start < occupant.process.start;
        let is_nested = claim.process != occupant.process && own.is_some_and(|own| own != claim.process);
        if is_stale || is_nested {
            return;
        }
        occupant.was_unwatched &= occupant.presence != Presence::Here;
        let earlier = occupant.claim.replace(claim.clone());
        occupant.claimed_at = self.now;
        if occupant.speaks_for_itself() {
            occupant.rival_search = RivalSearch::Clear;
        }
        let earlier_activity = earlier.as_ref().and_then(|earlier| earlier.activity);
        match claim.activity {
            Some(activity) if Some(activity) != earlier_activity => {
                occupant.reported(activity, self.now, pane.shows_keys)
            }
            None if earlier_activity.is_some() => occupant.activity = None,
            _ => {}
        }
        // From a screen without a conversation, the user may go to any.
        occupant.has_switched |= claim.session.is_none();
        let is_crowded = earlier.iter().chain([&claim]).any(|claim| !claim.others.is_empty());
        let is_manual = occupant.binding.as_ref().is_some_and(|binding| binding.evidence == Evidence::Manual);
        let is_first = earlier.is_none();
        let named = earlier.and_then(|earlier| earlier.session);
        if named != claim.session && !(is_first && is_manual) {
            let from = occupant.pending.take().map_or(named, |pending| pending.from);
            let not_before = is_crowded.then_some(self.now + EARLY);
            occupant.pending = (from != claim.session).then_some(Pending { from, not_before, by: self.now + WINDOW });
        }
    }

    /// Takes up the conversation that the process has named, once all up to `horizon` is known.
    pub(super) fn follow_claim(&mut self, pane: &mut Pane, occupant: &mut Occupant, horizon: Time) {
        let mut before_command = occupant.typed.iter().rev().skip_while(|typed| typed.submit.switch.is_none());
        let is_unread = occupant.binding.is_some()
            && before_command.any(|typed| typed.submit.kind == SubmitKind::Prompt && !typed.answered);
        let is_due = |pending: &mut Pending| {
            pending.not_before.is_none_or(|time| time <= horizon)
                && (occupant.turn.is_none() && !is_unread || pending.by <= horizon)
        };
        if occupant.pending.take_if(is_due).is_none() {
            return;
        }
        match occupant.claim.as_ref().and_then(|claim| claim.session.clone()) {
            Some(session) => self.contend(pane, occupant, session, Evidence::Process),
            None => {
                occupant.fallback = None;
                self.leave(pane, occupant, Switch::ToEmpty);
            }
        }
    }

    /// Whether the pane's next report must wait, as it leaves a conversation that is not read to its end yet.
    pub(crate) fn is_reading_before_switch(&self, pane: &mut Pane) -> bool {
        let next = pane.intake.held.front().map(|event| &event.report);
        let switch = if let Some(Report::Key(Key::Submit(submit))) = next { submit.switch } else { None };
        let is_unsettled = |it: &&Occupant| {
            switch.is_some_and(|switch| !it.will_name(switch))
                && !it.claims_no_conversation()
                && (it.turn.is_some() || !it.typed.is_empty())
        };
        let due = pane.intake.last_read.unwrap_or(self.now + 1);
        let is_reading = pane.active().filter(is_unsettled).is_some_and(|occupant| {
            pane.checked < due || occupant.ripens.is_some() || !self.has_read_everything(&pane.name, occupant)
        });
        pane.intake.last_read = is_reading.then_some(due);
        is_reading
    }

    /// Where no process says which conversation comes next, the user's command still ends this one.
    pub(crate) fn asked_to_switch(&mut self, pane: &mut Pane, occupant: &mut Occupant, switch: Switch) {
        let can_switch = crate::agents::profile(occupant.agent).is_some_and(|agent| agent.can_switch());
        // In mid-turn the command may be refused. If it is not, the next prompt shows that.
        if can_switch
            && !occupant.will_name(switch)
            && occupant.turn.as_ref().is_none_or(|turn| !turn.ours)
            && !occupant.is(Activity::Working)
            && !self.has_next_prompt_in_bound_log(pane, occupant)
        {
            self.leave_on_command(pane, occupant, switch);
        }
        if !can_switch && switch == Switch::ToEmpty {
            occupant.history.cleared_in_place();
        }
    }

    /// After an outage the log is read before the keys are applied. It may show that a switch was cancelled or undone.
    fn has_next_prompt_in_bound_log(&self, pane: &Pane, occupant: &Occupant) -> bool {
        let Some(log) = occupant.session().and_then(|session| self.engine.log(session)) else { return false };
        for event in &pane.intake.held {
            if let Report::Key(Key::Submit(submit)) = &event.report
                && submit.kind == SubmitKind::Prompt
            {
                let is_last_turn = log.last_turn.as_ref().is_some_and(|turn| turn.has_prompt(submit));
                return is_last_turn && log.active >= event.at - FILE_CLOCK_LAG;
            }
        }
        false
    }

    /// The user's last command has left the conversation, and no process will say for which: it has ended, or it
    /// cannot, and the turn that seemed to stand in the way was over.
    pub(crate) fn unseen_switch(&self, occupant: &Occupant) -> Option<Switch> {
        let (at, switch) = occupant.typed.iter().rev().find_map(|typed| Some((typed.at, typed.submit.switch?)))?;
        let is_left = |it: &Binding| {
            (it.since < at || it.evidence <= Evidence::Prompt || it.has_had_turn)
                && self.engine.logs.get(&it.session).is_none_or(|log| log.active <= at)
        };
        let is_silent = occupant.presence != Presence::Here
            || !occupant.will_name(switch) && occupant.pending.is_none() && occupant.binding.is_some();
        let is_over = is_silent
            && occupant.turn.is_none()
            && crate::agents::profile(occupant.agent).is_some_and(|agent| agent.can_switch());
        (is_over && occupant.binding.as_ref().is_none_or(is_left)).then_some(switch)
    }

    pub(crate) fn take_unseen_switch(&mut self, pane: &mut Pane, occupant: &mut Occupant, switch: Switch) {
        occupant.typed.iter_mut().for_each(|typed| typed.answered = false);
        self.leave_on_command(pane, occupant, switch);
        occupant.claim.take_if(|_| occupant.presence != Presence::Here);
    }

    /// The user may have cancelled the command, so the conversation stays the one to restore until another is shown.
    fn leave_on_command(&mut self, pane: &mut Pane, occupant: &mut Occupant, switch: Switch) {
        self.abandon_turn(pane, occupant);
        let doubt = occupant.identity_doubt();
        let left = match occupant.binding_at_stake() {
            Some(binding) => Some(Fallback { session: binding.session.clone(), evidence: binding.evidence, doubt }),
            None => occupant.fallback.clone().map(|fallback| Fallback { doubt, ..fallback }),
        };
        let had_unknown_work = left.is_none() && !occupant.is_untouched();
        let history = occupant.history.clone();

        self.leave(pane, occupant, switch);
        occupant.prompted |= had_unknown_work;
        if left.is_some() {
            occupant.fallback = left;
            occupant.history = history;
            occupant.history.agent_ended();
            occupant.history.count_afresh();
        }
    }

    /// Another pane is in this conversation, so it cannot be restored in a pane that was told to leave it.
    pub(super) fn drop_fallbacks(&mut self, session: &SessionId) {
        let mut changed = Vec::new();
        for pane in self.engine.panes.values_mut().filter(|pane| pane.is_running()) {
            let Some(occupant) = &mut pane.occupant else { continue };
            if occupant.fallback.take_if(|fallback| fallback.session == *session).is_some() {
                occupant.has_lost_fallback = true;
                changed.push(pane.name.clone());
            }
        }
        for name in changed {
            self.stir(name);
        }
    }

    fn leave(&mut self, pane: &mut Pane, occupant: &mut Occupant, switch: Switch) {
        self.abandon_turn(pane, occupant);
        self.withdraw(pane, occupant, "its agent has left that conversation".into());
        occupant.start_over(self.now);
        occupant.fresh = switch == Switch::ToEmpty;
        occupant.prompted |= switch == Switch::ToEarlier;
        occupant.submitted = !pane.shows_keys || !occupant.typed.is_empty();
        (occupant.shared, occupant.ambiguous) = (None, Vec::new());
    }
}
