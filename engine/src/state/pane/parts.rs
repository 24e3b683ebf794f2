//! The pane itself: its parts, and the stages of its life.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::background::Background;
use super::ended_turns::EndedTurns;
use super::focus::Focus;
use super::forced_reads::ForcedReads;
use super::host::Host;
use super::inbox::Inbox;
use super::parking::Parking;
use super::records::Records;
use super::recovery::Recovery;
use super::send_queue::SendQueue;
use super::spans::Spans;
use super::stored::StoredPane;
use crate::model::{Activity, Attention, Exit, HolderId, Location, PaneName, PaneRecord, PaneState, Request, Time};
use crate::state::run::AgentRun;

/// A pane remembers this many changes of state.
const MAX_STATE_CHANGES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Life {
    #[default]
    Running,
    /// The pane's program has exited, and its agent's log is being read to the end.
    Ending {
        exit: Option<Exit>,
        /// The user ended the program, so the pane will be closed rather than down.
        quit: bool,
    },
    /// The pane ended without the user's wish, and can be restored.
    Down { exit: Option<Exit> },
    /// The pane is over, and is removed before the step ends.
    Closed,
    /// The agent of an adopted pane has ended. The pane is hidden until it is known whether a shutdown did that.
    Departed { has_pane: bool },
    /// The pane's agent has been ended on purpose, and is resumed when the pane is woken.
    Parked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(from = "StoredPane", into = "StoredPane")]
pub(crate) struct Pane {
    pub host: Host,
    pub inbox: Inbox,
    pub reads: ForcedReads,
    pub ended_turns: EndedTurns,
    pub focus: Focus,
    pub sends: SendQueue,
    pub recovery: Recovery,
    pub spans: Spans,
    pub records: Records,
    pub parking: Parking,

    pub(super) name: PaneName,
    pub(super) life: Life,
    pub(super) background: Background,
    pub(super) is_closing: bool,
    /// `None` in a shell.
    pub(super) run: Option<Box<AgentRun>>,
    /// A run that the pane's shell has outlived, while a shutdown may yet show that nobody quit it.
    pub(super) departed: Option<Box<AgentRun>>,
    pub(super) state_changes: VecDeque<(Time, PaneState)>,
    /// The time of this pane's entry in the timer queue.
    pub(super) wake: Option<Time>,
}

impl Pane {
    pub(crate) fn new(name: PaneName) -> Self {
        Self { name, ..Self::default() }
    }

    /// A pane of which only a record is left. It is about to go down.
    pub(crate) fn from_record(name: PaneName, record: PaneRecord) -> Self {
        Self {
            run: AgentRun::from_record(&record),
            inbox: Inbox::of_dead_holder(record.holder.clone()),
            host: Host { holder: record.holder, cwd: record.cwd, ..Host::default() },
            life: Life::Ending { exit: None, quit: false },
            ..Self::new(name)
        }
    }

    pub(crate) fn name(&self) -> &PaneName {
        &self.name
    }

    pub(in crate::state) fn rename(&mut self, name: &PaneName) {
        self.name = name.clone();
        self.spans.rename_pane(name);
        // The record is stored anew as the pane settles.
        self.records.stored = None;
    }

    /// Whether the host reports the user's keys. tmux cannot.
    pub(crate) fn shows_keys(&self) -> bool {
        self.host.shows_keys
    }

    /// Whether this holder runs the pane, or is about to take it over.
    pub(crate) fn has_holder(&self, holder: &HolderId) -> bool {
        self.host.holder() == holder || self.inbox.holder() == holder
    }

    pub(crate) fn life(&self) -> Life {
        self.life
    }

    pub(crate) fn set_life(&mut self, life: Life) {
        self.life = life;
    }

    pub(crate) fn is_running(&self) -> bool {
        self.life == Life::Running
    }

    pub(crate) fn is_down(&self) -> bool {
        matches!(self.life, Life::Down { .. })
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.life == Life::Parked
    }

