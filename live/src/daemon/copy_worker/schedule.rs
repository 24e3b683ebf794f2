//! When each conversation is copied next, and when old copies are removed.
//!
//! Each method that changes the schedule returns whether a waiting thread should look at it again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use paneward_engine::{CopyRequest, SessionId};

use super::stamps::Stamps;
use crate::Error;
use crate::copies::{Copier, Synced};

/// A turn's end is announced first, and the records that follow it at once go into the same copy.
const URGENT_AFTER: Duration = Duration::from_millis(200);
/// How often a store is polled. The copy itself gets the rest of a second.
const POLL_EVERY: Duration = Duration::from_millis(700);
/// A store is polled less often if that keeps a thread's rest this many times as long as its pass.
const REST_PER_PASS: u32 = 7;
/// Polling goes on for this long after a request, since a queued prompt may start its turn with no sign.
const POLL_AFTER_REQUEST: Duration = Duration::from_secs(1);
/// For the files of sub-agents, which are not polled, and after a failure. The next poll comes within five seconds.
const FULL_PASS_EVERY: Duration = Duration::from_secs(4);
const PRUNE_AFTER: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// `status` shows no more failures than this.
const MAX_SHOWN_FAILURES: usize = 8;

pub(super) enum Task {
    Copy(Box<Pass>),
    Prune {
        /// The sessions that panes have held since the last pruning.
        used: BTreeSet<SessionId>,
        /// The sessions whose copies must stay.
        open: BTreeSet<SessionId>,
    },
}

/// What is kept of a session from one pass to the next.
#[derive(Default)]
pub(super) struct Memory {
    pub copier: Copier,
    pub stamps: Stamps,
}

pub(super) struct Pass {
    pub request: CopyRequest,
    pub memory: Box<Memory>,
    /// The session is copied even if its stamps show no change.
    pub is_full: bool,
    started: Instant,
}

pub(super) struct PassResult {
    /// `None` if there was nothing to copy.
    pub copied: Option<Result<Synced, Error>>,
    /// The reader may have yet to tell the engine of a change, so the engine cannot say that the agent is at work.
    pub may_be_unread: bool,
}

