//! What paneward's copies of a session hold, and what a restore puts back from them.
//!
//! The engine's own functions say how a store stands to its copy, as they do for real files.

use paneward_engine::formats::transcript::{Chain, Diagnosis, Difference, Reading, continues, difference};
use paneward_engine::{Fact, Messages, Proof, Secret};

use super::truth::{MessageIndex, MessageState, Record, Session};

/// What a session's files, or a copy of them, hold.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Contents {
    pub records: Vec<Record>,
    /// In the order of their indexes. None of them is `Gone`.
    pub messages: Vec<(MessageIndex, MessageState)>,
}

impl Contents {
    fn has(&self, message: MessageIndex) -> bool {
        self.messages.iter().any(|(own, _)| *own == message)
    }

    /// Returns true if the files have only been appended to since they held `earlier`.
    fn has_grown_from(&self, earlier: &Self) -> bool {
        let as_written = |&(message, state): &(MessageIndex, MessageState)| (message, state == MessageState::Hidden);
        let first_messages = self.messages.iter().take(earlier.messages.len());
        self.records.starts_with(&earlier.records)
            && first_messages.map(as_written).eq(earlier.messages.iter().map(as_written))
    }
}

#[derive(Default)]
pub(super) struct Copies {
    /// The version that a restore puts back.
    current: Contents,
    /// The versions that have diverged from that one, with the latest last.
    others: Vec<Contents>,
}

impl Copies {
    /// Returns true if any version has the message.
    pub(super) fn have(&self, message: MessageIndex) -> bool {
        self.current.has(message) || self.others.iter().any(|other| other.has(message))
    }
}

/// How the store stands to a copy.
enum Relation {
    Covers,
    /// The store has lost something. These contents have all that it and the copy have.
    Lacks(Contents),
    Diverged,
}

impl Session {
    /// The chain of the messages that are in the store.
    pub(super) fn chain(&self) -> Chain {
        let mut chain = Chain::default();
        let stored = self.messages.iter().filter(|message| message.state != MessageState::Gone);
        chain.extend(stored.map(|message| message.digest));
        chain
    }

    /// One pass of the copier. `expected` is the proof that came with the engine's request.
    pub(super) fn update_copies(&mut self, expected: Option<&Proof>) {
        if !self.exists() {
            return;
        }
        if let Some(updated) = self.updated(&self.copies.current) {
            self.copies.current = updated;
            return;
        }

        let mut other = self.contents();
        if let Some(updated) = self.copies.others.last().and_then(|latest| self.updated(latest)) {
            self.copies.others.pop();
            other = updated;
        }
        if expected.is_some_and(|proof| self.bears_out(&other, proof) && !self.bears_out(&self.copies.current, proof)) {
            std::mem::swap(&mut other, &mut self.copies.current);
        }
        self.copies.others.push(other);
    }

    /// What a restore would write in place of the store. `None` if nothing is missing, or if the two have diverged.
    pub(super) fn recoverable(&self) -> Option<Contents> {
        match self.relation_to(&self.copies.current) {
            Relation::Lacks(whole) => Some(whole),
            Relation::Covers | Relation::Diverged => None,
        }
    }

    /// The copy after a pass. `None` if the store has diverged from it.
    fn updated(&self, copy: &Contents) -> Option<Contents> {
        match self.relation_to(copy) {
            Relation::Covers => Some(self.contents()),
            Relation::Lacks(whole) => Some(whole),
            Relation::Diverged => None,
        }
    }

    fn contents(&self) -> Contents {
        let states = self.messages.iter().map(|message| message.state).enumerate();
        let messages = states.filter(|(_, state)| *state != MessageState::Gone).collect();
        Contents { records: self.records.clone(), messages }
    }

    fn relation_to(&self, copy: &Contents) -> Relation {
        let store = self.contents();
        if store.has_grown_from(copy) {
            return Relation::Covers;
        }
        if !self.exists() {
            return Relation::Lacks(copy.clone());
        }

        let (stored, copied) = (self.read(&store), self.read(copy));
        let difference = difference(&stored, &copied);
        let merged = merge(copy, &store);
        if self.is_saved_whole {
            // The log is a file of its own, whose records can always be joined.
            return match difference {
                Difference::Covers if merged.records == store.records => Relation::Covers,
                Difference::Covers => Relation::Lacks(Contents { records: merged.records, ..store }),
                Difference::Behind => Relation::Lacks(Contents { messages: copy.messages.clone(), ..merged }),
                Difference::Diverged => Relation::Diverged,
            };
        }

        let mut joined = self.read(&merged);
        joined.diagnosis.messages.set_aside += self.count_branches(&merged, copy.messages.len());
        let new_records = (merged.records.len() - copy.records.len()) as u64;
        match difference {
            Difference::Covers => Relation::Covers,
            _ if continues(&stored, &copied, &joined, new_records) => Relation::Lacks(merged),
            Difference::Behind => Relation::Lacks(copy.clone()),
            Difference::Diverged => Relation::Diverged,
        }
    }

    /// How many messages from this position on do not follow the one before them. Each leaves that one aside.
    fn count_branches(&self, contents: &Contents, first: usize) -> u64 {
        let previous = |position: usize| Some(contents.messages[position.checked_sub(1)?].0);
        let is_branch = |position: &usize| self.messages[contents.messages[*position].0].parent != previous(*position);
        (first..contents.messages.len()).filter(is_branch).count() as u64
    }

    fn read(&self, contents: &Contents) -> Reading {
        let count = |wanted| contents.messages.iter().filter(|(_, state)| *state == wanted).count() as u64;
        let messages = Messages {
            loaded: count(MessageState::Loaded),
            set_aside: count(MessageState::Compacted),
            hidden: count(MessageState::Hidden),
        };
        Reading {
            digests: contents.messages.iter().map(|(message, _)| self.messages[*message].digest).collect(),
            diagnosis: Diagnosis { messages, ..Diagnosis::default() },
        }
    }

    fn bears_out(&self, contents: &Contents, proof: &Proof) -> bool {
        let mut chain = Chain::default();
        chain.extend(self.read(contents).digests);
        chain.bears_out(proof, &self.cut_backs, &Secret::default())
    }
}

/// The copy, followed by what only the store has. Damage in the copied part then hides nothing.
fn merge(copy: &Contents, store: &Contents) -> Contents {
    let mut merged = copy.clone();
    let is_new = |record: &&Record| !copy.records.contains(record);
    let is_second_header = |record: &&Record| !copy.records.is_empty() && matches!(record.fact, Fact::Header { .. });
    merged.records.extend(store.records.iter().filter(is_new).filter(|record| !is_second_header(record)).cloned());
    for &(message, state) in store.messages.iter().filter(|(message, _)| !copy.has(*message)) {
        merged.messages.push((message, if state == MessageState::Hidden { MessageState::Loaded } else { state }));
    }
    merged
}
