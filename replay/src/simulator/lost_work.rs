//! What each pane has lost, and so should get back from a restore.
//!
//! Only the world decides that. Nothing here reads the engine's state, or what the engine was told.

use paneward_engine::Millis;

use super::plan::Seat;
use super::truth::{LostWork, SessionIndex, UserIndex};
use super::world::World;

/// An idle agent that ends in a live terminal counts as lost if that terminal dies within this time.
const SLOWEST_SHUTDOWN: Millis = 120_000;

/// How a pane falls short of what it had.
#[derive(Clone, Copy)]
pub(super) enum Loss {
    /// No agent runs, and the pane was in this session.
    NoAgent(SessionIndex),
    /// The agent is not in this session, which the pane was in.
    OtherSession(SessionIndex),
    /// This session lacks messages that the pane had.
    Messages(SessionIndex),
    /// A restore has put the agent into this session, which the pane was never in.
    ForeignSession(SessionIndex),
}

impl World<'_> {
    /// Ends the agent against its user's will, and records what the pane has lost by that.
    pub(super) fn lose_agent(&mut self, user: UserIndex) {
        let Some(run) = self.end_run(user) else { return };
        let state = &mut self.users[user];
        if state.is_closing || state.actor.seat == Seat::Stranger {
            return;
        }
        if let Some(lost_earlier) = &mut state.lost_work {
            // An agent that was only started there has had nothing but what the store held.
            let has_worked = self.lines.iter().any(|line| line.process == run.process && line.has_begun());
            if lost_earlier.session == run.session && has_worked {
                lost_earlier.messages.extend(run.known_messages);
            }
            return;
        }
        // Nothing is lost with an agent that has stored nothing, or has not got as far as loading its session.
        if !self.sessions[run.session].was_stored() || run.activity.is_none() {
            return;
        }
        state.lost_work = Some(LostWork {
            session: run.session,
            lost_at: self.now,
            messages: run.known_messages,
            only_if_host_dies_before: None,
            was_only_opened: state.has_only_opened,
            was_opening_seen: state.was_opening_seen,
        });
    }

    /// An agent that ends in a live terminal looks as if it had been quit, unless it was in mid-turn.
    pub(super) fn lose_agent_in_live_terminal(&mut self, user: UserIndex) {
        let was_in_turn = self.open_turn(user).is_some();
        self.lose_agent(user);
        if !was_in_turn && let Some(lost_work) = &mut self.users[user].lost_work {
            lost_work.only_if_host_dies_before = Some(self.now + SLOWEST_SHUTDOWN);
        }
    }

    /// A terminal that dies soon after its idle agent confirms the loss. One that dies later cancels it.
    pub(super) fn settle_loss_as_terminal_dies(&mut self, user: UserIndex) {
        let Some(lost_work) = &mut self.users[user].lost_work else { return };
        let Some(deadline) = lost_work.only_if_host_dies_before.take() else { return };
        if deadline <= self.now {
            self.users[user].lost_work = None;
        }
    }

    /// A user who has been told of a loss, and works on in the pane, accepts it.
    pub(super) fn accept_known_loss(&mut self, user: UserIndex) {
        let state = &mut self.users[user];
        if !state.knows_of_loss {
            return;
        }
        state.knows_of_loss = false;
        state.lost_work = None;
        let Some(run) = &mut state.run else { return };
        run.is_in_foreign_session = false;
        // An agent that rewrites its history will still put the missing messages back.
        if !state.actor.model.rewrites_history() {
            let messages = &self.sessions[run.session].messages;
            run.known_messages.retain(|message| messages[*message].is_intact());
        }
    }

    /// What the pane lacks at this moment, if anything.
    pub(super) fn current_loss(&self, user: UserIndex) -> Option<Loss> {
        let state = &self.users[user];
        if let Some(lost_work) = &state.lost_work
            && lost_work.only_if_host_dies_before.is_none()
        {
            let Some(run) = &state.run else { return Some(Loss::NoAgent(lost_work.session)) };
            if run.session != lost_work.session {
                return Some(Loss::OtherSession(lost_work.session));
            }
            if !self.sessions[lost_work.session].are_intact(&lost_work.messages) {
                return Some(Loss::Messages(lost_work.session));
            }
        }
        let run = state.run.as_ref()?;
        if run.is_in_foreign_session {
            return Some(Loss::ForeignSession(run.session));
        }
        if !self.sessions[run.session].are_intact(&run.known_messages) {
            return Some(Loss::Messages(run.session));
        }
        None
    }
}
