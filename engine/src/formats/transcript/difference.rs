//! Whether a stored history or paneward's copy of it has more, and whether the two can be joined.

use std::collections::BTreeSet;

use super::content::MessageDigest;
use super::diagnosis::Diagnosis;

/// One history as it was read.
#[derive(Default)]
pub struct Reading {
    pub digests: Vec<MessageDigest>,
    pub diagnosis: Diagnosis,
}

impl Reading {
    /// How many of these messages the other history does not have.
    pub fn messages_lacking_in(&self, other: &Self) -> u64 {
        let (own, others) = (self.diagnosis.messages.held(), other.diagnosis.messages.held());
        if is_within(&other.digests, &self.digests) {
            return own.saturating_sub(others);
        }
        // Some agents have digests of tool calls too, which do not count as messages.
        let known: BTreeSet<_> = other.digests.iter().collect();
        own.min(self.digests.iter().filter(|digest| !known.contains(digest)).count() as u64)
    }
}

/// How a stored history stands to its copy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    /// It begins with the copy's messages, or the agent has since deleted some on record. It has no damage that the copy lacks.
    Covers,
    /// The copy has each of its messages, and has more or has them whole.
    Behind,
    Diverged,
}

pub fn difference(stored: &Reading, copied: &Reading) -> Difference {
    let is_no_worse = stored.diagnosis.messages.hidden <= copied.diagnosis.messages.hidden;
    let has_deleted_on_record = stored.diagnosis.revisions > copied.diagnosis.revisions;
    if (stored.digests.starts_with(&copied.digests) || has_deleted_on_record) && is_no_worse {
        Difference::Covers
    } else if is_within(&stored.digests, &copied.digests) {
        Difference::Behind
    } else {
        Difference::Diverged
    }
}

/// Whether the agent wrote the store's new records while it still had all of the copy in memory.
///
/// `merged` is the copy followed by those records, of which there are `new_records`. An agent that had loaded the
/// damaged file would have started a branch, or used the numbers of the lost records again.
pub fn continues(stored: &Reading, copied: &Reading, merged: &Reading, new_records: u64) -> bool {
    let (before, after) = (&copied.diagnosis, &merged.diagnosis);
    let keeps_numbering = match (before.next_ordinal, after.next_ordinal) {
        (Some(before), Some(after)) => after >= before.saturating_add(new_records),
        _ => true,
    };
    merged.digests.len() > copied.digests.len()
        && is_within(&stored.digests, &merged.digests)
        && after.messages.set_aside <= before.messages.set_aside
        && after.messages.hidden <= before.messages.hidden
        && after.faults().count() <= before.faults().count()
        && keeps_numbering
}

/// Whether `all` has each of `some`, in the same order.
fn is_within(some: &[MessageDigest], all: &[MessageDigest]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|digest| rest.any(|other| other == digest))
}
