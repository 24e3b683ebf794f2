//! Which decisions the user is alerted to.

use crate::model::{Decision, DecisionKind, Request};
use crate::state::State;

/// This request is not made again after a restart, nor obeyed in a replay, so each alert fires once.
pub(crate) fn request_for(state: &State, decision: &Decision) -> Option<Request> {
    let is_alerted = matches!(
        decision.kind,
        DecisionKind::TurnEnded { .. }
            | DecisionKind::TurnBlocked
            | DecisionKind::SignalLost { .. }
            | DecisionKind::WriteConflict { .. }
    );
    if !is_alerted {
        return None;
    }
    let pane = state.panes.get(decision.pane.as_ref()?)?;
    if pane.is_closing() {
        return None;
    }
    let is_turn_end = matches!(decision.kind, DecisionKind::TurnEnded { .. });
    Some(Request::Alert {
        decision: Box::new(decision.clone()),
        holder: pane.host.holder().clone(),
        is_focused: pane.focus.is_focused() && pane.is_running(),
        // An agent's status lags its log, so background work cannot be told yet and does not keep the bell silent.
        needs_user: !is_turn_end || pane.focus.is_unread(),
    })
}
