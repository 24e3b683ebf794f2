//! Holders that the engine is done with. If their reports turn up again, they must not bring a pane back.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::HolderId;

/// Past this many the oldest is dropped. Its files have long been deleted by then.
const MAX_FORGOTTEN_HOLDERS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct ForgottenHolders(VecDeque<HolderId>);

impl ForgottenHolders {
    pub(crate) fn contains(&self, holder: &HolderId) -> bool {
        self.0.contains(holder)
    }

    pub(crate) fn add(&mut self, holder: HolderId) {
        if self.0.len() >= MAX_FORGOTTEN_HOLDERS {
            self.0.pop_front();
        }
        self.0.push_back(holder);
    }

    pub(crate) fn remove(&mut self, holder: &HolderId) {
        self.0.retain(|forgotten| forgotten != holder);
    }
}
