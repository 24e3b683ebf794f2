//! The proofs in recent snapshots. Each count checks them, so that a later snapshot says whether it bears them out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Proof, SessionId};

const MAX_FOR_EACH_SESSION: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(transparent)]
pub(crate) struct SnapshotProofs(BTreeMap<SessionId, Vec<Proof>>);

impl SnapshotProofs {
    pub(crate) fn of(&self, session: &SessionId) -> &[Proof] {
        self.0.get(session).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, session: SessionId, proof: Proof) {
        let proofs = self.0.entry(session).or_default();
        proofs.retain(|known| *known != proof);
        if proofs.len() == MAX_FOR_EACH_SESSION {
            proofs.remove(0);
        }
        proofs.push(proof);
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&SessionId) -> bool) {
        self.0.retain(|session, _| keeps(session));
    }
}
