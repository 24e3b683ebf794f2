//! Waiting for one turn in each of some panes.

use std::collections::VecDeque;

use paneward_engine::{PaneName, PaneState, PaneView, Time};

use super::error::{ScriptError, StopReason, TimedOut};
use super::timeout::Timeout;
use super::turn_end::{Patience, TurnEnd, TurnId};
use crate::StateDir;
use crate::protocol::Status;
use crate::replies::TurnReply;
use crate::subscription::PaneSubscription;

pub struct WaitRequest {
    pub panes: Vec<PaneName>,
    /// Wait for the first turn with a greater `seq`. `None` means the turn in progress, or else the last one.
    pub after: Option<u64>,
    /// Whether the wait is over with its first result.
    pub ends_at_first: bool,
    pub patience: Patience,
}

/// The result for one pane.
pub enum Waited {
    Ended {
        pane: PaneName,
        end: TurnEnd,
    },
    /// The pane is idle, and has had no turn.
    NoTurnYet {
        pane: PaneName,
    },
}

/// A wait that is under way. [`Self::next_result`] gives the panes' results in the order in which they come.
pub struct Wait<'a> {
    state: &'a StateDir,
    request: &'a WaitRequest,
    timeout: Timeout,
    subscription: PaneSubscription<'a>,
    /// When the wait began, on the daemon's clock.
    started: Time,
    /// The daemon's latest answer.
    status: Status,
    /// The turns that have yet to be looked up in `status`.
    unchecked: VecDeque<AwaitedTurn>,
    /// The turns that have not ended in `status`.
    pending: Vec<AwaitedTurn>,
}

impl<'a> Wait<'a> {
    pub fn start(state: &'a StateDir, request: &'a WaitRequest, timeout: Timeout) -> Result<Self, ScriptError> {
        timeout.begin_step(TimedOut::WaitingForDaemon);
        let mut subscription = PaneSubscription::for_script(state)?;
        let status = subscription.status()?;

        let mut unchecked: VecDeque<AwaitedTurn> = VecDeque::new();
        for pane in &request.panes {
            let ended_turns = status.pane(pane)?.turns;
            let seq = request.after.unwrap_or(ended_turns).saturating_add(1);
            let is_repeated = unchecked.iter().any(|awaited| awaited.pane == *pane);
            if !is_repeated {
                unchecked.push_back(AwaitedTurn { pane: pane.clone(), seq, began: None });
            }
        }
        Ok(Self { state, request, timeout, subscription, started: status.now, status, unchecked, pending: Vec::new() })
    }

    /// Blocks until another pane has its result. Returns `None` when the wait is over.
    pub fn next_result(&mut self) -> Result<Option<Waited>, ScriptError> {
        self.timeout.begin_step(TimedOut::WaitingForDaemon);
        let result = self.wait_for_result();
        self.timeout.end_step();
        if self.request.ends_at_first {
            self.unchecked.clear();
            self.pending.clear();
        }
        result
    }

    /// The reply of a turn that [`Self::next_result`] has given.
    pub fn read_reply(&self, pane: &PaneName, end: &TurnEnd) -> TurnReply {
        let reply = end.read_reply(self.state, pane, &self.timeout);
        self.timeout.end_step();
        reply
    }

    fn wait_for_result(&mut self) -> Result<Option<Waited>, ScriptError> {
        loop {
            while let Some(mut awaited) = self.unchecked.pop_front() {
                match self.check(&mut awaited)? {
                    Some(result) => return Ok(Some(result)),
                    None => self.pending.push(awaited),
                }
            }
            if self.pending.is_empty() {
                return Ok(None);
            }

            let panes: Vec<PaneName> = self.pending.iter().map(|awaited| awaited.pane.clone()).collect();
            if self.timeout.has_passed() {
                return Err(TimedOut::WaitingForPanes(panes).into());
            }
            self.subscription.wait(self.request.patience.longest_wait(&self.status.panes, &self.timeout))?;
            self.timeout.begin_step(TimedOut::WaitingForDaemon);
            self.status = self.subscription.peek(&panes)?;
            self.unchecked.extend(self.pending.drain(..));
        }
    }

    /// Returns `None` while the pane's result is still to come.
    fn check(&self, awaited: &mut AwaitedTurn) -> Result<Option<Waited>, ScriptError> {
        let view = self.status.panes.iter().find(|view| view.name == awaited.pane);
        let mut seq = awaited.seq;
        // With `after`, the caller wants whichever turn gets that `seq`, so neither of these rules applies.
        if self.request.after.is_none()
            && let Some(view) = view
        {
            if awaited.is_abandoned(view) {
                return Err(ScriptError::stopped(&awaited.pane, StopReason::AbandonedTurn));
            }
            // No turn is in progress, so the result is the last one.
            if view.turns < seq && view.state == PaneState::Idle && view.stop().is_none() {
                seq = view.turns;
            }
        }

        let pane = awaited.pane.clone();
        if seq == 0 {
            return Ok(Some(Waited::NoTurnYet { pane }));
        }
        let turn = TurnId { pane: &pane, open_at: self.started, seq, patience: self.request.patience };
        let end = turn.find_end(self.state, view, self.status.now)?;
        Ok(end.map(|end| Waited::Ended { pane, end }))
    }
}

struct AwaitedTurn {
    pane: PaneName,
    seq: u64,
    /// When the turn began, once it has been seen in progress.
    began: Option<Time>,
}

impl AwaitedTurn {
    /// Whether the turn that was seen in progress is gone without an end. The first sight of it is remembered here.
    fn is_abandoned(&mut self, view: &PaneView) -> bool {
        let is_next_turn = view.turns.saturating_add(1) == self.seq;
        if !is_next_turn || view.stop().is_some() {
            return false;
        }
        if self.began.is_none() {
            self.began = view.turn_since;
        }
        self.began != view.turn_since
    }
}
