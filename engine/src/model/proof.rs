//! Proof of a history by its content. It holds no text, and cannot be searched for guessed text without the key.

use serde::{Deserialize, Serialize};

use super::Digest;

/// Stands for the first `length` messages of one session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Proof {
    /// Names the key. Proofs under different keys cannot be compared.
    pub key: Digest,
    pub length: u64,
    /// How many deletions the agent had on record.
    pub revisions: u64,
    pub digest: Digest,
}

/// A session's proof, and how its messages compare with earlier proofs, which are named by their digests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct ProofCheck {
    pub proof: Proof,
    /// The session still begins with these, apart from what a known cause has dropped.
    #[serde(default)]
    pub includes: Vec<Digest>,
    #[serde(default)]
    pub lacks: Vec<Digest>,
}

impl ProofCheck {
    pub fn of(proof: Proof) -> Self {
        Self { proof, includes: Vec::new(), lacks: Vec::new() }
    }

    /// Records whether the session has the messages of a proof.
    pub fn add(&mut self, earlier: &Proof, is_included: bool) {
        let list = if is_included { &mut self.includes } else { &mut self.lacks };
        list.push(earlier.digest.clone());
    }

    /// Whether the agent has deleted messages on record since a proof, and nothing has said yet if the others remain.
    pub fn awaits_witness(&self, earlier: &Proof) -> bool {
        earlier.key == self.proof.key && earlier.revisions < self.proof.revisions && self.has(earlier).is_none()
    }

    /// Whether the session has the messages of a proof. `None` if the two were not compared.
    pub fn has(&self, earlier: &Proof) -> Option<bool> {
        if self.lacks.contains(&earlier.digest) {
            return Some(false);
        }
        let is_included = earlier.length == 0 || *earlier == self.proof || self.includes.contains(&earlier.digest);
        is_included.then_some(true)
    }
}
