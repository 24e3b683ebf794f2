//! What the agent says that it is doing, through an escape sequence or its claim. Some agents never say.

use crate::model::{Activity, Time};

#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct ReportedStatus {
    /// The latest activity, and when it began.
    pub(super) latest: Option<(Activity, Time)>,
    pub(super) rested_since: Option<Time>,
    /// `None` until the agent's processes and sub-agents have been looked at.
    pub(super) has_tasks: Option<bool>,
    pub(super) ready_at: Option<Time>,
    pub(super) interface_at: Option<Time>,
    /// When Ctrl-C was first pressed in the dialog that the agent is blocked by.
    pub(super) dialog_dismissed_at: Option<Time>,
}

impl ReportedStatus {
    pub(crate) fn activity(&self) -> Option<Activity> {
        self.latest.map(|(activity, _since)| activity)
    }

    /// When the present activity began.
    pub(crate) fn since(&self) -> Option<Time> {
        self.latest.map(|(_activity, since)| since)
    }

    pub(crate) fn has_changed_after(&self, time: Time) -> bool {
        self.since().is_some_and(|since| since > time)
    }

    pub(crate) fn is(&self, activity: Activity) -> bool {
        self.activity() == Some(activity)
    }

    /// Whether the agent says that it is working or blocked.
    pub(crate) fn is_busy(&self) -> bool {
        self.is(Activity::Working) || self.is(Activity::Blocked)
    }

    /// Since when the agent has done no work, if it keeps a record of that. Unlike `since`, this misses no short turn.
    pub(crate) fn rested_since(&self) -> Option<Time> {
        self.rested_since.filter(|_| self.is_at_rest())
    }

    pub(crate) fn note_rest(&mut self, since: Time) {
        self.rested_since = Some(since);
    }

    /// Whether a sub-agent or a command of the agent's runs, if that has been seen.
    pub(crate) fn has_tasks(&self) -> Option<bool> {
        self.has_tasks
    }

    pub(crate) fn note_tasks(&mut self, are_running: bool) {
        self.has_tasks = Some(are_running);
    }

    /// Whether the agent says that it is idle, has finished, or only shows a list of sessions.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.is(Activity::Idle) || self.is(Activity::Finished) || self.is(Activity::Browsing)
    }

    /// Whether the agent is busy with a turn. Some agents are also busy as they start, before they take a prompt.
    pub(crate) fn is_at_work(&self) -> bool {
        self.ready_at.is_some() && self.is_busy()
    }

    /// Whether a key that was pressed at `time` went to a dialog.
    pub(crate) fn was_blocked_at(&self, time: Time) -> bool {
        let was_dismissed = self.dialog_dismissed_at.is_some_and(|dismissed_at| dismissed_at <= time);
        let is_blocked = (self.is(Activity::Blocked) && !was_dismissed) || self.is(Activity::Browsing);
        is_blocked && !self.has_changed_after(time)
    }

    /// Ctrl-C closes a dialog. The agent's next status may come later than further keys, or be lost with the agent.
    pub(crate) fn note_interrupt(&mut self, at: Time) {
        if self.was_blocked_at(at) {
            self.dialog_dismissed_at = Some(at);
        }
    }

    /// When the agent first took input. Earlier lines went to a picker or a dialog, or nowhere.
    pub(crate) fn ready_at(&self) -> Option<Time> {
        self.ready_at
    }

    /// When the agent put up its interface, which may have begun with a dialog.
    pub(crate) fn interface_at(&self) -> Option<Time> {
        self.interface_at
    }

    pub(crate) fn note_interface(&mut self, at: Time) {
        self.interface_at.get_or_insert(at);
    }

    pub(crate) fn note_ready(&mut self, at: Time) {
        self.ready_at.get_or_insert(at);
    }

    pub(crate) fn note_activity(&mut self, activity: Activity, at: Time) {
        // An agent may say "idle" a moment after "finished", which takes nothing back.
        let is_idle_after_finishing = activity == Activity::Idle && self.is(Activity::Finished);
        if !self.is(activity) && !is_idle_after_finishing {
            self.latest = Some((activity, at));
            self.rested_since = None;
            self.dialog_dismissed_at = None;
        }
        if activity == Activity::Idle {
            self.note_ready(at);
        }
    }

    pub(crate) fn forget_activity(&mut self) {
        self.latest = None;
    }
}
