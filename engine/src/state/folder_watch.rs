//! The panes that share one session folder, and the sessions there that may belong to one of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{PaneName, SessionId, Time};

/// A folder has at most this many candidates, and remembers as many lost logs.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct FolderWatch {
    members: BTreeSet<PaneName>,
    #[serde(rename = "armed")]
    seekers: BTreeSet<PaneName>,
    candidates: BTreeSet<SessionId>,
    #[serde(rename = "listed")]
    is_listed: bool,
    outsiders: Option<u32>,
    /// When the log of each session was last found cut, replaced or unreadable.
    #[serde(default)]
    lost: BTreeMap<SessionId, Time>,
}

impl FolderWatch {
    /// The panes whose agents keep their sessions in this folder.
    pub(crate) fn members(&self) -> &BTreeSet<PaneName> {
        &self.members
    }

    pub(crate) fn add_member(&mut self, pane: &PaneName) {
        self.members.insert(pane.clone());
    }

    pub(crate) fn remove_member(&mut self, pane: &PaneName) {
        debug_assert!(!self.seekers.contains(pane), "a pane stops seeking before it leaves its folder");
        self.members.remove(pane);
    }

    pub(super) fn rename_pane(&mut self, from: &PaneName, to: &PaneName) {
        for names in [&mut self.members, &mut self.seekers] {
            if names.remove(from) {
                names.insert(to.clone());
            }
        }
    }

    /// The members that are looking for their session.
    pub(crate) fn seekers(&self) -> &BTreeSet<PaneName> {
        &self.seekers
    }

    /// A folder is watched only while some pane is looking for its session there.
    pub(crate) fn is_watched(&self) -> bool {
        !self.seekers.is_empty()
    }

    /// Returns true if the folder must now be watched, and was not.
    pub(crate) fn add_seeker(&mut self, pane: &PaneName) -> bool {
        self.seekers.insert(pane.clone()) && self.seekers.len() == 1
    }

    /// Returns true if the folder was watched, and no longer needs to be.
    pub(crate) fn remove_seeker(&mut self, pane: &PaneName) -> bool {
        self.seekers.remove(pane) && self.seekers.is_empty()
    }

    /// The followed sessions that no pane is bound to.
    pub(crate) fn candidates(&self) -> &BTreeSet<SessionId> {
        &self.candidates
    }

    pub(crate) fn has_room_for_candidate(&self) -> bool {
        self.candidates.len() < MAX_CANDIDATES
    }

    pub(crate) fn add_candidate(&mut self, session: &SessionId) {
        self.candidates.insert(session.clone());
    }

    pub(crate) fn remove_candidate(&mut self, session: &SessionId) {
        self.candidates.remove(session);
    }

    pub(crate) fn take_candidates(&mut self) -> BTreeSet<SessionId> {
        std::mem::take(&mut self.candidates)
    }

    /// Whether the driver has listed the folder since it was last asked to watch it.
    pub(crate) fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// How many processes of this agent run there outside any pane, if the driver counted.
    pub(crate) fn outsiders(&self) -> Option<u32> {
        self.outsiders
    }

    pub(crate) fn has_outsider(&self) -> bool {
        self.outsiders.is_some_and(|count| count > 0)
    }

    pub(crate) fn note_listing(&mut self, outsiders: Option<u32>) {
        self.is_listed = true;
        self.outsiders = outsiders;
    }

    pub(crate) fn forget_listing(&mut self) {
        self.is_listed = false;
    }

    pub(crate) fn note_lost_log(&mut self, session: &SessionId, now: Time) {
        if self.lost.len() >= MAX_CANDIDATES {
            self.lost.pop_first();
        }
        self.lost.insert(session.clone(), now);
    }

    pub(crate) fn has_lost_log_since(&self, session: &SessionId, since: Time) -> bool {
        self.lost.get(session).is_some_and(|lost_at| *lost_at >= since)
    }
}
