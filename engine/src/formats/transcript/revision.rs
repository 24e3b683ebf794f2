//! Telling the messages that an agent has deleted on record from any that went missing beside them.
//!
//! Such a deletion ends the chain that proves a history, so the messages are compared one by one.

use std::collections::{BTreeMap, BTreeSet};

use super::content::MessageDigest;
use super::diagnosis::Diagnosis;

/// A session's messages at one moment, by their ids. It is empty for a store from which nothing is ever deleted.
#[derive(Clone, Default)]
pub struct Revision {
    /// The latest messages have no digest while they may still change.
    messages: BTreeMap<String, Option<MessageDigest>>,
    revised_ids: BTreeSet<String>,
}

impl Revision {
    pub fn new(diagnosis: &Diagnosis, digests: &[MessageDigest]) -> Self {
        let ids = diagnosis.message_ids.iter().enumerate();
        let messages = ids.map(|(index, id)| (id.clone(), digests.get(index).copied())).collect();
        Self { messages, revised_ids: diagnosis.revised_ids.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Whether each message that had a digest `earlier` is the same, or was deleted on record.
    pub fn follows_from(&self, earlier: &Self) -> bool {
        earlier.messages.iter().all(|(id, digest)| {
            let is_kept = self.messages.get(id).is_some_and(|own| own.is_none() || own == digest);
            digest.is_none() || is_kept || self.revised_ids.contains(id)
        })
    }
}
