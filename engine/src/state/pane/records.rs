//! A pane's record outside the journal, from which the pane is rebuilt if the journal is lost.

use crate::model::{AgentKind, PaneRecord};

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Records {
    pub(super) stored: Option<Box<PaneRecord>>,
    /// A record that a starting daemon has found on disk. It waits until the holder's reports have been applied.
    pub(super) found: Option<Box<PaneRecord>>,
    /// The pane has ended as a job does, and is down only until a record shows whether an agent ran there.
    pub(super) may_be_finished_job: bool,
}

impl Records {
    /// The record that the driver was last asked to store.
    pub(crate) fn stored(&self) -> Option<&PaneRecord> {
        self.stored.as_deref()
    }

    pub(crate) fn note_stored(&mut self, record: PaneRecord) {
        self.stored = Some(Box::new(record));
    }

    pub(crate) fn has_found(&self) -> bool {
        self.found.is_some()
    }

    pub(crate) fn has_found_agent(&self) -> bool {
        self.found.as_ref().is_some_and(|record| record.agent != AgentKind::Shell)
    }

    pub(crate) fn set_may_be_finished_job(&mut self, may_be_finished_job: bool) {
        self.may_be_finished_job = may_be_finished_job;
    }

    pub(crate) fn take_may_be_finished_job(&mut self) -> bool {
        std::mem::take(&mut self.may_be_finished_job)
    }

    pub(crate) fn note_found(&mut self, record: PaneRecord) {
        self.found = Some(Box::new(record));
    }

    pub(crate) fn take_found(&mut self) -> Option<Box<PaneRecord>> {
        self.found.take()
    }
}
