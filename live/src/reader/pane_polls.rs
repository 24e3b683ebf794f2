//! When to look at the panes whose files the engine has asked to have polled.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use paneward_engine::{Millis, PaneName, SessionFolder, SessionId, next_poll_after};

/// What to look at for one pane.
#[derive(Clone)]
pub(super) struct Look {
    pub pane: PaneName,
    pub session: Option<SessionId>,
    pub folder: Option<SessionFolder>,
}

struct Poll {
    look: Look,
    since: Instant,
    span: Millis,
    /// The time from `since` to the next look.
    next: Millis,
}

impl Poll {
    fn due(&self) -> Instant {
        self.since + Duration::from_millis(self.next.unsigned_abs())
    }
}

#[derive(Default)]
pub(super) struct PanePolls(BTreeMap<PaneName, Poll>);

impl PanePolls {
    /// Replaces the pane's earlier poll. A `span` of 0 only ends that.
    pub(super) fn set(&mut self, look: Look, span: Millis, now: Instant) {
        if span > 0 {
            self.0.insert(look.pane.clone(), Poll { look, since: now, span, next: next_poll_after(0) });
        } else {
            self.remove(&look.pane);
        }
    }

    pub(super) fn remove(&mut self, pane: &PaneName) {
        self.0.remove(pane);
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        self.0.values().map(Poll::due).min()
    }

    /// The looks that are due. Those that a busy reader has missed are not made up for.
    pub(super) fn take_due(&mut self, now: Instant) -> Vec<Look> {
        let mut looks = Vec::new();
        for poll in self.0.values_mut().filter(|poll| poll.due() <= now) {
            looks.push(poll.look.clone());
            let elapsed = now.duration_since(poll.since).as_millis();
            poll.next = next_poll_after(Millis::try_from(elapsed).unwrap_or(poll.span));
        }
        self.0.retain(|_, poll| poll.next <= poll.span);
        looks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn polls_for(span: Millis, start: Instant) -> PanePolls {
        let mut polls = PanePolls::default();
        polls.set(Look { pane: "a".into(), session: None, folder: None }, span, start);
        polls
    }

    #[test]
    fn looks_slow_down_and_end_with_the_span() {
        let start = Instant::now();
        let mut polls = polls_for(350, start);
        let mut times = Vec::new();
        while let Some(due) = polls.next_due() {
            assert_eq!(polls.take_due(due).len(), 1);
            times.push(due.duration_since(start).as_millis());
        }
        assert_eq!(times, [10, 30, 60, 100, 200, 300]);
    }

    #[test]
    fn a_late_reader_looks_once() {
        let start = Instant::now();
        let mut polls = polls_for(5_000, start);
        assert_eq!(polls.take_due(start + Duration::from_millis(1_250)).len(), 1);
        assert_eq!(polls.next_due(), Some(start + Duration::from_millis(1_300)));
    }

    #[test]
    fn a_span_of_zero_ends_the_poll() {
        let start = Instant::now();
        let mut polls = polls_for(5_000, start);
        polls.set(Look { pane: "a".into(), session: None, folder: None }, 0, start);
        assert_eq!(polls.next_due(), None);
    }
}
