//! The daemon's copier, which acts only on the engine's requests, and when it is due to copy each session.

use std::collections::BTreeMap;

use paneward_engine::{CopyRequest, Millis, Time};

use super::schedule::DaemonTask;
use super::truth::SessionIndex;
use super::world::World;

const URGENT_AFTER: Millis = 200;
/// For a turn that is running, and after a failure.
const USUAL_AFTER: Millis = 4_000;

/// Times are those of `World::time_awake`.
#[derive(Default)]
pub(super) struct Copier {
    entries: BTreeMap<SessionIndex, Entry>,
}

struct Entry {
    request: CopyRequest,
    due: Option<Time>,
    /// The copy is repeated from this time on. A pass is scheduled only if it will find a change, so that a world can
    /// come to rest.
    repeats_since: Option<Time>,
}

impl World<'_> {
    pub(super) fn request_copy(&mut self, request: CopyRequest) {
        let Some(session) = self.find_session(&request.session).filter(|_| self.has_copies) else { return };
        let delay = if request.is_urgent { URGENT_AFTER } else { USUAL_AFTER };
        let entries = &mut self.daemon.copier.entries;
        let (due, repeats_since) = entries.get(&session).map_or((None, None), |entry| (entry.due, entry.repeats_since));
        entries.insert(session, Entry { request, due, repeats_since });
        self.schedule_repeated_copy(session);
        self.hasten_copy(session, delay);
    }

    /// Schedules the next pass over a session that is being copied again and again.
    pub(super) fn schedule_repeated_copy(&mut self, session: SessionIndex) {
        if let Some(since) = self.daemon.copier.entries.get(&session).and_then(|entry| entry.repeats_since) {
            self.hasten_copy(session, USUAL_AFTER - (self.time_awake() - since) % USUAL_AFTER);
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
        let repeats = entry.request.is_at_work && self.engine.held_sessions().any(|id| *id == entry.request.session);
        entry.due = None;
        entry.repeats_since = repeats.then_some(now);
        if is_disk_full {
            self.hasten_copy(session, USUAL_AFTER);
        } else {
            self.sessions[session].update_copies(entry.request.proof.as_ref());
        }
    }
}
