//! The ways in which a run has gone unobserved, and so may have changed its session unseen.

use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Unobserved {
    pub(super) host_lost_at: Option<Time>,
    pub(super) may_outlive_host: bool,
    pub(super) has_missed_keys: bool,
    pub(super) was_unwatched: bool,
    pub(super) has_damaged_record: bool,
    pub(super) may_have_had_prompt: bool,
    /// When the agent first drew something just after a clean stop of the daemon.
    pub(super) drew_after_stop_at: Option<Time>,
}

impl Unobserved {
    /// When an earlier host of the same process was lost. A later command of the user's to switch session clears this.
    pub(crate) fn host_lost_at(&self) -> Option<Time> {
        self.host_lost_at
    }

    /// Whether only the host is known to have gone, so that the agent may be running still.
    pub(crate) fn may_outlive_host(&self) -> bool {
        self.may_outlive_host
    }

    pub(crate) fn set_may_outlive_host(&mut self, may_outlive_host: bool) {
        self.may_outlive_host = may_outlive_host;
    }

    /// Whether the agent has run for a while with no host to report its keys.
    pub(crate) fn has_missed_keys(&self) -> bool {
        self.has_missed_keys
    }

    pub(crate) fn note_missed_keys(&mut self) {
        self.has_missed_keys = true;
    }

    /// Whether no daemon has looked at the process since its host noticed that there was no daemon.
    pub(crate) fn was_unwatched(&self) -> bool {
        self.was_unwatched
    }

    pub(crate) fn note_unwatched(&mut self) {
        self.was_unwatched = true;
    }

    pub(crate) fn note_watched(&mut self) {
        self.was_unwatched = false;
    }

    /// Whether a prompt may have gone unseen. Only the store would show it, and that may have lost it since.
    pub(crate) fn may_have_had_prompt(&self) -> bool {
        self.may_have_had_prompt || self.drew_after_stop_at.is_some()
    }

    pub(crate) fn note_output_after_stop(&mut self, at: Time) {
        self.drew_after_stop_at.get_or_insert(at);
    }

    /// The daemon's stop at this time was part of a shutdown, so the output since was only that of the agent's exit.
    pub(crate) fn note_shutdown(&mut self, stopped_at: Time) {
        self.drew_after_stop_at.take_if(|drew_at| *drew_at >= stopped_at);
    }

    pub(crate) fn note_possible_prompt(&mut self) {
        self.may_have_had_prompt = true;
    }

    /// Whether paneward's own record of the run was lost or damaged.
    pub(crate) fn has_damaged_record(&self) -> bool {
        self.has_damaged_record
    }

    pub(crate) fn note_damaged_record(&mut self) {
        self.has_damaged_record = true;
    }

    pub(crate) fn clear_damaged_record(&mut self) {
        self.has_damaged_record = false;
    }
}
