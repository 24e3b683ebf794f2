//! The status of an agent that shows it in its window title.

use paneward_engine::{Activity, AgentKind, agents};

#[derive(Clone)]
pub(crate) struct TitleStatus {
    marks: &'static [(char, Activity)],
    shown: Option<Activity>,
    reported: Option<Activity>,
}

impl TitleStatus {
    pub(crate) fn new(kind: AgentKind) -> Self {
        let marks = agents::profile(kind).map(|agent| agent.title_marks()).unwrap_or_default();
        Self { marks, shown: None, reported: None }
    }

    /// Whether the agent shows its status in its title, and no such title has been seen.
    pub(crate) fn is_awaited(&self) -> bool {
        !self.marks.is_empty() && self.shown.is_none()
    }

    /// Takes the first character of a new title.
    pub(crate) fn on_title(&mut self, first: char) {
        match self.marks.iter().find(|(mark, _)| *mark == first) {
            Some(&(_, activity)) => self.shown = Some(activity),
            // Before any mark, the title may be a shell's, and the agent may be set to show none.
            None if self.shown.is_some() => self.shown = Some(Activity::Idle),
            None => {}
        }
    }

    /// The status to report, if it has changed. An agent's title is idle at the dialogs of its start too, so that
    /// counts only once the agent `is_ready`.
    pub(crate) fn take_change(&mut self, is_ready: bool) -> Option<Activity> {
        let is_starting = !is_ready && self.reported.is_none() && self.shown == Some(Activity::Idle);
        if is_starting || self.shown == self.reported {
            return None;
        }
        self.reported = self.shown;
        self.shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(titles: &str, is_ready: bool) -> Vec<Activity> {
        let marks = &[('i', Activity::Idle), ('w', Activity::Working)];
        let mut status = TitleStatus { marks, shown: None, reported: None };
        let mut changes = Vec::new();
        for first in titles.chars() {
            status.on_title(first);
            changes.extend(status.take_change(is_ready));
        }
        changes
    }

    #[test]
    fn a_title_without_a_mark_is_idle_only_after_one_with_a_mark() {
        assert_eq!(changes("xx", true), []);
        assert_eq!(changes("xwwxx", true), [Activity::Working, Activity::Idle]);
    }

    #[test]
    fn an_idle_title_does_not_make_a_starting_agent_ready() {
        assert_eq!(changes("i", false), []);
        assert_eq!(changes("i", true), [Activity::Idle]);
        assert_eq!(changes("iwi", false), [Activity::Working, Activity::Idle]);
    }
}
