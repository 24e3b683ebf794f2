//! The chain of digests that proves a history: each link is a hash of the link before it and of one message.
//!
//! It covers every message in the order of the store, including those that a compaction or a rewind has set aside, so
//! what an agent records only ever adds links. A link leaves this module for the journal only under the machine's key.

use serde::{Deserialize, Serialize};

use super::content::{MessageDigest, first_word};
use crate::model::{Proof, ProofCheck, Secret};

/// A [`CutBack`] keeps this many of the links that were dropped, the latest ones.
const MAX_DROPPED_LINKS: usize = 10_000;

/// A place in a chain, which stands for all the messages up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    length: u64,
    hash: u64,
}

/// The chain of one session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chain {
    hashes: Vec<u64>,
    /// How many deletions the agent has on record. Each one takes messages out of the store on purpose.
    revisions: u64,
}

/// How one of paneward's own changes has altered a chain. What the session had up to a dropped link, it now has up to
/// `head`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CutBack {
    /// How many links came before the first of `dropped`.
    after: u64,
    dropped: Vec<u64>,
    head: Link,
}

impl Chain {
    pub fn extend(&mut self, digests: impl IntoIterator<Item = MessageDigest>) {
        for MessageDigest(digest) in digests {
            let input = [self.head().hash.to_le_bytes(), digest.to_le_bytes()];
            self.hashes.push(first_word(blake3::hash(input.as_flattened())));
        }
    }

    pub fn set_revisions(&mut self, revisions: u64) {
        self.revisions = revisions;
    }

    pub fn revisions(&self) -> u64 {
        self.revisions
    }

    pub fn head(&self) -> Link {
        Link { length: self.hashes.len() as u64, hash: self.hashes.last().copied().unwrap_or(0) }
    }

    /// Whether the chain begins with the messages that the link stands for.
    pub fn has(&self, link: Link) -> bool {
        self.link_at(link.length) == Some(link)
    }

    /// Proves the present messages, and says which of the earlier proofs they still bear out.
    ///
    /// A proof under another key is in neither list, nor is one that a deletion on record may have broken. `cut_backs`
    /// has the oldest first.
    pub fn check(&self, earlier: &[Proof], cut_backs: &[CutBack], secret: &Secret) -> ProofCheck {
        let mut check = ProofCheck::of(prove(self.head(), self.revisions, secret));
        let key = check.proof.key.clone();
        for proof in earlier.iter().filter(|proof| proof.key == key) {
            let is_borne_out = self.bears_out(proof, cut_backs, secret);
            if is_borne_out || self.revisions <= proof.revisions {
                check.add(proof, is_borne_out);
            }
        }
        check
    }

    pub fn bears_out(&self, proof: &Proof, cut_backs: &[CutBack], secret: &Secret) -> bool {
        let is_proven = |link: Link| prove(link, proof.revisions, secret) == *proof;
        if self.link_at(proof.length).is_some_and(is_proven) {
            return true;
        }
        let mut moved_to: Option<Link> = None;
        for cut_back in cut_backs {
            let is_dropped = match moved_to {
                Some(link) => cut_back.has_dropped(link),
                None => cut_back.dropped_at(proof.length).is_some_and(is_proven),
            };
            if is_dropped {
                moved_to = Some(cut_back.head);
            }
        }
        moved_to.is_some_and(|link| self.has(link))
    }

    /// What a change that has led to `after` did to this chain. `None` if it has dropped no link.
    pub fn cut_back_to(&self, after: &Self) -> Option<CutBack> {
        let first = self.shared_with(after).max(self.hashes.len().saturating_sub(MAX_DROPPED_LINKS));
        let dropped = self.hashes[first..].to_vec();
        (!dropped.is_empty()).then(|| CutBack { after: first as u64, dropped, head: after.head() })
    }

    /// How many messages this chain has after the last link that the other has too.
    pub fn messages_after_start_shared_with(&self, other: &Self) -> u64 {
        (self.hashes.len() - self.shared_with(other)) as u64
    }

    fn shared_with(&self, other: &Self) -> usize {
        self.hashes.iter().zip(&other.hashes).take_while(|(own, other)| own == other).count()
    }

    fn link_at(&self, length: u64) -> Option<Link> {
        if length == 0 {
            return Some(Link::default());
        }
        Some(Link { length, hash: *self.hashes.get(usize::try_from(length - 1).ok()?)? })
    }
}

impl CutBack {
    /// The last link that the change has left.
    pub fn head(&self) -> Link {
        self.head
    }

    pub fn has_dropped(&self, link: Link) -> bool {
        self.dropped_at(link.length) == Some(link)
    }

    fn dropped_at(&self, length: u64) -> Option<Link> {
        let index = length.checked_sub(self.after)?.checked_sub(1)?;
        Some(Link { length, hash: *self.dropped.get(usize::try_from(index).ok()?)? })
    }
}

fn prove(link: Link, revisions: u64, secret: &Secret) -> Proof {
    let words = [link.length, link.hash, revisions].map(u64::to_le_bytes);
    Proof { key: secret.name(), length: link.length, revisions, digest: secret.digest_bytes(words.as_flattened()) }
}
