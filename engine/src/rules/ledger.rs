//! Reads a ledger whose lines come as events, so that a reading can be recorded and replayed.

use super::warnings::warn_once;
use crate::ledger::{Entry, Ledger, Refused};
use crate::model::ledger::Fields;
use crate::model::{DecisionKind, Rule};
use crate::state::Step;

pub(crate) fn take_line(step: &mut Step, fields: Fields) {
    if !step.state.add_ledger_line(fields) {
        warn_once(step, "a ledger has more lines than can be replayed, and the rest are skipped");
    }
}

/// Announces each refused `supersedes`, and then the sessions that survive.
pub(crate) fn finish(step: &mut Step) {
    let mut ledger = Ledger::default();
    for fields in step.state.take_ledger_lines() {
        ledger.push(Entry::from(&fields), ());
    }
    let resolved = ledger.resolve();
    for Refused { by, target, reason } in resolved.refused {
        step.announce(DecisionKind::LedgerRefused { by, target, reason }, Rule::LedgerResolved);
    }
    let sessions = resolved.survivors.iter().filter_map(|(entry, ())| Fields::from(entry).session_id).collect();
    step.announce(DecisionKind::LedgerRead { sessions, unidentified: ledger.unidentified }, Rule::LedgerResolved);
}
