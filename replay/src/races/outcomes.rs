//! The decisions that a delay should not change.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::{Decision, DecisionKind, PaneName, SessionId};
use paneward_support::text::to_json;

use crate::what_if::pair_up;

/// Keeps each change of a pane's session, each turn, each verdict, and whether a pane is closed or down.
///
/// The grade of a binding's evidence is left out, as is a withdrawal that another binding follows. They say only in
/// which order the evidence came.
pub(super) fn outcomes<'a>(decisions: impl Iterator<Item = &'a Decision>) -> Vec<Decision> {
    let mut kept: Vec<Option<&Decision>> = Vec::new();
    let mut sessions: BTreeMap<&PaneName, &SessionId> = BTreeMap::new();
    let mut withdrawals: BTreeMap<&PaneName, usize> = BTreeMap::new();
    for decision in decisions {
        let Some(pane) = &decision.pane else { continue };
        match &decision.kind {
            DecisionKind::SessionBound { session, .. } => {
                if let Some(position) = withdrawals.remove(pane) {
                    kept[position] = None;
                }
                if sessions.insert(pane, session) == Some(session) {
                    continue;
                }
            }
            DecisionKind::SessionWithdrawn { .. } => {
                withdrawals.insert(pane, kept.len());
            }
            DecisionKind::PaneDown { .. } | DecisionKind::PaneClosed => {
                sessions.remove(pane);
                withdrawals.remove(pane);
            }
            DecisionKind::TurnBegan
            | DecisionKind::TurnEnded { .. }
            | DecisionKind::VerifyJudged { .. }
            | DecisionKind::RestoreEnded { .. } => {}
            _ => continue,
        }
        kept.push(Some(decision));
    }
    kept.into_iter().flatten().cloned().collect()
}

/// Equal for two decisions that are the same outcome. A turn that comes or goes does not make each later one differ.
pub(super) fn key(decision: &Decision) -> (Option<PaneName>, String) {
    let outcome = match &decision.kind {
        DecisionKind::SessionBound { session, .. } => format!("bound {session}"),
        DecisionKind::SessionWithdrawn { session, .. } => format!("withdrawn {session}"),
        DecisionKind::TurnEnded { outcome, .. } => format!("ended {}", outcome.name()),
        kind => to_json(kind),
    };
    (decision.pane.clone(), outcome)
}

/// The outcomes that only `before` has, and those that only `after` has.
pub(super) fn difference(before: &[Decision], after: Vec<Decision>) -> (Vec<Decision>, Vec<Decision>) {
    let counterparts = pair_up(before, &after, key);
    let kept: BTreeSet<usize> = counterparts.iter().flatten().copied().collect();
    let removed =
        before.iter().enumerate().filter(|(index, _)| !kept.contains(index)).map(|(_, decision)| decision.clone());
    let added = after.into_iter().zip(counterparts).filter(|(_, counterpart)| counterpart.is_none());
    (removed.collect(), added.map(|(decision, _)| decision).collect())
}
