//! Reads followed logs, as far as the recording shows what was in them.

use paneward_engine::{Batch, Input, Millis, SessionFolder, SessionId, Start, Time};

use super::recording::LogEvent;
use super::run::Run;
use super::topics::Topic;
use crate::text::short;

/// A later read is believed about the present only if it is this near, because the wall clock may be set back.
const LOOKS_AHEAD: Millis = 60_000;

#[derive(Clone, PartialEq)]
pub(super) struct Followed {
    folder: SessionFolder,
    attachment: Time,
    /// How far the engine has the log. `None` before the first read of its tail, and while it does not exist.
    offset: Option<u64>,
    /// The index of the latest recorded read that the engine has had.
    last_read: Option<usize>,
    is_answered: bool,
}

impl Followed {
    pub(super) fn new(folder: SessionFolder, attachment: Time, start: &Start) -> Self {
        let offset = match start {
            Start::Tail => None,
            Start::At(cursor) => Some(cursor.offset),
        };
        Self { folder, attachment, offset, last_read: None, is_answered: offset.is_some() }
    }
}

fn end_of(batch: &Batch) -> Option<u64> {
    batch.cursor.as_ref().map(|cursor| cursor.offset)
}

impl<'a> Run<'a> {
    pub(super) fn is_followed_in(&self, session: &SessionId, folder: Option<&SessionFolder>) -> bool {
        self.progress.followed.get(session).is_some_and(|followed| Some(&followed.folder) == folder)
    }

    /// `loss` is the index of the recorded loss, and `origin` that of the event which this is to stand for.
    pub(super) fn deliver_loss(&mut self, session: &SessionId, loss: usize, origin: Option<usize>) {
        let Some(followed) = self.progress.followed.get(session) else { return };
        let Input::LogLost { reason, .. } = self.recording.input(loss) else { return };
        self.feed(
            origin,
            Input::LogLost { session: session.clone(), attachment: followed.attachment, reason: reason.clone() },
        );
    }

    pub(super) fn deliver_read(&mut self, session: &SessionId, index: usize) {
        self.read_up_to(session, index, Some(index));
    }

    /// The recorded reads up to `last` that the engine has not had, back to where the log was read anew.
    fn unread(&self, session: &SessionId, followed: &Followed, last: usize) -> &'a [LogEvent] {
        let log = self.recording.log(session);
        let log = &log[..log.partition_point(|event| event.index <= last)];
        let mut start = log.len();
        while start > 0 {
            let event = &log[start - 1];
            let Some(batch) = self.recording.batch(event.index) else { break };
            let is_behind = event.index != last && followed.offset.is_some() && end_of(batch) <= followed.offset;
            if Some(event.index) <= followed.last_read || is_behind {
                break;
            }
            start -= 1;
            if event.starts_over || Some(batch.from) == followed.offset {
                break;
            }
        }
        &log[start..]
    }

    /// Gives the engine, as one batch, what the recorded reads up to `last` have and it lacks.
    fn read_up_to(&mut self, session: &SessionId, last: usize, origin: Option<usize>) {
        let Some(followed) = self.progress.followed.get(session) else { return };
        let mut merged: Option<Batch> = None;
        let mut is_first_read = false;
        for event in self.unread(session, followed, last) {
            let Some(batch) = self.recording.batch(event.index).filter(|_| !self.is_dropped(event.index)) else {
                continue;
            };
            is_first_read = event.starts_over;
            merged = Some(match merged {
                Some(earlier) => append(earlier, batch),
                None => batch.clone(),
            });
        }
        let Some(mut batch) = merged else { return };

        if let Some(offset) = followed.offset
            && batch.from < offset
        {
            if end_of(&batch) <= Some(offset) {
                return;
            }
            match self.facts_between(session, batch.from, offset, last) {
                Some(known) => drop(batch.facts.drain(..known.min(batch.facts.len()))),
                None => drop(self.unknown.insert(format!("where each record is in the log of {}", short(session)))),
            }
            batch.from = offset;
        }
        let Some(followed) = self.progress.followed.get_mut(session) else { return };
        batch.attachment = followed.attachment;
        batch.live &= followed.is_answered || is_first_read;
        followed.offset = end_of(&batch);
        followed.last_read = Some(last);
        followed.is_answered = true;
        self.feed(origin, Input::Read(batch));
    }

    /// How many facts the stretch of the log has, if reads before `last` have covered exactly that.
    fn facts_between(&self, session: &SessionId, from: u64, mut until: u64, last: usize) -> Option<usize> {
        let mut count = 0;
        for event in self.recording.log(session).iter().rev().filter(|event| event.index < last) {
            let batch = self.recording.batch(event.index)?;
            if end_of(batch) == Some(until) && batch.from < until {
                count += batch.facts.len();
                until = batch.from;
            }
            if until <= from {
                break;
            }
        }
        (until == from).then_some(count)
    }

    /// Reads a log at a time when the recording did not.
    pub(super) fn read_log_now(&mut self, session: &SessionId) {
        let Some(followed) = self.progress.followed.get(session) else { return };
        let (is_answered, attachment) = (followed.is_answered, followed.attachment);
        if !self.was_observed(&Topic::Log(session.clone())) {
            self.unknown.insert(format!("what was written to the log of {} while it was not followed", short(session)));
        }
        let log = self.recording.log(session);
        let (past, future) = log.split_at(log.partition_point(|event| event.index < self.progress.next));
        // A later read also shows the log as it is now, if nothing has been written in between.
        let is_written_by_now = |event: &&LogEvent| {
            let is_soon = self.recording.items[event.index].event.at - self.now <= LOOKS_AHEAD;
            let batch = self.recording.batch(event.index);
            is_soon && batch.is_some_and(|batch| batch.cursor.is_some() && batch.modified <= self.now)
        };
        let latest = future.iter().take_while(is_written_by_now).last().or(past.last());
        let next_read = future.first().and_then(|event| self.recording.batch(event.index));

        match latest {
            Some(event) if self.recording.batch(event.index).is_some() => self.read_up_to(session, event.index, None),
            _ if is_answered => {}
            Some(loss) if next_read.is_none() && !self.is_dropped(loss.index) => {
                self.deliver_loss(session, loss.index, None)
            }
            // The log is there, and only its next recorded read shows what it has.
            _ if next_read.is_some_and(|batch| batch.born.is_some_and(|born| born <= self.now)) => {}
            _ => {
                if let Some(followed) = self.progress.followed.get_mut(session) {
                    followed.is_answered = true;
                }
                self.feed(None, Input::Read(Batch { session: session.clone(), attachment, ..Batch::default() }));
            }
        }
    }

    /// The work of a forced read: the pane's own log, and its folder if that is watched.
    pub(super) fn read_everything_now(&mut self, own: Option<&SessionId>, folder: Option<&SessionFolder>) {
        let watched = folder.filter(|folder| self.progress.folders.contains_key(folder));
        let is_read = |session: &&SessionId| Some(*session) == own || self.is_followed_in(session, watched);
        let sessions: Vec<SessionId> = self.progress.followed.keys().filter(is_read).cloned().collect();
        for session in sessions {
            self.read_log_now(&session);
        }
        if let Some(folder) = watched {
            self.list_folder_now(folder);
        }
    }
}

fn append(mut earlier: Batch, later: &Batch) -> Batch {
    earlier.facts.extend(later.facts.iter().cloned());
    Batch {
        from: earlier.from,
        facts: earlier.facts,
        born: earlier.born.or(later.born),
        malformed: earlier.malformed.saturating_add(later.malformed),
        ..later.clone()
    }
}
