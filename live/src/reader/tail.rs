//! Following one log from a remembered offset.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use paneward_engine::agents::{Files, Layout};
use paneward_engine::formats::scan::Scanner;
use paneward_engine::{Batch, Cursor, Fact};
use paneward_support::files::read_small;

use super::assignment::{Assignment, BATCH_FACTS, push_fact};
use super::watches::WatchSpec;
use crate::clock::Clock;
use crate::stores::files::{self, Search};
use crate::stores::{CHUNK_BYTES, Source, read_header};

/// Attaching looks this far back for a turn's start, the second only if the first shows none.
const TAIL_WINDOWS: [u64; 2] = [8 << 20, 64 << 20];
const MARK_BYTES: u64 = 64;

pub(super) struct Tail {
    pub assignment: Assignment,
    layout: &'static dyn Layout,
    pub files: Files,
    /// The log in which the conversation goes on, once this one is read to its end.
    next_part: Option<Files>,
    scanner: Scanner,
    /// The offset at which the scanner started.
    base: u64,
    /// The end of the last whole line. `None` until the log exists.
    cursor: Option<Cursor>,
    /// What the engine has been told.
    reported: u64,
    last_fact: Option<Fact>,
    saved: Option<SystemTime>,
    /// Reading started after the header, which the first news must bring along.
    owes_header: bool,
    must_answer: bool,
    is_first_read: bool,
}

fn lost(reason: &str) -> io::Error {
    io::Error::other(reason)
}

impl Tail {
    pub(super) fn new(assignment: Assignment, layout: &'static dyn Layout, cursor: Option<Cursor>) -> Self {
        let base = cursor.as_ref().map_or(0, |cursor| cursor.offset);
        // A candidate that is followed from its end has no news until it changes.
        let is_unread = cursor.as_ref().is_some_and(|cursor| cursor.inode.is_none());
        let name = layout.entry_of(&assignment.session).unwrap_or_else(|| assignment.session.to_string());
        let mut tail = Self {
            files: layout.files(&assignment.place.folder.path().join(name)),
            next_part: None,
            scanner: assignment.scanner(),
            assignment,
            layout,
            base,
            cursor,
            reported: base,
            last_fact: None,
            saved: None,
            owes_header: is_unread,
            must_answer: !is_unread,
            is_first_read: true,
        };
        tail.relocate(Search::Nearby);
        if !is_unread || !tail.files.log.exists() {
            tail.relocate(Search::Everywhere);
        }
        tail.saved = files::stat(&tail.files).filter(|_| is_unread).and_then(|stat| stat.saved);
        tail
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let Assignment { place, session, .. } = &self.assignment;
        let own = self.files.log.parent().unwrap_or(&self.files.log).to_owned();
        if self.files.history.is_some() {
            return vec![WatchSpec::all(own)];
        }
        let mut folders = files::likely_folders(self.layout, place, self.cursor.is_none().then_some(session));
        folders.retain(|folder| *folder != own);
        let named = |directory| WatchSpec { directory, name: Some(session.to_string()), lags: false };
        [own].into_iter().chain(folders).map(named).collect()
    }

    /// Looks for a log that has been born or moved, or for a further part.
    pub(super) fn relocate(&mut self, search: Search) {
        let Assignment { place, session, .. } = &self.assignment;
        let is_there = self.files.log.exists();
        if is_there && self.layout.entry_of(session).is_some() {
            return;
        }
        let parts = files::locate(self.layout, place, session, search).into_iter();
        let parts: Vec<_> = parts.filter(|part| !files::is_compressed(part)).map(|it| self.layout.files(&it)).collect();
        let Some(last) = parts.last() else { return };
        let inode = self.cursor.as_ref().and_then(|cursor| cursor.inode);
        let is_being_read = |part: &&Files| part.log.metadata().ok().map(|log| log.ino()) == inode;
        let rank = |files: &Files| self.layout.part(files.log.file_name().unwrap_or_default()).to_owned();
        match parts.iter().find(is_being_read).filter(|_| inode.is_some()) {
            Some(current) => self.files = current.clone(),
            None if !is_there || inode.is_none() && self.is_first_read => self.files = last.clone(),
            None => {}
        }
        self.next_part = Some(last.clone()).filter(|last| rank(last) > rank(&self.files));
    }

