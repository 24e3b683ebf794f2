//! Dialogs that are open while no turn is: those that an agent reports, and those that keep it from starting.
//!
//! An agent that has put up its interface reports its first status moments later, unless it waits for the user to
//! trust a folder, log in or pick a session. Most such dialogs show only by that missing report.

use super::parts::Pane;
use crate::agents;
use crate::model::{Activity, Millis, Time};

/// On a slow machine, an agent may take this many times as long as usual to report its first status.
const SLOW_START_FACTOR: Millis = 3;
/// A turn's last status may outlast the turn by this long.
const STATUS_FOLLOWS_WITHIN: Millis = 1_000;

impl Pane {
    /// Whether the agent waits at a dialog that belongs to no turn.
    pub(crate) fn is_at_dialog_between_turns(&self) -> bool {
        let Some(run) = self.run().filter(|run| run.is_here() && !run.turns.is_open()) else { return false };
        let is_after_last_turn = self.outlasting_dialog_due().is_none_or(|due| due <= self.reads.checked_until());
        let is_reported = run.status.was_blocked_at(Time::NEVER) && is_after_last_turn;
        let is_browsing = run.status.is(Activity::Browsing);
        is_reported || is_browsing || self.reads.has_passed(self.first_status_due())
    }

    /// When a dialog from before the latest turn's end counts as still open, as a sub-agent's can be.
    pub(crate) fn outlasting_dialog_due(&self) -> Option<Time> {
        let (run, end) = (self.run()?, self.ended_turns.latest()?);
        let is_from_turn = run.status.is(Activity::Blocked) && !run.status.has_changed_after(end.at);
        (is_from_turn && run.is_here() && !run.turns.is_open()).then_some(end.at + STATUS_FOLLOWS_WITHIN)
    }

    /// Whether the agent's first status is overdue, but by no more than a slow machine would explain.
    pub(crate) fn may_be_slow_to_start(&self) -> bool {
        self.slow_first_status_due().is_some_and(|due| due > self.reads.checked_until())
    }

    /// When an agent that has reported nothing yet counts as being at a dialog.
    pub(crate) fn first_status_due(&self) -> Option<Time> {
        let (interface_at, within) = self.wait_for_first_status()?;
        Some(interface_at + within)
    }

    /// When not even a slow machine explains that the agent has reported nothing.
    pub(crate) fn slow_first_status_due(&self) -> Option<Time> {
        let (interface_at, within) = self.wait_for_first_status()?;
        Some(interface_at + within * SLOW_START_FACTOR)
    }

    /// When the agent put up its interface, and how long its first status usually takes. `None` once it has shown that
    /// it runs.
    fn wait_for_first_status(&self) -> Option<(Time, Millis)> {
        let run = self.run().filter(|run| run.is_here())?;
        let interface_at = run.status.interface_at()?;
        // Older versions of an agent may report no status at all.
        let has_had_turn = self.ended_turns.latest().is_some_and(|end| end.at >= interface_at) || run.turns.is_open();
        if run.status.ready_at().is_some() || run.status.activity().is_some() || has_had_turn {
            return None;
        }
        Some((interface_at, agents::profile(run.agent())?.first_status_within()?))
    }
}
