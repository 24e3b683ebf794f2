//! Following one log from a remembered offset.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use camino::Utf8Path;
use paneward_engine::agents::{Agent, Files};
use paneward_engine::scan::{Context, Scanner};
use paneward_engine::{Batch, Cursor, Fact, Place, Secret, SessionId, Start, Time};

use crate::clock::Clock;
use crate::stores::{self, CHUNK_BYTES};

/// Attaching looks this far back for a turn's start, the second only if the first shows none.
const TAIL_WINDOWS: [u64; 2] = [8 << 20, 64 << 20];
/// A batch is sent once it has this many facts, and a tail keeps about this many.
const BATCH_FACTS: usize = 1024;
const MARK_BYTES: u64 = 64;

pub(super) struct Tail {
    agent: &'static dyn Agent,
    place: Place,
    pub files: Files,
    session: SessionId,
    pub attachment: Time,
    secret: Secret,
    scanner: Scanner,
    /// The offset at which the scanner started.
    base: u64,
    /// The end of the last whole line. `None` until the log exists.
    cursor: Option<Cursor>,
    /// What the engine has been told.
    reported: u64,
    last_fact: Option<Fact>,
    saved: Option<SystemTime>,
    must_answer: bool,
    is_first_read: bool,
}

fn lost(reason: &str) -> io::Error {
    io::Error::other(reason)
}

impl Tail {
    pub(super) fn new(
        place: Place,
        session: SessionId,
        attachment: Time,
        start: Start,
        secret: Secret,
    ) -> Option<Self> {
        let agent = place.agent.profile()?;
        let cursor = if let Start::At(cursor) = start { Some(cursor) } else { None };
        let base = cursor.as_ref().map_or(0, |cursor| cursor.offset);
        let files = stores::locate(agent, &place, &session);
        // A candidate that is followed from its end has no news until it changes.
        let is_unread = cursor.as_ref().is_some_and(|cursor| cursor.inode.is_none());
        Some(Self {
            agent,
            place,
            saved: stores::stat(&files).filter(|_| is_unread).and_then(|stat| stat.saved),
            files,
            session,
            attachment,
            scanner: scanner(agent, &secret),
            secret,
            base,
            must_answer: !is_unread,
            cursor,
            reported: base,
            last_fact: None,
            is_first_read: true,
        })
    }

    /// The directory to watch, and the entry in it unless all of it belongs to this conversation.
    pub(super) fn watched(&self) -> (&Utf8Path, Option<&str>) {
        let log = &self.files.log;
        (log.parent().unwrap_or(log), log.file_name().filter(|_| self.files.history.is_none()))
    }

    /// A log that has yet to be born may turn up in another folder.
    pub(super) fn relocate(&mut self) {
        if self.cursor.is_none() {
            self.files = stores::locate(self.agent, &self.place, &self.session);
        }
    }

    /// Sends what is new. An error says why the log can no longer be followed.
    pub(super) fn read(&mut self, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<()> {
        let mut facts = Vec::new();
        match self.open()? {
            None if self.cursor.as_ref().is_some_and(|cursor| cursor.offset > 0) => return Err(lost("it was deleted")),
            None => {
                let metadata = self.files.metadata.as_deref().and_then(stores::read_small);
                let header = metadata.and_then(|bytes| self.agent.read_metadata(&bytes));
                facts.extend(header.filter(|header| self.last_fact.as_ref() != Some(header)));
            }
            Some((file, size)) if self.cursor.is_none() => facts = self.read_tail(&file, size)?,
            Some((file, size)) => {
                self.check_unchanged(&file, size)?;
                while self.scan_chunk(&file, size, &mut facts)? {
                    if facts.len() >= BATCH_FACTS {
                        self.mark(&file)?;
                        self.report(std::mem::take(&mut facts), clock, send);
                    }
                }
                self.mark(&file)?;
            }
        }
        self.report(facts, clock, send);
        self.is_first_read = false;
        Ok(())
    }

    fn open(&self) -> io::Result<Option<(File, u64)>> {
        match self.files.log.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            // Opening a FIFO would block.
            Ok(metadata) if !metadata.is_file() => Err(lost("it is not a regular file")),
            metadata => Ok(Some((File::open(&self.files.log)?, metadata?.len()))),
        }
    }

    fn cursor_at(&self, file: &File, offset: u64) -> io::Result<Cursor> {
        let mut before = vec![0; offset.min(MARK_BYTES) as usize];
        file.read_exact_at(&mut before, offset.saturating_sub(MARK_BYTES))?;
        Ok(Cursor { offset, inode: Some(file.metadata()?.ino()), mark: Some(self.secret.digest_bytes(&before)) })
    }

