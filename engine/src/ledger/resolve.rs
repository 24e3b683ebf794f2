//! Reduces the lines of a ledger to one record for each session.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Field};
use super::supersedes;
use crate::formats::interner::Interner;
use crate::model::ledger::Reason;

/// A ledger that is read as events may have this many records. One that is read directly has no limit.
pub const MAX_REPLAYED_ENTRIES: usize = 1 << 20;

/// The record `by` says that it supersedes `target`, and may not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub by: String,
    pub target: String,
    pub reason: Reason,
}

/// The lines that have been read. `T` is the caller's note of where a line is.
pub struct Ledger<T> {
    /// Numbers each session id. That number is its index in `latest`.
    ids: Interner,
    /// The last line of each id, in the order of their first lines.
    latest: Vec<(Entry, T)>,
    /// How many lines had no session id.
    pub unidentified: u64,
}

pub struct Resolved<'a, T> {
    pub survivors: Vec<&'a (Entry, T)>,
    pub refused: Vec<Refused>,
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self { ids: Interner::default(), latest: Vec::new(), unidentified: 0 }
    }
}

impl<T> Ledger<T> {
    pub fn push(&mut self, entry: Entry, place: T) {
        let Some(id) = entry.get(Field::Id) else {
            self.unidentified += 1;
            return;
        };
        let index = self.ids.number(id) as usize;
        if index < self.latest.len() {
            self.latest[index] = (entry, place);
        } else {
            self.latest.push((entry, place));
        }
    }

    /// Drops placeholders that duplicate a real record, and then every record that a surviving one supersedes.
    pub fn resolve(&self) -> Resolved<'_, T> {
        let is_duplicate = self.find_duplicates();

        let mut targets = vec![None; self.latest.len()];
        let mut refused = Vec::new();
        for index in 0..self.latest.len() {
            let Some(target) = self.named_target(index) else { continue };
            if target == index || is_duplicate[target] || is_duplicate[index] {
                continue;
            }
            match may_supersede(self.entry(index), self.entry(target)) {
                Ok(()) => targets[index] = Some(target),
                Err(reason) => refused.push(Refused { by: self.id(index), target: self.id(target), reason }),
            }
        }

        let survives = supersedes::find_survivors(&targets, |index| self.entry(index).recency());
        let mut survivors = Vec::new();
        for (index, record) in self.latest.iter().enumerate() {
            if survives[index] && !is_duplicate[index] {
                survivors.push(record);
            }
        }
        Resolved { survivors, refused }
    }

    fn entry(&self, index: usize) -> &Entry {
        &self.latest[index].0
    }

    fn id(&self, index: usize) -> String {
        self.ids.text(index as u32)
    }

    /// The index of the record that this one says it supersedes.
    fn named_target(&self, index: usize) -> Option<usize> {
        let id = self.entry(index).get(Field::Supersedes)?;
        Some(self.ids.find(id)? as usize)
    }

    /// For each record, whether it is an abandoned placeholder with the same start and end as a real abandoned record.
    fn find_duplicates(&self) -> Vec<bool> {
        let entries = || self.latest.iter().map(|(entry, _place)| entry);
        let real_spans: BTreeSet<_> =
            entries().filter(|entry| !entry.is_synthetic).filter_map(Entry::abandoned_span).collect();
        let is_duplicate =
            |entry: &Entry| entry.is_synthetic && entry.abandoned_span().is_some_and(|span| real_spans.contains(&span));
        entries().map(is_duplicate).collect()
    }
}

fn may_supersede(entry: &Entry, target: &Entry) -> Result<(), Reason> {
    if target.is_abandoned == Some(false) {
        return Err(Reason::TargetNotAbandoned);
    }
    if !entry.shares(Field::RawId, target) && !entry.shares(Field::Started, target) {
        return Err(Reason::NoSharedJoinKey);
    }
    Ok(())
}
