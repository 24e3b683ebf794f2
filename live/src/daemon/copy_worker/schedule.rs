//! When each conversation is copied next, and when old copies are removed.
//!
//! Each method that changes the schedule returns whether a waiting thread should look at it again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use paneward_engine::{CopyRequest, SessionId};

use crate::Error;
use crate::copies::{Copier, Synced};

/// A turn's end is announced first, and the records that follow it at once go into the same copy.
const URGENT_AFTER: Duration = Duration::from_millis(200);
/// For a turn that is running, and after a failure. The copy itself gets the rest of five seconds.
const USUAL_AFTER: Duration = Duration::from_secs(4);
const PRUNE_AFTER: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// `status` shows no more failures than this.
const MAX_SHOWN_FAILURES: usize = 8;

pub(super) enum Task {
    Copy(CopyRequest, Box<Copier>),
    Prune {
        /// The sessions that panes have held since the last pruning.
        used: BTreeSet<SessionId>,
        /// The sessions whose copies must stay.
        open: BTreeSet<SessionId>,
    },
}

struct Entry {
    request: CopyRequest,
    due: Option<Instant>,
    /// `None` while a thread has it.
    copier: Option<Box<Copier>>,
    failure: Option<String>,
    /// How many more tries a flush waits for.
    awaited_tries: u8,
}

#[derive(Default)]
pub(super) struct Schedule {
    entries: BTreeMap<SessionId, Entry>,
    open: BTreeSet<SessionId>,
    used: BTreeSet<SessionId>,
    prune_due: Option<Instant>,
    is_pruning: bool,
    is_prune_awaited: bool,
    flushes: Vec<Box<dyn FnOnce() + Send>>,
}

/// Moves a time forward to `wanted`. Returns whether it has moved.
fn hasten(due: &mut Option<Instant>, wanted: Instant) -> bool {
    let is_sooner = due.is_none_or(|due| wanted < due);
    if is_sooner {
        *due = Some(wanted);
    }
    is_sooner
}

impl Schedule {
    pub(super) fn request(&mut self, request: CopyRequest, now: Instant) -> bool {
        let delay = if request.is_urgent { URGENT_AFTER } else { USUAL_AFTER };
        let entry = self.entries.entry(request.session.clone()).or_insert_with(|| Entry {
            request: request.clone(),
            due: None,
            copier: Some(Box::default()),
            failure: None,
            awaited_tries: 0,
        });
        entry.request = CopyRequest { was_cleared: request.was_cleared || entry.request.was_cleared, ..request };
        hasten(&mut entry.due, now + delay)
    }

    pub(super) fn set_open(&mut self, open: BTreeSet<SessionId>, now: Instant) -> bool {
        self.used.extend(open.iter().cloned());
        self.open = open;
        hasten(&mut self.prune_due, now + PRUNE_AFTER)
    }

    pub(super) fn flush(&mut self, forgotten: &[SessionId], then: Box<dyn FnOnce() + Send>, now: Instant) -> bool {
        for (session, entry) in &mut self.entries {
            if forgotten.contains(session) {
                (entry.due, entry.failure, entry.request.is_at_work) = (None, None, false);
            }
            entry.due = entry.due.map(|_| now);
            entry.awaited_tries = u8::from(entry.copier.is_none()) + u8::from(entry.due.is_some());
        }
        self.is_prune_awaited = true;
        self.prune_due = Some(now);
        self.flushes.push(then);
        true
    }

    pub(super) fn failures(&self) -> Vec<String> {
        let failed = self.entries.iter().filter_map(|(session, entry)| Some((session, entry.failure.as_ref()?)));
        let described =
            failed.map(|(session, failure)| format!("conversation {session} is not being copied: {failure}"));
        described.take(MAX_SHOWN_FAILURES).collect()
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        let copies = self.entries.values().filter(|entry| entry.copier.is_some()).filter_map(|entry| entry.due);
        copies.chain(self.prune_due.filter(|_| self.may_prune())).min()
    }

