//! The pretend daemon's answers to requests and notifications. All sessions are in one folder.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::formats::transcript::{Chain, MessageDigest};
use paneward_engine::{
    Batch, Cursor, Fact, Input, Messages, Request, Secret, SessionFolder, SessionId, SessionStat, Start, Time,
};

use super::{World, loaded};

/// Every record of a log has this length.
const RECORD_BYTES: u64 = 100;

pub(super) enum Job {
    Request(Request),
    /// A notification that the session's files have changed.
    Change(SessionId),
}

struct FollowedLog {
    attachment: Time,
    offset: u64,
    /// The time of the session's last save, as it was last reported.
    saved: Option<Time>,
    has_read: bool,
}

#[derive(Default)]
pub(super) struct Reader {
    logs: BTreeMap<SessionId, FollowedLog>,
    watched: BTreeSet<SessionFolder>,
}

fn length_in_bytes(log: &[Fact]) -> u64 {
    log.len() as u64 * RECORD_BYTES
}

impl World {
    pub(super) fn do_job(&mut self, job: Job) {
        match job {
            Job::Request(request) => self.answer(request),
            Job::Change(session) if self.reader.logs.contains_key(&session) => self.read_log(&session),
            Job::Change(session) => {
                for place in self.reader.watched.clone() {
                    let sighting = self.stat(&session);
                    // As in the daemon, only a listing can carry a count of outsiders.
                    self.feed(match self.outsiders {
                        Some(_) => Input::Listed { place, sessions: vec![sighting], outsiders: self.outsiders },
                        None => Input::Sighted { place, sighting },
                    });
                }
            }
        }
    }

    fn answer(&mut self, request: Request) {
        match request {
            Request::WatchPlace(place) => {
                self.reader.watched.insert(place.clone());
                self.list(place);
            }
            Request::UnwatchPlace(place) => {
                self.reader.watched.remove(&place);
            }
            Request::Follow { session, attachment, start, .. } => {
                let offset = match start {
                    Start::At(cursor) => cursor.offset,
                    _ => 0,
                };
                let followed = FollowedLog { attachment, offset, saved: None, has_read: false };
                self.reader.logs.insert(session.clone(), followed);
                self.read_log(&session);
            }
            Request::Unfollow(session) => {
                self.reader.logs.remove(&session);
            }
            Request::Check { pane, asked, place, .. } => {
                self.checks += 1;
                let followed: Vec<SessionId> = self.reader.logs.keys().cloned().collect();
                for session in &followed {
                    self.read_log(session);
                }
                if let Some(place) = place
                    && self.reader.watched.contains(&place)
                {
                    self.list(place);
                }
                self.feed(Input::Checked { pane, asked });
            }
            Request::Count { session, proofs, .. } if self.proves && !self.ignores_counts => {
                let messages = self.count_messages(&session).unwrap_or_default();
                let records = self.disk.get(&session).and_then(|stored| stored.log.as_deref()).unwrap_or_default();
                let mut chain = Chain::default();
                chain.extend(records.iter().map(|fact| MessageDigest::of_text("", format!("{fact:?}").as_bytes())));
                chain.set_revisions(self.revisions);
                let check = Box::new(chain.check(&proofs, &[], &Secret::default()));
                self.feed(Input::Examined { session, messages, check });
            }
            Request::Count { session, .. } if !self.ignores_counts => {
                let messages = self.count_messages(&session);
                self.feed(Input::Counted { session, messages });
            }
            Request::Search { pane, since, .. } => {
                let found = if self.cannot_search { None } else { Some(self.search(since)) };
                self.feed(Input::Searched { pane, since, found });
            }
            _ => {}
        }
    }

    fn log_of(&self, session: &SessionId) -> Option<&[Fact]> {
        self.disk.get(session)?.log.as_deref()
    }

    fn count_messages(&self, session: &SessionId) -> Option<Messages> {
        if let Some(answer) = self.counts.get(session) {
            return *answer;
        }
        let records = self.log_of(session).unwrap_or_default();
        Some(loaded(records.len() as u64))
    }

    fn stat(&self, session: &SessionId) -> SessionStat {
        let stored = &self.disk[session];
        let size = length_in_bytes(self.log_of(session).unwrap_or_default());
        SessionStat { session: session.clone(), born: Some(stored.born), modified: stored.modified, size }
    }

    fn search(&self, since: Time) -> Vec<SessionStat> {
        self.disk.keys().map(|session| self.stat(session)).filter(|found| found.modified >= since).collect()
    }

    /// Lists the sessions whose logs are not followed.
    fn list(&mut self, place: SessionFolder) {
        let unfollowed = self.disk.keys().filter(|session| !self.reader.logs.contains_key(session));
        let sessions = unfollowed.map(|session| self.stat(session)).collect();
        self.feed(Input::Listed { place, sessions, outsiders: self.outsiders });
    }

    /// Reports what is new in the session, if its log is followed. A first read is always reported.
    fn read_log(&mut self, session: &SessionId) {
        let Some(followed) = self.reader.logs.get_mut(session) else { return };
        let stored = self.disk.get(session);
        let log = stored.and_then(|stored| stored.log.as_deref());
        let saved = stored.and_then(|stored| stored.saved);
        let first_new_record = (followed.offset / RECORD_BYTES) as usize;
        let Some(new_facts) = log.unwrap_or_default().get(first_new_record..) else {
            self.give_up_log(session, "it shrank");
            return;
        };
        if followed.has_read && new_facts.is_empty() && followed.saved == saved {
            return;
        }

        let end = log.map(length_in_bytes);
        let batch = Batch {
            session: session.clone(),
            attachment: followed.attachment,
            from: followed.offset,
            cursor: end.map(|offset| Cursor { offset, ..Cursor::default() }),
            facts: new_facts.to_vec(),
            born: stored.map(|stored| stored.born),
            modified: stored.map(|stored| stored.modified).unwrap_or_default(),
            live: followed.has_read,
            saved,
            malformed: 0,
        };
        followed.offset = end.unwrap_or(0);
        followed.saved = saved;
        followed.has_read = true;
        self.feed(Input::Read(batch));
    }

    pub(super) fn give_up_log(&mut self, session: &SessionId, reason: &str) {
        let followed = self.reader.logs.remove(session).expect("the log is followed");
        self.feed(Input::LogLost { session: session.clone(), attachment: followed.attachment, reason: reason.into() });
    }
}