    /// Sends what is new. An error says why the log can no longer be followed.
    pub(super) fn read(&mut self, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<()> {
        if !self.files.log.exists() {
            self.relocate(if self.cursor.is_some() { Search::Everywhere } else { Search::Nearby });
        }
        self.read_part(clock, send)?;
        if let Some(files) = self.next_part.take() {
            (self.files, self.scanner, self.base) = (files, self.assignment.scanner(), 0);
            (self.cursor, self.must_answer) = (Some(Cursor::default()), true);
            self.read_part(clock, send)?;
        }
        self.is_first_read = false;
        Ok(())
    }

    fn read_part(&mut self, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<()> {
        let mut facts = Vec::new();
        match self.open()? {
            None if self.cursor.as_ref().is_some_and(|cursor| cursor.offset > 0) => return Err(lost("it was deleted")),
            None => {
                let metadata = self.files.metadata.as_deref().and_then(read_small);
                let header = metadata.and_then(|bytes| self.layout.read_metadata(&bytes));
                header.into_iter().for_each(|header| push_fact(&mut facts, header));
                facts.retain(|header| self.last_fact.as_ref() != Some(header));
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
        Ok(Cursor {
            offset,
            inode: Some(file.metadata()?.ino()),
            mark: Some(self.assignment.secret.digest_bytes(&before)),
        })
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
        self.scanner.feed(&chunk[..length], &mut |fact, _| push_fact(facts, fact));
        Ok(length > 0)
    }

    /// The header and the latest facts, at a cost that does not depend on the log's size.
    fn read_tail(&mut self, file: &File, size: u64) -> io::Result<Vec<Fact>> {
        let mut stretches: VecDeque<(u64, Vec<Fact>)> = VecDeque::new();
        for window in TAIL_WINDOWS {
            (self.base, self.scanner) = (size.saturating_sub(window), self.assignment.scanner());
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
            if self.base == 0 || facts.any(Fact::is_start) {
                break;
            }
        }
        self.mark(file)?;
        self.reported = stretches.front().map_or(0, |(from, _)| *from);
        (self.owes_header, self.must_answer) = (self.reported > 0, true);
        Ok(stretches.into_iter().flat_map(|(_, facts)| facts).collect())
    }

    fn report(&mut self, mut facts: Vec<Fact>, clock: Clock, send: &mut dyn FnMut(Batch)) {
        if facts == [Fact::Progress] && self.last_fact == Some(Fact::Progress) {
            facts.clear();
        }
        self.last_fact = facts.last().cloned().or(self.last_fact.take());
        let stat = files::stat(&self.files);
        let is_own_history = self.files.history.is_none();
        // A log of bookkeeping alone cannot be resumed.
        let has_history = !is_own_history || self.last_fact.is_some() || self.base > 0;
        let saved = stat.as_ref().and_then(|stat| stat.saved).filter(|_| has_history);
        let is_saved_anew = if is_own_history { saved.is_some() != self.saved.is_some() } else { saved != self.saved };
        let malformed = self.scanner.take_malformed();
        if facts.is_empty() && malformed == 0 && !is_saved_anew && !self.must_answer {
            return;
        }
        if std::mem::take(&mut self.owes_header) {
            let mut header = Vec::new();
            let read = read_header(self.assignment.place.agent, &Source::Logs(vec![self.files.log.clone()]));
            read.into_iter().for_each(|fact| push_fact(&mut header, fact));
            facts.splice(..0, header);
        }
        // A later part's birth is not the conversation's.
        let is_first_part = self.layout.part(self.files.log.file_name().unwrap_or_default()).is_empty();
        send(Batch {
            from: self.reported,
            cursor: self.cursor.clone(),
            facts,
            born: stat.as_ref().and_then(|stat| stat.born).filter(|_| is_first_part).map(|time| clock.of_file(time)),
            modified: stat.map(|stat| clock.of_file(stat.modified)).unwrap_or_default(),
            live: !self.is_first_read,
            saved: saved.map(|time| clock.of_file(time)),
            malformed,
            ..self.assignment.batch()
        });
        self.reported = self.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        (self.saved, self.must_answer) = (saved, false);
    }
}
