//! The result of a replay.

use std::collections::BTreeSet;

use paneward_engine::{Decision, Engine, Event};
use serde::Serialize;

/// A list has at most this many items. The rest are only counted.
const MAX_LISTED: usize = 10_000;

#[derive(Default)]
pub(crate) struct Played {
    /// The final state.
    pub engine: Engine,
    pub events: u64,
    pub decisions: u64,
    /// The decisions on record that were not made now.
    pub removed: Listed<Decision>,
    pub added: Listed<Decision>,
    /// The numbers of the events that the engine ignored.
    pub ignored: Listed<u64>,
    pub first_difference: Option<Difference>,
    pub warnings: Listed<String>,
    /// Part of the journal could not be read.
    pub is_damaged: bool,
    /// The versions of the rules that the recording names, other than today's.
    pub other_rules: BTreeSet<u32>,
}

/// The first place where a replay departs from its recording. `None` means that that side had no decision there.
#[derive(Serialize)]
pub(crate) struct Difference {
    /// The number of the event after which it shows.
    pub event: u64,
    pub recorded: Option<Decision>,
    pub replayed: Option<Decision>,
    /// The latest inputs up to the difference, oldest first.
    pub inputs: Vec<Event>,
}

pub(crate) struct Listed<T> {
    pub items: Vec<T>,
    pub count: u64,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { items: Vec::new(), count: 0 }
    }
}

impl<T> Listed<T> {
    pub(crate) fn push(&mut self, item: T) {
        self.count += 1;
        if self.items.len() < MAX_LISTED {
            self.items.push(item);
        }
    }

    pub(crate) fn unlisted(&self) -> u64 {
        self.count - self.items.len() as u64
    }
}

impl Played {
    pub(crate) fn has_differed(&self) -> bool {
        self.removed.count + self.added.count > 0
    }
}
