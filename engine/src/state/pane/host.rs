//! The host that owns a pane's terminal: a holder, a tmux watcher, or a client of the host protocol.

use crate::model::{HolderId, Location};

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Host {
    pub(super) holder: HolderId,
    pub(super) pid: u32,
    pub(super) cwd: Location,
    pub(super) shows_keys: bool,
    pub(super) is_launch_unsaved: bool,
}

impl Host {
    /// Every kind of host has a holder id.
    pub(crate) fn holder(&self) -> &HolderId {
        &self.holder
    }

    /// Returns the earlier holder.
    pub(crate) fn replace_holder(&mut self, holder: HolderId) -> HolderId {
        std::mem::replace(&mut self.holder, holder)
    }

    /// The pid of the pane's own program, which is an agent or a shell.
    pub(crate) fn pid(&self) -> u32 {
        self.pid
    }

    /// The directory in which that program was started.
    pub(crate) fn cwd(&self) -> &Location {
        &self.cwd
    }

    /// Whether the host could not write the pane's latest launch record.
    pub(crate) fn is_launch_unsaved(&self) -> bool {
        self.is_launch_unsaved
    }

    pub(crate) fn set_launch_saved(&mut self, is_saved: bool) {
        self.is_launch_unsaved = !is_saved;
    }
}
