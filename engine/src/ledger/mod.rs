//! A ledger has several lines for some sessions. Reading it gives one record for each.

mod entry;
mod own;
mod supersedes;

use std::collections::BTreeSet;

pub use entry::{Entry, Fields, Reading};
pub(crate) use own::Bookkeeping;
pub use own::{Record, Status, Stint};
use serde::{Deserialize, Serialize};

use crate::What;
use crate::formats::interner::Interner;
use crate::reducer::Step;
use entry::Field;

/// A ledger that is read as events may have this many records. One that is read directly has no limit.
pub const MAX_REPLAYED_ENTRIES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    TargetNotAbandoned,
    NoSharedJoinKey,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub by: String,
    pub target: String,
    pub reason: Reason,
}

/// `T` says where a record's line is.
pub struct Ledger<T> {
    ids: Interner,
    /// The last line of each id, in the order of their first lines.
    latest: Vec<(Entry, T)>,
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
        match entry.get(Field::Id).map(|id| self.ids.number(id) as usize) {
            None => self.unidentified += 1,
            Some(index) if index < self.latest.len() => self.latest[index] = (entry, place),
            Some(_) => self.latest.push((entry, place)),
        }
    }

    pub fn resolve(&self) -> Resolved<'_, T> {
        let entries: Vec<_> = self.latest.iter().map(|(entry, _)| entry).collect();
        let real: BTreeSet<_> =
            entries.iter().filter(|entry| !entry.is_synthetic).filter_map(|entry| entry.abandoned_span()).collect();
        let is_twin =
            |entry: &&Entry| entry.is_synthetic && entry.abandoned_span().is_some_and(|span| real.contains(&span));
        let is_present: Vec<_> = entries.iter().map(|entry| !is_twin(entry)).collect();

        let mut refused = Vec::new();
        let mut aim = |index: usize| {
            let entry = entries[index];
            let target = self.ids.find(entry.get(Field::Supersedes)?)? as usize;
            let shares = |field| entry.get(field).is_some() && entry.get(field) == entries[target].get(field);
            let reason = match entries[target].is_abandoned {
                _ if target == index || !is_present[target] || !is_present[index] => return None,
                Some(false) => Reason::TargetNotAbandoned,
                _ if shares(Field::RawId) || shares(Field::Started) => return Some(target),
                _ => Reason::NoSharedJoinKey,
            };
            refused.push(Refused { by: self.ids.text(index as u32), target: self.ids.text(target as u32), reason });
            None
        };
        let targets: Vec<_> = (0..entries.len()).map(&mut aim).collect();
        let survives = supersedes::settle(&targets, |index| entries[index].recency());
        let survivors = self.latest.iter().enumerate().filter(|&(index, _)| is_present[index] && survives[index]);
        Resolved { survivors: survivors.map(|(_, record)| record).collect(), refused }
    }
}

impl Step<'_> {
    pub(crate) fn ledger_line(&mut self, fields: Fields) {
        if self.engine.ledger.len() < MAX_REPLAYED_ENTRIES {
            self.engine.ledger.push(fields);
        } else {
            self.warn_once("a ledger has more lines than can be replayed, and the rest are skipped");
        }
    }

    pub(crate) fn ledger_ended(&mut self) {
        let mut ledger = Ledger::default();
        std::mem::take(&mut self.engine.ledger).iter().for_each(|fields| ledger.push(fields.into(), ()));
        let Resolved { survivors, refused } = ledger.resolve();
        refused
            .into_iter()
            .for_each(|Refused { by, target, reason }| self.announce(None, What::LedgerRefused { by, target, reason }));
        let sessions = survivors.iter().filter_map(|(entry, ())| Fields::from(entry).session_id).collect();
        self.announce(None, What::LedgerRead { sessions, unidentified: ledger.unidentified });
    }
}