    fn mark(&mut self, file: &File) -> io::Result<()> {
        self.cursor = Some(self.cursor_at(file, self.base + self.scanner.whole())?);
        Ok(())
    }

    fn check_unchanged(&mut self, file: &File, size: u64) -> io::Result<()> {
        if size < self.base + self.scanner.fed() {
            return Err(lost("it shrank"));
        }
        match self.cursor.as_ref().filter(|cursor| cursor.inode.is_some() && cursor.offset > 0) {
            Some(cursor) if *cursor != self.cursor_at(file, cursor.offset)? => Err(lost("it was replaced")),
            _ => Ok(()),
        }
    }

    /// Reads on towards `end`, and says whether there was anything to read.
    fn scan_chunk(&mut self, file: &File, end: u64, facts: &mut Vec<Fact>) -> io::Result<bool> {
        let offset = self.base + self.scanner.fed();
        let mut chunk = vec![0; end.saturating_sub(offset).min(CHUNK_BYTES as u64) as usize];
        let length = file.read_at(&mut chunk, offset)?;
        self.scanner.feed(&chunk[..length], &mut |fact, _| {
            if fact != Fact::Progress || facts.last() != Some(&fact) {
                facts.push(fact);
            }
        });
        Ok(length > 0)
    }

    /// The header and the latest facts, at a cost that does not depend on the log's size.
    fn read_tail(&mut self, file: &File, size: u64) -> io::Result<Vec<Fact>> {
        let mut header = Vec::new();
        self.scan_chunk(file, size, &mut header)?;
        header.retain(|fact| matches!(fact, Fact::Header { .. }));
        header.truncate(2);

        let mut stretches: VecDeque<(u64, Vec<Fact>)> = VecDeque::new();
        for window in TAIL_WINDOWS {
            (self.base, self.scanner) = (size.saturating_sub(window), scanner(self.agent, &self.secret));
            if self.base > 0 {
                self.scanner.skip_line();
            }
            stretches.clear();
            loop {
                let (from, mut facts) = (self.base + self.scanner.whole(), Vec::new());
                if !self.scan_chunk(file, size, &mut facts)? {
                    break;
                }
                stretches.push_back((from, facts));
                while stretches.iter().skip(1).map(|(_, facts)| facts.len()).sum::<usize>() >= BATCH_FACTS {
                    stretches.pop_front();
                }
            }
            let mut facts = stretches.iter().flat_map(|(_, facts)| facts);
            if self.base == 0 || facts.any(|fact| matches!(fact, Fact::Start(_) | Fact::Unmarked(_))) {
                break;
            }
        }
        self.mark(file)?;
        self.reported = stretches.front().map_or(0, |(from, _)| *from);
        header.retain(|_| self.reported > 0);
        self.must_answer = true;
        Ok(header.into_iter().chain(stretches.into_iter().flat_map(|(_, facts)| facts)).collect())
    }

    fn report(&mut self, mut facts: Vec<Fact>, clock: Clock, send: &mut dyn FnMut(Batch)) {
        if facts == [Fact::Progress] && self.last_fact == Some(Fact::Progress) {
            facts.clear();
        }
        self.last_fact = facts.last().cloned().or(self.last_fact.take());
        let stat = stores::stat(&self.files);
        let is_own_history = self.files.history.is_none();
        // A log of bookkeeping alone cannot be resumed.
        let has_history = !is_own_history || self.last_fact.is_some() || self.base > 0;
        let saved = stat.as_ref().and_then(|stat| stat.saved).filter(|_| has_history);
        let is_saved_anew = if is_own_history { saved.is_some() != self.saved.is_some() } else { saved != self.saved };
        let malformed = self.scanner.take_malformed();
        if facts.is_empty() && malformed == 0 && !is_saved_anew && !self.must_answer {
            return;
        }
        send(Batch {
            session: self.session.clone(),
            attachment: self.attachment,
            from: self.reported,
            cursor: self.cursor.clone(),
            facts,
            born: stat.as_ref().and_then(|stat| stat.born).map(|time| clock.of_file(time)),
            modified: stat.map(|stat| clock.of_file(stat.modified)).unwrap_or_default(),
            live: !self.is_first_read,
            saved: saved.map(|time| clock.of_file(time)),
            malformed,
        });
        self.reported = self.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        (self.saved, self.must_answer) = (saved, false);
    }
}

fn scanner(agent: &'static dyn Agent, secret: &Secret) -> Scanner {
    Scanner::new(agent, Context { secret: Some(secret.clone()), child: Some(false), ..Context::default() })
}
