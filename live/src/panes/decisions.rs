//! The latest decisions about one pane.

use std::collections::VecDeque;

use paneward_engine::{Decision, PaneName};
use paneward_replay::journal;

use crate::{Error, StateDir};

pub struct RecentDecisions {
    /// Oldest first.
    pub decisions: VecDeque<Decision>,
    /// Damage that was found in the journal.
    pub faults: Vec<String>,
}

pub fn recent_decisions(state: &StateDir, pane: &PaneName, limit: usize) -> Result<RecentDecisions, Error> {
    let mut decisions = VecDeque::new();
    let faults = journal::decisions(&state.journal(), &mut |decision| {
        if decision.pane.as_ref() == Some(pane) {
            decisions.push_back(decision);
            if decisions.len() > limit {
                decisions.pop_front();
            }
        }
        Ok(())
    })?;
    Ok(RecentDecisions { decisions, faults })
}
