//! Finds two running panes that write the very same file, and so are about to undo each other's work.

use serde::{Deserialize, Serialize};

use super::index::WriteSeries;
use crate::model::links::Conflict;
use crate::model::{PaneName, SessionId, Time};

/// Past this many conflicts the oldest is forgotten, and may be reported again.
const MAX_CONFLICTS: usize = 4096;

fn involves(conflict: &Conflict, pane: &PaneName) -> bool {
    conflict.pane == *pane || conflict.with == *pane
}

/// The conflicts that have been reported, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(transparent)]
pub(super) struct Conflicts(Vec<Conflict>);

impl Conflicts {
    /// Returns false if the conflict was known already.
    pub(super) fn insert(&mut self, conflict: &Conflict) -> bool {
        if self.0.contains(conflict) {
            return false;
        }
        let excess = (self.0.len() + 1).saturating_sub(MAX_CONFLICTS);
        self.0.drain(..excess);
        self.0.push(conflict.clone());
        true
    }

    pub(super) fn forget_pane(&mut self, pane: &PaneName) {
        self.0.retain(|conflict| !involves(conflict, pane));
    }

    pub(super) fn of_pane(&self, pane: &PaneName) -> impl Iterator<Item = Conflict> {
        self.0.iter().filter(move |conflict| involves(conflict, pane)).map(move |conflict| {
            let other = if conflict.pane == *pane { &conflict.with } else { &conflict.pane };
            Conflict { pane: pane.clone(), with: other.clone(), path: conflict.path.clone() }
        })
    }
}

/// The conflicts among the writes to one file.
pub(super) fn find<'a>(
    writes_to_file: &[WriteSeries],
    now: Time,
    pane_of: impl Fn(&SessionId) -> Option<&'a PaneName>,
) -> Vec<Conflict> {
    let mut in_panes = Vec::new();
    for series in writes_to_file {
        if let Some(pane) = pane_of(&series.top_level_session().into()) {
            in_panes.push((pane, series));
        }
    }

    let mut conflicts = Vec::new();
    for &(pane, series) in &in_panes {
        for &(other_pane, other) in &in_panes {
            // Ordering the names takes each pair of panes once, and no pane with itself.
            if other_pane < pane && (series.clashes_with(other, now) || other.clashes_with(series, now)) {
                conflicts.push(Conflict { pane: pane.clone(), with: other_pane.clone(), path: series.path().clone() });
            }
        }
    }
    conflicts
}
