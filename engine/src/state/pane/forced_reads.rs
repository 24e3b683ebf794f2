//! A forced read has the driver look at a pane's files and process again, trusting no notification.
//!
//! When a timer expires whose outcome a file could change, the engine asks for one before it acts, in case it has
//! missed a notification.

use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct ForcedReads {
    pub(super) checked: Time,
    /// When the read was asked for that is still to be answered.
    pub(super) asked: Option<Time>,
    pub(super) look_due: Option<Time>,
    pub(super) polled_until: Option<Time>,
}

impl ForcedReads {
    /// All that was on disk at this time has been seen. Rules compare timeouts with this, not with the clock.
    pub(crate) fn checked_until(&self) -> Time {
        self.checked
    }

    /// Whether there is a timeout, and all that was on disk by then has been seen.
    pub(crate) fn has_passed(&self, timeout: Option<Time>) -> bool {
        timeout.is_some_and(|time| time <= self.checked)
    }

    pub(crate) fn is_under_way(&self) -> bool {
        self.asked.is_some()
    }

    pub(crate) fn note_request(&mut self, now: Time) {
        debug_assert!(self.asked.is_none(), "a pane has one forced read at a time");
        self.asked = Some(now);
    }

    /// An answer to any other request than the latest is ignored, and gives false.
    pub(crate) fn note_answer(&mut self, asked: Time) -> bool {
        let is_expected = self.asked == Some(asked);
        if is_expected {
            self.asked = None;
            self.checked = asked;
        }
        is_expected
    }

    /// The driver that was asked is gone.
    pub(crate) fn forget_request(&mut self) {
        self.asked = None;
        self.polled_until = None;
    }

    /// Until when the driver has been asked to poll for the sake of a line or a launch.
    pub(crate) fn polled_until(&self) -> Option<Time> {
        self.polled_until
    }

    pub(crate) fn set_polled_until(&mut self, until: Option<Time>) {
        self.polled_until = until;
    }

    /// When a read is wanted because a shutdown may have begun.
    pub(crate) fn look_due(&self) -> Option<Time> {
        self.look_due
    }

    pub(crate) fn want_look(&mut self, now: Time) {
        self.look_due = Some(now);
    }
}
