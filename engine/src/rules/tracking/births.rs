//! Finds the session of a pane whose host shows no keys, as the one new session that only this pane can have made.

use super::candidates::{could_own, turns_or_birth};
use crate::model::{PaneName, SessionId, Time};
use crate::state::{AgentRun, EARLY, FolderWatch, FollowedLog, State, WINDOW};

/// A candidate that was born after the run entered its present session.
pub(super) struct Birth {
    pub session: SessionId,
    /// By this time any other birth that fits as well will have shown itself.
    pub decidable_at: Time,
    /// No other pane, and no agent outside the panes, can have made the session.
    pub is_only_creator: bool,
}

pub(super) fn find(state: &State, pane: &PaneName, run: &AgentRun, watch: &FolderWatch) -> Vec<Birth> {
    let mut births = Vec::new();
    for (session, log) in state.candidate_logs(watch) {
        let Some(born) = turns_or_birth(log).first().and_then(|first| first.born) else { continue };
        if !log.born_since(run.usage.entered_at()) || !could_own(run, session, log) {
            continue;
        }
        if state.runs_in(watch).any(|other| claims(other, session)) || is_down_panes(state, session) {
            continue;
        }
        let creators = log.possible_creators();
        let has_other_creator =
            creators.iter().any(|other| other != pane && may_have_made(state, other, session, log, born));
        births.push(Birth {
            session: session.clone(),
            decidable_at: born + WINDOW,
            is_only_creator: creators.contains(pane) && !has_other_creator && watch.outsiders() == Some(0),
        });
    }
    births
}

/// An agent names its new session before its pane is bound there, if a turn in the old one has yet to end.
fn claims(run: &AgentRun, session: &SessionId) -> bool {
    run.identity.claim().is_some_and(|claim| claim.session.as_ref() == Some(session))
}

/// A pane that goes down lets go of its log, and the session is still that pane's.
fn is_down_panes(state: &State, session: &SessionId) -> bool {
    let mut bindings = state.panes.values().filter_map(|pane| pane.run()?.identity.binding());
    bindings.any(|binding| binding.session() == session && binding.is_sure())
}

fn may_have_made(state: &State, pane: &PaneName, session: &SessionId, log: &FollowedLog, born: Time) -> bool {
    // Nothing is known any more of an agent that has ended, so it cannot be ruled out.
    let Some(run) = state.active_run_in(pane) else { return true };
    run.started() - EARLY <= born && could_own(run, session, log)
}
