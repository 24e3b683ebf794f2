//! Finding out whether a given turn of a pane has ended.

use paneward_engine::sending::Stop;
use paneward_engine::{AgentKind, Decision, DecisionKind, Outcome, PaneName, PaneView, Time};
use paneward_replay::journal;

use super::error::{ScriptError, StopReason};
use crate::{Error, StateDir};

pub struct TurnEnd {
    /// The `turn.ended` decision.
    pub decision: Decision,
    pub outcome: Outcome,
}

/// One turn of one pane.
pub(super) struct TurnId<'a> {
    pub pane: &'a PaneName,
    /// A time at which the pane was open, which tells it from other panes that have had its name.
    pub open_at: Time,
    pub seq: u64,
}

impl TurnId<'_> {
    /// Returns `None` while the end is still to come, and fails if it never will.
    /// `view` is the pane as it is now, or `None` if it is closed.
    pub(super) fn find_end(&self, state: &StateDir, view: Option<&PaneView>) -> Result<Option<TurnEnd>, ScriptError> {
        if let Some(view) = view {
            if view.turns < self.seq {
                self.check_can_end(view)?;
                return Ok(None);
            }
            if view.turns == self.seq
                && let Some(end) = view.last_end
            {
                let kind = DecisionKind::TurnEnded { seq: self.seq, outcome: end.outcome };
                let decision = Decision { n: end.n, at: end.at, pane: Some(self.pane.clone()), kind };
                return Ok(Some(TurnEnd { decision, outcome: end.outcome }));
            }
        }

        match self.find_in_journal(state)? {
            Some(end) => Ok(Some(end)),
            None if view.is_none() => Err(ScriptError::stopped(self.pane, StopReason::reported(Stop::Gone, None))),
            None => Err(ScriptError::TurnNotOnRecord { pane: self.pane.clone(), seq: self.seq }),
        }
    }

    fn check_can_end(&self, view: &PaneView) -> Result<(), ScriptError> {
        let stop = match view.stop() {
            Some(stop) => stop,
            None if view.agent == AgentKind::Shell => Stop::Gone,
            None => return Ok(()),
        };
        Err(ScriptError::stopped(self.pane, StopReason::reported(stop, Some(view))))
    }

    fn find_in_journal(&self, state: &StateDir) -> Result<Option<TurnEnd>, Error> {
        let mut found = None;
        let mut has_closed = false;
        // The journal's faults are left to `events` and `doctor`. An end that they hide is reported as missing.
        journal::decisions(&state.journal(), &mut |decision| {
            if has_closed || decision.pane.as_ref() != Some(self.pane) {
                return Ok(());
            }
            match decision.kind {
                // All that came before belongs to an earlier pane of the same name.
                DecisionKind::PaneClosed if decision.at < self.open_at => found = None,
                DecisionKind::PaneClosed => has_closed = true,
                DecisionKind::TurnEnded { seq, outcome } if seq == self.seq => {
                    found = Some(TurnEnd { decision, outcome })
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(found)
    }
}
