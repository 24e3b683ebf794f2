//! When the daemon was away, so that rules know which stretches of time nobody watched.

use super::tolerances::REMEMBERED_FOR;
use crate::model::{Event, Input, Millis, Time};

/// A daemon has looked for every holder this long after its start.
pub(crate) const STARTING: Millis = 2_500;
/// A daemon has read every log and looked at every process this long after its start.
const CATCHES_UP_WITHIN: Millis = 10_000;

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct DaemonTimes {
    pub(super) last_outage: Time,
    pub(super) last_start: Time,
    pub(super) watched_until: Time,
    /// The latest input was a tick that no timer called for, which is what a daemon feeds last before a clean stop.
    pub(super) has_just_ticked: bool,
    pub(super) was_stopped_cleanly: bool,
    pub(super) records_damaged_at: Time,
}

impl DaemonTimes {
    /// `previous` is the time of the event before this one, and `next_timer` is when the next timer expires.
    pub(super) fn note_event(&mut self, event: &Event, previous: Time, next_timer: Option<Time>) {
        if let Input::DriverStarted = event.input {
            // A daemon that dies as it starts has not caught up with what happened before it.
            if previous - self.last_start > CATCHES_UP_WITHIN {
                self.watched_until = previous;
            }
            self.last_outage = previous;
            self.last_start = previous.max(event.at);
            self.was_stopped_cleanly = self.has_just_ticked;
        }
        self.has_just_ticked = matches!(event.input, Input::Tick) && next_timer.is_none_or(|due| due > event.at);
    }

    pub(crate) fn note_damage(&mut self, now: Time) {
        self.records_damaged_at = now;
    }

    /// The time of the last event before the present daemon started.
    pub(crate) fn last_outage(&self) -> Time {
        self.last_outage
    }

    /// When the present daemon started.
    pub(crate) fn last_start(&self) -> Time {
        self.last_start
    }

    pub(crate) fn outage_length(&self) -> Millis {
        self.last_start - self.last_outage
    }

    /// Whether this time is in the latest outage.
    pub(crate) fn was_away_at(&self, time: Time) -> bool {
        self.last_outage < time && time < self.last_start
    }

    /// Whether a shutdown may have been under way at this time of the latest outage.
    pub(crate) fn may_be_shutdown_at(&self, time: Time) -> bool {
        self.was_stopped_cleanly && time < self.last_start.min(self.last_outage + REMEMBERED_FOR)
    }

    /// Whether the present daemon may still be looking for holders.
    pub(crate) fn is_starting(&self, now: Time) -> bool {
        now - self.last_start <= STARTING
    }

    /// The last event of the latest earlier daemon that ran for long enough to look at every pane.
    pub(crate) fn watched_until(&self) -> Time {
        self.watched_until
    }

    /// Whether the last outage began with a clean stop, as at a shutdown.
    pub(crate) fn was_stopped_cleanly(&self) -> bool {
        self.was_stopped_cleanly
    }

    /// When a daemon last found that steps were missing from the journal.
    pub(crate) fn records_damaged_at(&self) -> Time {
        self.records_damaged_at
    }

    /// Whether it was the present daemon that found that.
    pub(crate) fn has_found_damage(&self) -> bool {
        self.records_damaged_at > Time::default() && self.records_damaged_at >= self.last_start
    }
}
