//! Putting one machine's decisions in order, each once, with every loss reported.
//!
//! The stream may hold a decision twice, once the server's duplicate window has passed. It may hold one after its
//! successors, because a bridge sends many at a time and repeats those that a server drops. So a decision that comes
//! early is held until its predecessor comes, or until something shows that this will not happen.

use std::collections::{BTreeMap, VecDeque};

use paneward_engine::Time;
use serde::{Deserialize, Serialize};

use crate::names::Token;
use crate::wire::{DecisionJson, DecisionMessage, WINDOW};

/// Repeats are recognised in this many epochs of a machine.
const MAX_EPOCHS: usize = 64;

/// Decisions of one epoch that the reader will not get.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub epoch: Token,
    pub first: u64,
    /// `None` if it is unknown whether there were any, and how many.
    pub last: Option<u64>,
    pub reason: GapReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapReason {
    /// The server has dropped them, or never stored them.
    NotOnServer,
    /// The machine's journal no longer had them when they could be sent.
    NotInJournal,
    /// The machine has lost its numbering, and goes on in another epoch.
    NewEpoch,
}

pub(crate) enum Item {
    Decision { epoch: Token, decision: DecisionJson },
    Gap(Gap),
}

struct Held {
    after: u64,
    at: Time,
    bytes: usize,
    decision: DecisionJson,
}

struct Epoch {
    id: Token,
    /// The highest `n` that was passed on or reported missing.
    last: u64,
    /// The `n` and the time of the latest decision that was passed on, and the latest time of any.
    passed_on: Option<(u64, Time)>,
    latest_time: Time,
    held: BTreeMap<u64, Held>,
    held_bytes: usize,
}

impl Epoch {
    /// Passes on what is in order. Whatever is missing up to `settled` is not going to come.
    fn release(&mut self, settled: u64, items: &mut Vec<Item>) {
        while let Some(next) = self.held.first_entry() {
            let (n, after) = (*next.key(), next.get().after);
            if after > self.last.max(settled) {
                break;
            }
            let held = next.remove();
            self.held_bytes -= held.bytes;
            self.skip_to(after, GapReason::NotOnServer, items);
            self.skip_to(n - 1, GapReason::NotInJournal, items);
            self.last = n;
            self.passed_on = Some((n, held.at));
            self.latest_time = self.latest_time.max(held.at);
            items.push(Item::Decision { epoch: self.id.clone(), decision: held.decision });
        }
        self.skip_to(settled, GapReason::NotOnServer, items);
    }

    /// Whether a decision has a number that was passed on, and cannot be a repeat. A machine's event time never goes back.
    fn is_contradicted_by(&self, n: u64, at: Time) -> bool {
        let Some((last_n, last_at)) = self.passed_on else { return false };
        (n < last_n && at > self.latest_time) || (n == last_n && at != last_at)
    }

    /// Reports that nothing more of this numbering is going to come.
    fn end(&mut self, items: &mut Vec<Item>) {
        self.release_all(items);
        let (epoch, first) = (self.id.clone(), self.last + 1);
        items.push(Item::Gap(Gap { epoch, first, last: None, reason: GapReason::NewEpoch }));
    }

    fn release_all(&mut self, items: &mut Vec<Item>) {
        if let Some((&newest, _held)) = self.held.last_key_value() {
            self.release(newest, items);
        }
    }

    fn skip_to(&mut self, n: u64, reason: GapReason, items: &mut Vec<Item>) {
        if n > self.last {
            items.push(Item::Gap(Gap { epoch: self.id.clone(), first: self.last + 1, last: Some(n), reason }));
            self.last = n;
        }
    }
}

#[derive(Default)]
pub(crate) struct Sequence {
    epochs: VecDeque<Epoch>,
    /// The epoch of the latest decision that was no repeat. Only it holds any.
    current: Option<Token>,
}

impl Sequence {
    /// `bytes` is the size of the message. Without `may_hold`, a decision that comes early causes a gap at once.
    pub(crate) fn take(&mut self, message: DecisionMessage, bytes: usize, may_hold: bool) -> Vec<Item> {
        let mut items = Vec::new();
        let DecisionMessage { epoch, after, acked, n, at, decision } = message;
        let is_current = self.current.as_ref() == Some(&epoch);
        let known = self.epoch(&epoch);
        // If a machine and its server are both put back from a backup, only a reader knows what came after it.
        if is_current && known.is_contradicted_by(n, at) {
            known.end(&mut items);
            known.last = after;
        }
        if n <= known.last {
            return items;
        }
        if !is_current && let Some(earlier) = self.current.replace(epoch.clone()) {
            self.epoch(&earlier).end(&mut items);
        }

        let epoch = self.epoch(&epoch);
        epoch.held_bytes += bytes;
        if let Some(repeated) = epoch.held.insert(n, Held { after, at, bytes, decision }) {
            epoch.held_bytes -= repeated.bytes;
        }
        epoch.release(acked, &mut items);
        // No bridge gets this far ahead of a decision that it is still going to send.
        if epoch.held.len() > 2 * WINDOW || !may_hold {
            epoch.release_all(&mut items);
        }
        items
    }

    /// The reader has seen all that the server still has of the epoch's decisions up to `sent`.
    pub(crate) fn settle(&mut self, epoch: &Token, sent: u64) -> Vec<Item> {
        let mut items = Vec::new();
        self.epoch(epoch).release(sent, &mut items);
        items
    }

    pub(crate) fn held(&self) -> usize {
        self.epochs.iter().map(|epoch| epoch.held.len()).sum()
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.epochs.iter().map(|epoch| epoch.held_bytes).sum()
    }

    fn epoch(&mut self, id: &Token) -> &mut Epoch {
        if let Some(index) = self.epochs.iter().rposition(|epoch| epoch.id == *id) {
            return &mut self.epochs[index];
        }
        if self.epochs.len() == MAX_EPOCHS {
            let is_first_current = Some(&self.epochs[0].id) == self.current.as_ref();
            self.epochs.remove(usize::from(is_first_current));
        }
        self.epochs.push_back(Epoch {
            id: id.clone(),
            last: 0,
            passed_on: None,
            latest_time: Time(i64::MIN),
            held: BTreeMap::new(),
            held_bytes: 0,
        });
        self.epochs.back_mut().expect("it was just added")
    }
}
