//! Finding out whether a given turn of a pane has ended.

use std::collections::BTreeMap;
use std::time::Duration;

use paneward_engine::sending::Stop;
use paneward_engine::{AgentKind, Decision, DecisionKind, Ended, Outcome, PaneName, PaneView, Time};
use paneward_replay::journal;

use super::error::{ScriptError, StopReason, TimedOut};
use super::timeout::Timeout;
use crate::replies::TurnReply;
use crate::{Error, StateDir};

/// Nothing announces that a follow-up turn has not come, so its time is checked this often.
const CHECK_FOLLOW_UP_EVERY: Duration = Duration::from_millis(100);

pub struct TurnEnd {
    /// The `turn.ended` decision.
    pub decision: Decision,
    pub seq: u64,
    pub outcome: Outcome,
    /// Whether background work runs on could not be told.
    pub may_have_background_work: bool,
}

impl TurnEnd {
    fn new(view: &PaneView, end: Ended) -> Self {
        let (seq, outcome) = (view.turns, end.outcome);
        let kind = DecisionKind::TurnEnded { seq, outcome };
        let decision = Decision { n: end.n, at: end.at, pane: Some(view.name.clone()), kind };
        Self { decision, seq, outcome, may_have_background_work: view.background.is_none() }
    }

    pub(super) fn read_reply(&self, state: &StateDir, pane: &PaneName, timeout: &Timeout) -> TurnReply {
        timeout.begin_step(TimedOut::ReadingReply { pane: pane.clone(), seq: self.seq, outcome: self.outcome });
        TurnReply::of_turn(state, pane, self.seq, self.decision.n, timeout.deadline())
    }
}

/// What a wait goes on through.
#[derive(Clone, Copy, Default)]
pub struct Patience {
    /// An open dialog does not end the wait.
    pub through_blocked: bool,
    /// The wait lasts until background work has ended, and its result is the pane's latest turn by then.
    pub until_settled: bool,
}

impl Patience {
    /// How long to wait for news of these panes before looking at them again.
    pub(super) fn longest_wait(self, panes: &[PaneView], timeout: &Timeout) -> Duration {
        let awaits_follow_up = self.until_settled && panes.iter().any(|pane| pane.follow_up_due.is_some());
        if awaits_follow_up { timeout.remaining().min(CHECK_FOLLOW_UP_EVERY) } else { timeout.remaining() }
    }
}

/// One turn of one pane.
pub(super) struct TurnId<'a> {
    pub pane: &'a PaneName,
    /// A time at which the pane was open, which tells it from other panes that have had its name.
    pub open_at: Time,
    pub seq: u64,
    pub patience: Patience,
}

impl TurnId<'_> {
    /// Returns `None` while the end is still to come, and fails if it never will.
    /// `view` is the pane as it is at `now`, or `None` if it is closed.
    pub(super) fn find_end(
        &self,
        state: &StateDir,
        view: Option<&PaneView>,
        now: Time,
    ) -> Result<Option<TurnEnd>, ScriptError> {
        let until_settled = self.patience.until_settled;
        if let Some(view) = view {
            let is_unsettled = until_settled && (!view.is_settled(now) || view.stop().is_some());
            if view.turns < self.seq || is_unsettled {
                self.check_can_end(view)?;
                return Ok(None);
            }
            if (view.turns == self.seq || until_settled)
                && let Some(end) = view.last_end
            {
                return Ok(Some(TurnEnd::new(view, end)));
            }
        } else if until_settled {
            return Err(ScriptError::stopped(self.pane, StopReason::reported(Stop::Gone, None)));
        }

        match self.find_in_journal(state)? {
            Some(end) => Ok(Some(end)),
            None if view.is_none() => Err(ScriptError::stopped(self.pane, StopReason::reported(Stop::Gone, None))),
            None => Err(ScriptError::TurnNotOnRecord { pane: self.pane.clone(), seq: self.seq }),
        }
    }

    fn check_can_end(&self, view: &PaneView) -> Result<(), ScriptError> {
        let stop = match view.stop() {
            Some(Stop::Blocked) if self.patience.through_blocked => match view.signal_lost {
                Some(_) => Stop::SignalLost,
                None => return Ok(()),
            },
            Some(stop) => stop,
            None if view.agent == AgentKind::Shell => Stop::Gone,
            None => return Ok(()),
        };
        Err(ScriptError::stopped(self.pane, StopReason::reported(stop, Some(view))))
    }

    fn find_in_journal(&self, state: &StateDir) -> Result<Option<TurnEnd>, Error> {
        // Any pane may yet be given the wanted name, so each one's turn with this `seq` is kept.
        let mut found: BTreeMap<PaneName, TurnEnd> = BTreeMap::new();
        let mut is_gone = false;
        // The journal's faults are left to `events` and `doctor`. An end that they hide is reported as missing.
        journal::decisions(&state.journal(), &mut |decision| {
            let Some(pane) = decision.pane.clone().filter(|_| !is_gone) else { return Ok(()) };
            let is_wanted = |name: &PaneName| name == self.pane && decision.at >= self.open_at;
            match decision.kind {
                DecisionKind::PaneClosed if is_wanted(&pane) => is_gone = true,
                DecisionKind::PaneRenamed { ref from } if is_wanted(from) => is_gone = true,
                DecisionKind::PaneClosed => {
                    found.remove(&pane);
                }
                DecisionKind::PaneRenamed { ref from } => {
                    if let Some(end) = found.remove(from) {
                        found.insert(pane, end);
                    }
                }
                DecisionKind::TurnEnded { seq, outcome } if seq == self.seq => {
                    found.insert(pane, TurnEnd { decision, seq, outcome, may_have_background_work: true });
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(found.remove(self.pane))
    }
}
