//! The two bounded queues of a pane's reports: those that have their numbers, and those that are held back.

use std::collections::VecDeque;

use paneward_engine::{HolderId, HostEvent, PaneName, Report, Time};

/// Past this many in a queue, the oldest keys and statuses are dropped.
const MAX_REPORTS: usize = 1024;

/// Which report a full queue drops: an old one that the pane can be restored without, or else the second.
/// The first says that the pane has started.
fn index_to_drop<'a>(reports: impl Iterator<Item = &'a Report>) -> usize {
    let is_minor = |report: &Report| {
        matches!(
            report,
            Report::Key(_)
                | Report::Status(_)
                | Report::Typed { .. }
                | Report::Attention(_)
                | Report::Output
                | Report::WorkShown
        )
    };
    reports.take(MAX_REPORTS / 2).position(is_minor).unwrap_or(1)
}

/// The reports so far. A new daemon gets them all, and knows by their numbers which ones it has seen.
pub(super) struct NumberedReports {
    pane: PaneName,
    holder: HolderId,
    events: VecDeque<HostEvent>,
}

impl NumberedReports {
    pub(super) fn new(pane: PaneName, holder: HolderId) -> Self {
        Self { pane, holder, events: VecDeque::new() }
    }

    pub(super) fn events(&self) -> &VecDeque<HostEvent> {
        &self.events
    }

    pub(super) fn as_slice(&mut self) -> &[HostEvent] {
        self.events.make_contiguous()
    }

    /// Gives the report the next number, and returns a copy to send.
    pub(super) fn push(&mut self, at: Time, report: Report) -> HostEvent {
        if self.events.len() >= MAX_REPORTS {
            self.events.remove(index_to_drop(self.events.iter().map(|event| &event.report)));
        }
        let number = self.events.back().map_or(1, |last| last.n + 1);
        let event = HostEvent { pane: self.pane.clone(), holder: self.holder.clone(), n: number, at, report };
        self.events.push_back(event.clone());
        event
    }
}

/// Reports that must follow one which is not ready yet. They keep the times at which they happened.
#[derive(Default)]
pub(super) struct HeldReports {
    reports: VecDeque<(Time, Report)>,
    /// When the latest key that had to be dropped was pressed.
    lost_key_at: Option<Time>,
}

impl HeldReports {
    pub(super) fn push(&mut self, at: Time, report: Report) {
        if self.reports.len() >= MAX_REPORTS {
            let index = index_to_drop(self.reports.iter().map(|(_, report)| report));
            if let Some((pressed_at, Report::Key(_))) = self.reports.remove(index) {
                self.lost_key_at = Some(pressed_at);
            }
        }
        self.reports.push_back((at, report));
    }

    /// The reports in order. If a key was dropped, they begin by saying so.
    pub(super) fn into_reports(mut self) -> VecDeque<(Time, Report)> {
        if let Some(at) = self.lost_key_at {
            self.reports.push_front((at, Report::KeysMissed));
        }
        self.reports
    }
}

#[cfg(test)]
mod tests {
    use paneward_engine::Key;

    use super::*;

    #[test]
    fn held_reports_are_bounded_keep_an_agents_end_and_admit_to_lost_keys() {
        let mut held = HeldReports::default();
        held.push(Time(0), Report::Vacated);
        for at in 1..=2000 {
            held.push(Time(at), Report::Key(Key::Interrupt));
        }
        let reports = held.into_reports();
        assert_eq!(reports.len(), MAX_REPORTS + 1);
        assert_eq!(reports[0].1, Report::KeysMissed);
        assert_eq!(reports[1].1, Report::Vacated);
        assert_eq!(reports[MAX_REPORTS], (Time(2000), Report::Key(Key::Interrupt)));
    }
}