    /// A flush has the copies made first, so that pruning counts them.
    fn may_prune(&self) -> bool {
        !self.is_pruning && self.entries.values().all(|entry| entry.awaited_tries == 0)
    }

    pub(super) fn take_due(&mut self, now: Instant) -> Option<Task> {
        let idle = self.entries.values_mut().filter(|entry| entry.copier.is_some());
        if let Some(entry) = idle.filter(|entry| entry.due.is_some_and(|due| due <= now)).min_by_key(|entry| entry.due)
        {
            entry.due = None;
            let request = entry.request.clone();
            entry.request.was_cleared = false;
            return Some(Task::Copy(request, entry.copier.take()?));
        }
        if !self.may_prune() || self.prune_due.is_none_or(|due| due > now) {
            return None;
        }

        self.is_pruning = true;
        self.is_prune_awaited = false;
        self.prune_due = Some(now + PRUNE_EVERY);
        self.entries
            .retain(|session, entry| self.open.contains(session) || entry.due.is_some() || entry.copier.is_none());
        let used = std::mem::replace(&mut self.used, self.open.clone());
        Some(Task::Prune { used, open: self.open.iter().chain(self.entries.keys()).cloned().collect() })
    }

    pub(super) fn finish_copy(
        &mut self,
        session: &SessionId,
        copier: Box<Copier>,
        result: Result<Synced, Error>,
        now: Instant,
    ) -> bool {
        let Some(entry) = self.entries.get_mut(session) else { return false };
        entry.copier = Some(copier);
        if matches!(result, Ok(Synced::Partly)) {
            // The next slice is also the try that was due after this one.
            entry.awaited_tries = entry.awaited_tries.min(1);
            return hasten(&mut entry.due, now);
        }
        let failure = result.err().map(|error| format!("{error}; {}", error.hint()));
        if let Some(failure) = failure.as_ref().filter(|_| entry.failure.is_none()) {
            tracing::warn!(%session, failure, "cannot copy a conversation");
        }
        entry.failure = failure;
        let is_open = self.open.contains(session);
        if entry.failure.is_some() || (entry.request.is_at_work && is_open) {
            hasten(&mut entry.due, now + USUAL_AFTER);
        } else if !is_open {
            hasten(&mut self.prune_due, now + PRUNE_AFTER);
        }
        entry.awaited_tries = entry.awaited_tries.saturating_sub(1);
        // The thread that has finished looks at the schedule itself.
        false
    }

    pub(super) fn finish_prune(&mut self) -> bool {
        self.is_pruning = false;
        if !self.is_prune_awaited {
            self.flushes.drain(..).for_each(|then| then());
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use camino::Utf8PathBuf;
    use paneward_engine::{AgentKind, Location, SessionFolder};

    use super::*;

    #[test]
    fn a_flush_ends_although_it_came_during_a_slice_of_a_long_copy() {
        let home = Location::from(Utf8PathBuf::from("/home"));
        let place = SessionFolder { agent: AgentKind::Claude, home: home.clone(), folder: home };
        let request = CopyRequest {
            place,
            session: "a".into(),
            proof: None,
            was_cleared: false,
            is_urgent: true,
            is_at_work: false,
        };
        let (mut schedule, start) = (Schedule::default(), Instant::now());
        let now = start + URGENT_AFTER;
        schedule.request(request.clone(), start);
        assert!(matches!(schedule.take_due(now), Some(Task::Copy(..))));
        schedule.request(request.clone(), now);
        let (done, is_done) = std::sync::mpsc::channel();
        schedule.flush(&[], Box::new(move || done.send(()).unwrap()), now);

        schedule.finish_copy(&request.session, Box::default(), Ok(Synced::Partly), now);
        assert!(matches!(schedule.take_due(now), Some(Task::Copy(..))));
        schedule.finish_copy(&request.session, Box::default(), Ok(Synced::Wholly), now);
        assert!(matches!(schedule.take_due(now), Some(Task::Prune { .. })));
        schedule.finish_prune();
        assert!(is_done.try_recv().is_ok());
    }
}
