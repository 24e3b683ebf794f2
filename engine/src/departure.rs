//! An agent that ends while its terminal lives on, in an adopted tmux pane or in a pane's shell.
//!
//! Nobody sees its exit code. At a shutdown it may die long before its host, so it is remembered until the user is
//! seen to go on without it, or the host has outlived it for longer than a shutdown takes.

use crate::identity::EARLY;
use crate::lifecycle::STARTING;
use crate::pane::{Life, Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Evidence, Millis, Request, Time, What};

/// systemd gives a process 90 s to stop.
pub const REMEMBERED_FOR: Millis = 120_000;
/// An agent's shell takes the pane back in `status` after this long.
pub const SHELL_OUTLIVES: Millis = 2_000;

impl Occupant {
    fn has_been_quit(&self) -> bool {
        self.was_quit && !self.may_be_cut_off
    }
}

impl Pane {
    /// The agent whose work the pane stands for. A blank one that a script has started does not displace a departed one.
    pub(crate) fn agent_at_stake(&self) -> Option<&Occupant> {
        let with_work = self.occupant.as_deref().filter(|occupant| occupant.may_have_had_work());
        with_work.or(self.departed.as_deref()).or(self.occupant.as_deref())
    }

    pub(crate) fn remember_departed(&mut self, left: Box<Occupant>) {
        if left.may_have_had_work() {
            self.departed = (!left.has_been_quit()).then_some(left);
        }
    }

    /// The user has worked with the next agent in the pane.
    pub(crate) fn forget_displaced(&mut self) {
        if self.occupant.as_ref().is_some_and(|occupant| occupant.prompted) {
            self.departed = None;
        }
    }

    /// As the pane goes down.
    pub(crate) fn reinstate_departed(&mut self) {
        let departed = self.departed.take();
        if departed.is_some() && self.occupant.as_ref().is_none_or(|occupant| !occupant.may_have_had_work()) {
            self.occupant = departed;
        }
    }
    /// Its agent has ended in an adopted pane, and only a shutdown would bring it back.
    pub(crate) fn is_hidden(&self) -> bool {
        matches!(self.life, Life::Departed { .. }) && self.active().is_none()
    }

    /// The agent that its shell has outlived, if that ended in mid-turn and so cannot have been quit.
    pub(crate) fn killed_agent(&self) -> Option<&Occupant> {
        self.departed.as_deref().filter(|occupant| occupant.may_be_cut_off)
    }

    /// Only the pane's record tells of its agent, so the purpose of its keys is not known.
    pub(crate) fn may_run_unreported_agent(&self) -> bool {
        self.occupant.is_none() && self.killed_agent().is_some_and(|occupant| occupant.has_damaged_record)
    }

    /// When the agent that its shell has outlived is forgotten.
    fn departed_until(&self) -> Option<Time> {
        match self.departed.as_deref()? {
            Occupant { presence: Presence::Retired { at }, may_be_cut_off: false, .. } => Some(*at + REMEMBERED_FOR),
            _ => None,
        }
    }

    pub(crate) fn user_went_on(&mut self) {
        if matches!(self.life, Life::Departed { .. }) {
            self.closing = true;
        }
        if !self.is_running() || self.active().is_some() {
            return;
        }
        self.departed = None;
        if let Some(occupant) = &mut self.occupant {
            occupant.was_quit = true;
            occupant.was_cut_off = false;
            occupant.may_be_cut_off = false;
        }
        self.give_up_proof();
    }

    /// The shell was alive at `alive_at`. A departure from before the last outage was dated by another daemon's clock.
    pub(crate) fn forget_departed(&mut self, alive_at: Time, last_outage: Time) {
        if self.departed_until().is_some_and(|time| last_outage + REMEMBERED_FOR < time && time <= alive_at) {
            self.departed = None;
        }
    }
}

impl Step<'_> {
    /// A daemon that has just started does not know yet which holders have died.
    pub(crate) fn departure_timeout(&self, pane: &Pane) -> Option<Time> {
        let until = pane.departed_until().filter(|_| pane.is_running() && pane.intake.held.is_empty())?;
        Some(until.max(self.engine.last_start + STARTING + 1))
    }

    /// Makes the pane a shell again, if that has outlived its agent. Says whether it did.
    pub(crate) fn return_to_shell(&mut self, pane: &mut Pane, alive_at: Time) -> bool {
        let is_outlived = pane.life_timeout().is_some_and(|time| time <= alive_at);
        let Some(left) = pane.occupant.take_if(|occupant| occupant.is_retired() && is_outlived) else {
            return false;
        };
        self.decide(&pane.name, What::AgentLeft { agent: left.agent });
        if left.has_been_quit() {
            pane.give_up_proof();
        }
        pane.remember_departed(left);
        true
    }

    /// A turn may be open that was never announced: its log was lost, or it has not been told from others.
    pub(crate) fn may_be_in_unfollowed_turn(&self, occupant: &Occupant) -> bool {
        if occupant.may_have_lost_turn {
            return true;
        }
        match occupant.session().and_then(|session| self.engine.log(session)) {
            Some(log) => {
                let has_begun_since = occupant.activity.is_some_and(|(_, since)| since > log.active);
                // The turns of a conversation that the agent has not named may be somebody else's.
                let is_inferred = occupant.binding.as_ref().is_some_and(|binding| binding.evidence <= Evidence::Prompt);
                log.counter.is_open() && log.active >= occupant.started - EARLY
                    || occupant.is_at_work() && (has_begun_since || is_inferred)
            }
            None => {
                let may_work_silently = occupant.activity.is_none() && occupant.awaits_turn();
                occupant.is_at_work()
                    || may_work_silently
                    || occupant.lost.is_some()
                    || self.has_busy_candidate(occupant)
            }
        }
    }

    pub(crate) fn bring_down_departed(&mut self, pane: &mut Pane) {
        pane.life = Life::Ending { exit: None, quit: false };
        // The watcher has nothing more to watch.
        self.request(Request::HangUp(pane.holder.clone()));
    }

    /// For an adopted pane, once its agent's log has been read to the end.
    pub(crate) fn conclude_departure(&mut self, pane: &mut Pane, occupant: &Occupant) {
        let Life::Departed { has_pane } = pane.life else { return };
        if has_pane && occupant.may_be_cut_off || pane.is_on_trial() || pane.closing {
            self.bring_down_departed(pane);
        } else {
            self.decide(&pane.name, What::AgentLeft { agent: occupant.agent });
        }
    }
}