struct Entry {
    request: CopyRequest,
    due: Option<Instant>,
    /// A pass from this time on is a full one.
    full_from: Instant,
    /// The store is polled until then, even if its agent seems to be at rest.
    polled_until: Instant,
    poll_every: Duration,
    /// `None` while a thread has it.
    memory: Option<Box<Memory>>,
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
        let entry = self.entries.entry(request.session.clone()).or_insert_with(|| Entry {
            request: request.clone(),
            due: None,
            full_from: now,
            polled_until: now,
            poll_every: POLL_EVERY,
            memory: Some(Box::default()),
            failure: None,
            awaited_tries: 0,
        });
        let delay = if request.is_urgent { URGENT_AFTER } else { entry.poll_every };
        let poll_for = Duration::from_millis(request.poll_for.unsigned_abs()) + POLL_AFTER_REQUEST;
        entry.polled_until = entry.polled_until.max(now + poll_for);
        entry.full_from = now;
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
                entry.polled_until = now;
            }
            entry.full_from = now;
            entry.due = entry.due.map(|_| now);
            entry.awaited_tries = u8::from(entry.memory.is_none()) + u8::from(entry.due.is_some());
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
        let copies = self.entries.values().filter(|entry| entry.memory.is_some()).filter_map(|entry| entry.due);
        copies.chain(self.prune_due.filter(|_| self.may_prune())).min()
    }

    /// A flush has the copies made first, so that pruning counts them.
    fn may_prune(&self) -> bool {
        !self.is_pruning && self.entries.values().all(|entry| entry.awaited_tries == 0)
    }

    pub(super) fn take_due(&mut self, now: Instant) -> Option<Task> {
        let idle = self.entries.values_mut().filter(|entry| entry.memory.is_some());
        if let Some(entry) = idle.filter(|entry| entry.due.is_some_and(|due| due <= now)).min_by_key(|entry| entry.due)
        {
            entry.due = None;
            let request = entry.request.clone();
            entry.request.was_cleared = false;
            let is_full = entry.full_from <= now;
            if is_full {
                entry.full_from = now + FULL_PASS_EVERY;
            }
            return Some(Task::Copy(Box::new(Pass { request, memory: entry.memory.take()?, is_full, started: now })));
        }
        if !self.may_prune() || self.prune_due.is_none_or(|due| due > now) {
            return None;
        }

        self.is_pruning = true;
        self.is_prune_awaited = false;
        self.prune_due = Some(now + PRUNE_EVERY);
        self.entries
            .retain(|session, entry| self.open.contains(session) || entry.due.is_some() || entry.memory.is_none());
        let used = std::mem::replace(&mut self.used, self.open.clone());
        Some(Task::Prune { used, open: self.open.iter().chain(self.entries.keys()).cloned().collect() })
    }

    pub(super) fn finish_pass(&mut self, pass: Pass, result: PassResult, now: Instant) -> bool {
        let session = &pass.request.session;
        let Some(entry) = self.entries.get_mut(session) else { return false };
        entry.memory = Some(pass.memory);
        if matches!(result.copied, Some(Ok(Synced::Partly))) {
            // The next slice is also the try that was due after this one.
            entry.awaited_tries = entry.awaited_tries.min(1);
            entry.full_from = now;
            return hasten(&mut entry.due, now);
        }
        if let Some(copied) = result.copied {
            let failure = copied.err().map(|error| format!("{error}; {}", error.hint()));
            if let Some(failure) = failure.as_ref().filter(|_| entry.failure.is_none()) {
                tracing::warn!(%session, failure, "cannot copy a conversation");
            }
            entry.failure = failure;
        }
        entry.poll_every = ((now - pass.started) * REST_PER_PASS).clamp(POLL_EVERY, FULL_PASS_EVERY);

        let is_open = self.open.contains(session);
        if is_open && (entry.request.is_at_work || result.may_be_unread || pass.started < entry.polled_until) {
            hasten(&mut entry.due, now + entry.poll_every);
        } else if entry.failure.is_some() {
            hasten(&mut entry.due, now + FULL_PASS_EVERY);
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

    fn request() -> CopyRequest {
        let home = Location::from(Utf8PathBuf::from("/home"));
        CopyRequest {
            place: SessionFolder { agent: AgentKind::Claude, home: home.clone(), folder: home },
            session: "a".into(),
            proof: None,
            was_cleared: false,
            lost_proof: None,
            has_had_turn: false,
            is_urgent: true,
            is_at_work: false,
            poll_for: 0,
        }
    }

    fn take_pass(schedule: &mut Schedule, now: Instant) -> Pass {
        let Some(Task::Copy(pass)) = schedule.take_due(now) else { panic!("no pass is due") };
        *pass
    }

    fn copied(synced: Synced) -> PassResult {
        PassResult { copied: Some(Ok(synced)), may_be_unread: false }
    }

    /// When the store of an open pane is looked at in the minute after a request, in ms.
    fn looks_after(request: CopyRequest) -> Vec<u128> {
        let (mut schedule, start) = (Schedule::default(), Instant::now());
        schedule.open.insert(request.session.clone());
        schedule.request(request, start);
        let mut looks = Vec::new();
        while let Some(now) = schedule.next_due().filter(|due| (*due - start).as_secs() < 60) {
            looks.push((now - start).as_millis());
            let pass = take_pass(&mut schedule, now);
            schedule.finish_pass(pass, copied(Synced::Wholly), now);
        }
        looks
    }

    #[test]
    fn a_store_is_polled_while_its_agent_may_be_at_work_and_no_longer() {
        let cases = [
            (request(), 1_000..2_000),
            (CopyRequest { poll_for: 5_000, ..request() }, 6_000..7_000),
            (CopyRequest { is_at_work: true, ..request() }, 59_000..60_000),
        ];
        for (request, last_look) in cases {
            let looks = looks_after(request);
            assert!(last_look.contains(looks.last().unwrap()), "{looks:?}");
            assert!(looks.windows(2).all(|pair| pair[1] - pair[0] < 1_000), "{looks:?}");
        }
    }

    #[test]
    fn a_flush_ends_although_it_came_during_a_slice_of_a_long_copy() {
        let (mut schedule, start) = (Schedule::default(), Instant::now());
        let now = start + URGENT_AFTER;
        schedule.request(request(), start);
        let first_slice = take_pass(&mut schedule, now);
        schedule.request(request(), now);
        let (done, is_done) = std::sync::mpsc::channel();
        schedule.flush(&[], Box::new(move || done.send(()).unwrap()), now);

        schedule.finish_pass(first_slice, copied(Synced::Partly), now);
        let last_slice = take_pass(&mut schedule, now);
        assert!(last_slice.is_full);
        schedule.finish_pass(last_slice, copied(Synced::Wholly), now);
        assert!(matches!(schedule.take_due(now), Some(Task::Prune { .. })));
        schedule.finish_prune();
        assert!(is_done.try_recv().is_ok());
    }
}
