//! Reporting that an agent has drawn something, at a limited rate. In tmux, no other report shows that it is in use.

use std::time::{Duration, Instant};

use paneward_engine::{OUTPUT_REPORTED_EVERY, Report, Time};

use crate::pane_link::reports::Reports;
use crate::pane_link::timer::Timer;
use crate::sys::boot_time;

#[derive(Default)]
pub(super) struct OutputReports {
    /// On the boot clock.
    reported_at: Option<Time>,
    /// Runs while there is output that came too soon after the latest report.
    delay: Timer,
}

impl OutputReports {
    pub(super) fn on_output(&mut self, reports: &mut Reports) {
        // The first output of an outage must be dated within it.
        let due = self.reported_at.filter(|&at| !reports.has_lost_link_since(at)).map(|at| at + OUTPUT_REPORTED_EVERY);
        match due.and_then(|due| u64::try_from(due - boot_time()).ok()) {
            Some(millis) => self.delay.start_unless_running(Duration::from_millis(millis)),
            None => self.report(reports),
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.delay.deadline()
    }

    pub(super) fn advance(&mut self, reports: &mut Reports) {
        if self.delay.take_expiry() {
            self.report(reports);
        }
    }

    fn report(&mut self, reports: &mut Reports) {
        self.reported_at = Some(boot_time());
        self.delay.stop();
        reports.add(Report::Output);
    }
}