    /// Whether a restore can start the pane again.
    pub(crate) fn is_down_or_parked(&self) -> bool {
        self.is_down() || self.is_parked()
    }

    /// Whether the pane is down, and nobody saw how it ended, as after a power cut.
    pub(crate) fn was_lost(&self) -> bool {
        self.life == Life::Down { exit: None }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.life == Life::Closed
    }

    /// Whether the agent of an adopted pane has ended, so that only a shutdown would bring the pane back.
    pub(crate) fn is_hidden(&self) -> bool {
        matches!(self.life, Life::Departed { .. }) && self.active_run().is_none()
    }

    /// Whether the user wants the pane closed, however its program ends.
    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing
    }

    pub(crate) fn set_closing(&mut self, is_closing: bool) {
        self.is_closing = is_closing;
    }

    /// A new holder has started the pane's program.
    pub(crate) fn start(&mut self, holder: HolderId, pid: u32, cwd: Location, shows_keys: bool) {
        self.parking.note_start(self.is_parked());
        if self.is_down_or_parked() {
            self.recovery.note_return(self.run.take(), self.host.cwd.clone());
        }
        self.host = Host { holder, pid, cwd, shows_keys, is_launch_unsaved: false };
        self.life = Life::Running;
        self.is_closing = false;
        self.run = None;
        self.departed = None;
        self.focus.note_attention(Attention::Away);
    }

    /// Forgets what a closed pane had, because a new pane of the same name may already have reports in the inbox.
    pub(crate) fn reset_after_close(&mut self) {
        debug_assert!(self.is_closed(), "a pane that can come back keeps its turns and its past");
        self.ended_turns = EndedTurns::default();
        self.spans = Spans::default();
        self.recovery.forget_before_outage();
        self.departed = None;
    }

    /// The state that the user is shown.
    pub(crate) fn state(&self) -> PaneState {
        if self.is_parked() || self.parking.is_ending() {
            return PaneState::Idle;
        }
        if !self.is_running() {
            return PaneState::Down;
        }
        let Some(run) = self.run().filter(|run| run.is_here()) else { return PaneState::Idle };
        if let Some(turn) = run.turns.open_turn() {
            return if turn.is_blocked { PaneState::Blocked } else { PaneState::Busy };
        }
        if self.is_at_dialog_between_turns() {
            return PaneState::Blocked;
        }
        for line in run.lines.unanswered() {
            let may_yet_start_turn = line.window_ends_at > self.reads.checked_until();
            if may_yet_start_turn || (line.is_prompt() && run.status.is(Activity::Working)) {
                return PaneState::Busy;
            }
        }
        PaneState::Idle
    }

    /// The request that tells the pane's host, and every subscriber, of its present state.
    pub(crate) fn show_request(&self) -> Request {
        Request::Show { holder: self.host.holder().clone(), state: self.state() }
    }

    /// When the pane entered each of its latest states, oldest first.
    pub(crate) fn state_changes(&self) -> Vec<(Time, PaneState)> {
        self.state_changes.iter().copied().collect()
    }

    /// When the pane entered its present state.
    pub(crate) fn state_since(&self) -> Option<Time> {
        self.state_changes.back().map(|(since, _state)| *since)
    }

    /// Returns false if the pane was in that state already.
    pub(crate) fn note_state(&mut self, state: PaneState, now: Time) -> bool {
        if self.state_changes.back().is_some_and(|(_since, latest)| *latest == state) {
            return false;
        }
        let excess = (self.state_changes.len() + 1).saturating_sub(MAX_STATE_CHANGES);
        self.state_changes.drain(..excess);
        self.state_changes.push_back((now, state));
        true
    }

    pub(in crate::state) fn replace_wake(&mut self, wake: Option<Time>) -> Option<Time> {
        std::mem::replace(&mut self.wake, wake)
    }
}
