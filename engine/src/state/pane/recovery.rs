//! A pane's way back after an outage: the restore that is under way, and what the pane was before.

use serde::{Deserialize, Serialize};

use crate::model::restore::{Obstacle, READY_WITHIN};
use crate::model::{Exit, Location, Messages, SessionId, Time};
use crate::state::run::AgentRun;

/// What a pane was before it last went down. It is kept until the pane's return is beyond doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct BeforeOutage {
    #[serde(rename = "occupant")]
    pub(super) run: Option<Box<AgentRun>>,
    pub(super) cwd: Location,
    /// A restore has started the pane, and it has yet to show that it is up.
    #[serde(rename = "is_on_trial")]
    pub(super) awaits_proof: bool,
    /// A restore started the pane, rather than the user.
    pub(super) was_restored: bool,
    /// The new holder has reported neither an agent nor a key.
    #[serde(default)]
    pub(super) is_unused: bool,
    came_back_with: Option<Messages>,
    #[serde(default)]
    has_worked_uncounted: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_worked_before_verdict: bool,
}

impl BeforeOutage {
    pub(crate) fn run(&self) -> Option<&AgentRun> {
        self.run.as_deref()
    }

    pub(crate) fn cwd(&self) -> &Location {
        &self.cwd
    }

    /// The session that the pane must come back with.
    pub(super) fn session(&self) -> Option<&SessionId> {
        self.run()?.session_at_stake()
    }

    /// The session's first count after the pane's return. Later turns do not make up for a loss.
    pub(crate) fn came_back_with(&self) -> Option<Messages> {
        self.came_back_with
    }

    /// Whether a turn began before that count, and may have made up for a loss.
    pub(crate) fn has_worked_uncounted(&self) -> bool {
        self.has_worked_uncounted
    }

    /// Whether a prompt was submitted before the user could have been told of a loss.
    pub(crate) fn has_worked_before_verdict(&self) -> bool {
        self.has_worked_before_verdict
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Recovery {
    down_at: Option<Time>,
    #[serde(rename = "earlier")]
    before_outage: Option<Box<BeforeOutage>>,
    due: Option<Time>,
    #[serde(default)]
    is_handed_over: bool,
    obstacle: Option<Obstacle>,
    /// The session that was resumed here without proof of its history, until the user accepts it as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shortfall_in: Option<SessionId>,
}

/// A history that fell short before this pane held it.
impl Recovery {
    pub(crate) fn note_shortfall(&mut self, session: SessionId) {
        self.shortfall_in = Some(session);
    }

    pub(crate) fn has_shortfall_in(&self, session: &SessionId) -> bool {
        self.shortfall_in.as_ref() == Some(session)
    }

    pub(crate) fn accept_shortfall_in(&mut self, session: &SessionId) {
        self.shortfall_in.take_if(|short| short == session);
    }
}

/// The restore.
impl Recovery {
    /// When the restore that is under way times out.
    pub(crate) fn due(&self) -> Option<Time> {
        self.due
    }

    pub(crate) fn is_restoring(&self) -> bool {
        self.due.is_some()
    }

    /// Whether the restore that is under way has left the launch to another host.
    pub(crate) fn is_handed_over(&self) -> bool {
        self.is_handed_over && self.is_restoring()
    }

    /// Why the latest restore did not bring the pane back.
    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        self.obstacle.as_ref()
    }

    pub(crate) fn begin_restore(&mut self, is_handed_over: bool, now: Time) {
        self.is_handed_over = is_handed_over;
        self.due = Some(now + READY_WITHIN);
        self.obstacle = None;
    }

    pub(crate) fn end_restore(&mut self) {
        self.due = None;
    }

    pub(crate) fn fail_restore(&mut self, obstacle: Obstacle) {
        self.due = None;
        self.obstacle = Some(obstacle);
    }

    pub(crate) fn clear_obstacle(&mut self) {
        self.obstacle = None;
    }

    pub(super) fn note_exit_before_proof(&mut self, exit: Option<Exit>) {
        self.obstacle = Some(Obstacle::Exited(exit));
    }
}

/// Going down, and coming back.
impl Recovery {
    /// When the pane went down. `None` once it has come back.
    pub(crate) fn down_at(&self) -> Option<Time> {
        self.down_at
    }

    /// Returns what the pane was before its previous outage, if that was still kept.
    pub(super) fn note_down(&mut self, at: Time) -> Option<Box<BeforeOutage>> {
        self.down_at = Some(at);
        self.obstacle = None;
        self.before_outage.take()
    }

    /// A pane that was down has been started again. `run` and `cwd` are what it had before.
    pub(super) fn note_return(&mut self, run: Option<Box<AgentRun>>, cwd: Location) {
        // A launch that comes after its restore has timed out must still be proven.
        let is_restore = self.is_restoring() || self.obstacle == Some(Obstacle::NotReady);
        let before_outage = BeforeOutage {
            run,
            cwd,
            awaits_proof: is_restore,
            was_restored: is_restore,
            is_unused: true,
            came_back_with: None,
            has_worked_uncounted: false,
            has_worked_before_verdict: false,
        };
        let shortfall_in = self.shortfall_in.take();
        *self = Self { before_outage: Some(Box::new(before_outage)), due: self.due, shortfall_in, ..Self::default() };
    }

    pub(crate) fn before_outage(&self) -> Option<&BeforeOutage> {
        self.before_outage.as_deref()
    }

    pub(crate) fn run_before_outage(&self) -> Option<&AgentRun> {
        self.before_outage()?.run()
    }

    pub(super) fn run_before_outage_mut(&mut self) -> Option<&mut AgentRun> {
        self.before_outage.as_mut()?.run.as_deref_mut()
    }

    /// From now on the pane is judged by what it is, not by what it was.
    pub(crate) fn forget_before_outage(&mut self) {
        self.before_outage = None;
    }

    /// A restore that is still waiting for its verdict needs what the pane was.
    pub(crate) fn forget_before_outage_unless_restoring(&mut self) {
        if !self.awaits_proof() && !self.is_restoring() {
            self.forget_before_outage();
        }
    }

    /// The new holder has reported an agent or a key.
    pub(crate) fn note_use(&mut self) {
        if let Some(before) = &mut self.before_outage {
            before.is_unused = false;
        }
    }

    /// Whether a restore has started the pane, and it has yet to show that it is up.
    pub(crate) fn awaits_proof(&self) -> bool {
        self.before_outage().is_some_and(|before| before.awaits_proof)
    }

    pub(crate) fn note_work_before_verdict(&mut self) {
        if let Some(before) = &mut self.before_outage {
            before.has_worked_before_verdict = true;
        }
    }

    pub(crate) fn note_up(&mut self) {
        if let Some(before) = &mut self.before_outage {
            before.awaits_proof = false;
        }
        self.obstacle = None;
    }

    /// Keeps the first count of the session that the pane had before, once `run` is back in that session.
    pub(super) fn note_first_count(&mut self, run: &AgentRun) {
        let Some(before) = &mut self.before_outage else { return };
        let Some(binding) = run.identity.binding() else { return };
        if before.came_back_with.is_none() && Some(binding.session()) == before.session() {
            before.has_worked_uncounted = binding.has_had_turn() || run.lines.awaits_turn();
            before.came_back_with = run.messages.latest();
        }
    }
}
