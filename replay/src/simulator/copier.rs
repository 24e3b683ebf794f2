//! The daemon's copier, which acts only on the engine's requests, and when it is due to copy or poll each session.

use std::collections::BTreeMap;

use paneward_engine::{CopyRequest, Millis, Time};

use super::schedule::DaemonTask;
use super::truth::SessionIndex;
use super::world::World;

const URGENT_AFTER: Millis = 200;
const POLL_EVERY: Millis = 700;
const POLL_AFTER_REQUEST: Millis = 1_000;
/// After a failure. The real copier tries at its first poll after 4 s.
const RETRY_AFTER: Millis = 4_000 + POLL_EVERY;

/// Times are those of `World::time_awake`.
#[derive(Default)]
pub(super) struct Copier {
    entries: BTreeMap<SessionIndex, Entry>,
}

struct Entry {
    request: CopyRequest,
    due: Option<Time>,
    /// The store is polled until then, even if its agent seems to be at rest.
    polled_until: Time,
    /// The store is polled from this time on. A poll is scheduled only if it will find a change, so that a world can
    /// come to rest.
    polled_since: Option<Time>,
    /// The session's `changes` at the last pass.
    stamp: u32,
}

impl Entry {
    fn polls_again_after(&self, pass: Time) -> bool {
        self.request.is_at_work || pass < self.polled_until
    }
}

impl World<'_> {
    pub(super) fn request_copy(&mut self, request: CopyRequest) {
        let Some(session) = self.find_session(&request.session) else { return };
        let delay = if request.is_urgent { URGENT_AFTER } else { POLL_EVERY };
        let polled_until = self.time_awake() + request.poll_for + POLL_AFTER_REQUEST;

        self.schedule_poll(session);
        let entries = &mut self.daemon.copier.entries;
        let entry = match entries.remove(&session) {
            Some(entry) => Entry { request, polled_until: polled_until.max(entry.polled_until), ..entry },
            None => Entry { request, due: None, polled_until, polled_since: None, stamp: 0 },
        };
        entries.insert(session, entry);
        self.hasten_copy(session, delay);
    }

    /// Schedules the next poll of the session, if there is going to be one.
    pub(super) fn schedule_poll(&mut self, session: SessionIndex) {
        let now = self.time_awake();
        let Some(entry) = self.daemon.copier.entries.get(&session) else { return };
        let Some(since) = entry.polled_since else { return };
        let last_poll = now - (now - since) % POLL_EVERY;
        if entry.polls_again_after(last_poll) {
            self.hasten_copy(session, last_poll + POLL_EVERY - now);
        }
    }

    fn hasten_copy(&mut self, session: SessionIndex, delay: Millis) {
        let wanted = self.time_awake() + delay;
        let Some(entry) = self.daemon.copier.entries.get_mut(&session) else { return };
        if entry.due.is_none_or(|due| wanted < due) {
            entry.due = Some(wanted);
            self.schedule_in_daemon(delay, DaemonTask::Copy(session));
        }
    }

    pub(super) fn copy_if_due(&mut self, session: SessionIndex) {
        let now = self.time_awake();
        if self.daemon.copier.entries.get(&session).is_some_and(|entry| entry.due.is_some_and(|due| due <= now)) {
            self.copy(session);
        }
    }

    /// A daemon that is told to stop first makes the copies that are waiting.
    pub(super) fn flush_copies(&mut self) {
        let waiting = self.daemon.copier.entries.iter().filter(|(_, entry)| entry.due.is_some());
        for session in waiting.map(|(session, _)| *session).collect::<Vec<_>>() {
            self.copy(session);
        }
    }

    fn copy(&mut self, session: SessionIndex) {
        let (now, is_disk_full) = (self.time_awake(), self.is_disk_full());
        let Some(entry) = self.daemon.copier.entries.get_mut(&session) else { return };
        let is_open = self.engine.held_sessions().any(|id| *id == entry.request.session);
        let stamp = self.sessions[session].changes;
        let has_changed = std::mem::replace(&mut entry.stamp, stamp) != stamp;
        entry.due = None;
        entry.polled_since = is_open.then_some(now);

        if self.has_copies && is_disk_full {
            self.hasten_copy(session, RETRY_AFTER);
        } else if self.has_copies {
            self.sessions[session].update_copies(entry.request.proof.as_ref());
        }
        if has_changed {
            self.ask_to_reread(session);
        }
        if is_open && self.daemon.reader.has_yet_to_reread() {
            self.hasten_copy(session, POLL_EVERY);
        }
    }
}
