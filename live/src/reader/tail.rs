//! Following one session's log file from a remembered offset.
//!
//! The log may not exist yet, may be moved, and may go on in a further file, which is called a part.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use camino::Utf8Path;
use paneward_engine::agents::{Files, Layout};
use paneward_engine::formats::scan::Scanner;
use paneward_engine::{Batch, Cursor, Fact, Time};
use paneward_support::files::read_small;

use super::assignment::{Assignment, BATCH_FACTS, push_fact};
use super::watches::WatchSpec;
use crate::clock::{Clock, from_system};
use crate::stores::files::{self, Search};
use crate::stores::{CHUNK_BYTES, Source, read_header};

/// Without a cursor, reading starts this far before the end. The second is tried only if the first shows no turn's
/// start.
const TAIL_WINDOWS: [u64; 2] = [8 << 20, 64 << 20];
/// A cursor has a digest of this many bytes before its offset, by which a rewritten log is noticed.
const MARK_BYTES: u64 = 64;

pub(super) struct Tail {
    pub assignment: Assignment,
    layout: &'static dyn Layout,
    files: Files,
    /// The part in which the session goes on, once this one is read to its end.
    next_part: Option<Files>,
    scanner: Scanner,
    /// The offset in the log at which the scanner started.
    scanner_start: u64,
    /// The end of the last whole line. `None` until the log exists.
    cursor: Option<Cursor>,
    /// The offset up to which the engine has been told.
    reported_offset: u64,
    /// The log as it was when it was last opened.
    last_opened: Option<Metadata>,
    last_fact: Option<Fact>,
    /// The time in the latest record that has stated a fact, on the wall clock.
    last_recorded_at: Option<Time>,
    /// When the session's history was saved, as the engine was last told.
    saved: Option<SystemTime>,
    /// Reading started after the header, so the next batch must bring that along.
    needs_header: bool,
    /// The engine waits for a batch, even an empty one.
    must_answer: bool,
    is_first_read: bool,
}

struct OpenLog {
    file: File,
    size: u64,
}

/// The facts of one chunk of the log.
struct Stretch {
    from: u64,
    facts: Vec<Fact>,
}

impl Tail {
    pub(super) fn new(assignment: Assignment, layout: &'static dyn Layout, cursor: Option<Cursor>) -> Self {
        let offset = cursor.as_ref().map_or(0, |cursor| cursor.offset);
        // A cursor without an inode comes from a listing. Nothing of that log has been read, and it has no news until
        // it changes.
        let is_from_listing = cursor.as_ref().is_some_and(|cursor| cursor.inode.is_none());
        let likely_name = layout.entry_of(&assignment.session).unwrap_or_else(|| assignment.session.to_string());
        let mut tail = Self {
            files: layout.files(&files::folder_of(&assignment.folder).join(likely_name)),
            next_part: None,
            scanner: assignment.scanner(),
            assignment,
            layout,
            scanner_start: offset,
            cursor,
            reported_offset: offset,
            last_opened: None,
            last_fact: None,
            last_recorded_at: None,
            saved: None,
            needs_header: is_from_listing,
            must_answer: !is_from_listing,
            is_first_read: true,
        };
        tail.relocate(Search::Nearby);
        if !is_from_listing || !tail.files.log.exists() {
            tail.relocate(Search::Everywhere);
        }
        if is_from_listing && let Some(stat) = files::stat(&tail.files) {
            tail.saved = stat.saved;
        }
        tail
    }

    pub(super) fn log(&self) -> &Utf8Path {
        &self.files.log
    }

    pub(super) fn watch_specs(&self) -> Vec<WatchSpec> {
        let Assignment { folder, session, .. } = &self.assignment;
        let own_directory = self.files.log.parent().unwrap_or(&self.files.log).to_owned();
        // A session with a file of history beside its log has a directory to itself.
        if self.files.history.is_some() {
            return vec![WatchSpec::all(own_directory)];
        }

        let unborn_session = if self.cursor.is_none() { Some(session) } else { None };
        let mut directories = files::likely_folders(self.layout, folder, unborn_session);
        directories.retain(|directory| *directory != own_directory);
        directories.insert(0, own_directory);
        let mut specs = Vec::new();
        for directory in directories {
            specs.push(WatchSpec { directory, name: Some(self.layout.id_in_name(session).to_owned()), lags: false });
        }
        specs
    }

    /// Looks for a log that has been created or moved, or for a further part.
    pub(super) fn relocate(&mut self, search: Search) {
        let Assignment { folder, session, .. } = &self.assignment;
        let log_exists = self.files.log.exists();
        // If the session's id alone gives the entry's name, there are no further parts.
        if log_exists && self.layout.entry_of(session).is_some() {
            return;
        }
        let mut parts = Vec::new();
        for entry in files::locate(self.layout, folder, session, search) {
            if !files::is_compressed(&entry) {
                parts.push(self.layout.files(&entry));
            }
        }
        let Some(last_part) = parts.last() else { return };

        let inode_being_read = self.cursor.as_ref().and_then(|cursor| cursor.inode);
        if let Some(inode) = inode_being_read
            && let Some(part) = parts.iter().find(|part| has_inode(&part.log, inode))
        {
            self.files = part.clone();
        } else if !log_exists || (inode_being_read.is_none() && self.is_first_read) {
            self.files = last_part.clone();
        }
        let has_later_part = self.part_name(last_part) > self.part_name(&self.files);
        self.next_part = if has_later_part { Some(last_part.clone()) } else { None };
    }

    /// Empty for a session's first part. Later parts sort later.
    fn part_name<'a>(&self, files: &'a Files) -> &'a str {
        self.layout.part(files.log.file_name().unwrap_or_default())
    }

    /// Whether `stat` shows that a read would find nothing new in the log.
    pub(super) fn is_up_to_date(&self) -> bool {
        let (Some(earlier), Ok(present)) = (&self.last_opened, self.files.log.metadata()) else { return false };
        let stamp = |metadata: &Metadata| (metadata.ino(), metadata.len(), metadata.modified().ok());
        self.next_part.is_none() && stamp(earlier) == stamp(&present)
    }

    /// Sends what is new. An error says why the log can no longer be followed.
    pub(super) fn read(&mut self, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<()> {
        if !self.files.log.exists() {
            self.relocate(if self.cursor.is_some() { Search::Everywhere } else { Search::Nearby });
        }
        self.read_part(clock, send)?;
        if let Some(next_part) = self.next_part.take() {
            self.files = next_part;
            self.restart_scanner_at(0);
            self.cursor = Some(Cursor::default());
            self.must_answer = true;
            self.read_part(clock, send)?;
        }
        self.is_first_read = false;
        Ok(())
    }

    fn restart_scanner_at(&mut self, offset: u64) {
        self.scanner = self.assignment.scanner();
        self.scanner_start = offset;
    }

    /// The offset of the next byte to scan, which may be in the middle of a line.
    fn scanned_offset(&self) -> u64 {
        self.scanner_start + self.scanner.fed()
    }

    fn end_of_whole_lines(&self) -> u64 {
        self.scanner_start + self.scanner.whole()
    }

    fn read_part(&mut self, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<()> {
        let facts = match self.open()? {
            None => self.read_without_log()?,
            Some(log) if self.cursor.is_none() => self.read_tail(&log)?,
            Some(log) => self.read_on(&log, clock, send)?,
        };
        self.report(facts, clock, send);
        Ok(())
    }

    /// `None` if there is no log.
    fn open(&mut self) -> io::Result<Option<OpenLog>> {
        let metadata = match self.files.log.metadata() {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        // Opening a FIFO would block.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let log = OpenLog { file: File::open(&self.files.log)?, size: metadata.len() };
        self.last_opened = Some(metadata);
        Ok(Some(log))
    }

    /// Until there is a log, a file of metadata may give the session's header.
    fn read_without_log(&self) -> io::Result<Vec<Fact>> {
        if self.cursor.as_ref().is_some_and(|cursor| cursor.offset > 0) {
            return Err(io::Error::other("it was deleted"));
        }
        let mut facts = Vec::new();
        if let Some(path) = &self.files.metadata
            && let Some(bytes) = read_small(path)
            && let Some(header) = self.layout.read_metadata(&bytes)
        {
            push_fact(&mut facts, header);
        }
        facts.retain(|header| self.last_fact.as_ref() != Some(header));
        Ok(facts)
    }

    /// Reads from the cursor to the end. Sends each full batch, and returns the facts that are left.
    fn read_on(&mut self, log: &OpenLog, clock: Clock, send: &mut dyn FnMut(Batch)) -> io::Result<Vec<Fact>> {
        self.check_only_appended(log)?;
        let mut facts = Vec::new();
        while self.scan_chunk(log, &mut facts)? {
            if facts.len() >= BATCH_FACTS {
                self.update_cursor(log)?;
                self.report(std::mem::take(&mut facts), clock, send);
            }
        }
        self.update_cursor(log)?;
        Ok(facts)
    }

    fn check_only_appended(&self, log: &OpenLog) -> io::Result<()> {
        if log.size < self.scanned_offset() {
            return Err(io::Error::other("it shrank"));
        }
        if let Some(cursor) = &self.cursor
            && cursor.inode.is_some()
            && cursor.offset > 0
            && *cursor != self.cursor_at(log, cursor.offset)?
        {
            return Err(io::Error::other("it was replaced"));
        }
        Ok(())
    }

    fn update_cursor(&mut self, log: &OpenLog) -> io::Result<()> {
        self.cursor = Some(self.cursor_at(log, self.end_of_whole_lines())?);
        Ok(())
    }

    fn cursor_at(&self, log: &OpenLog, offset: u64) -> io::Result<Cursor> {
        let mut bytes_before = vec![0; offset.min(MARK_BYTES) as usize];
        log.file.read_exact_at(&mut bytes_before, offset.saturating_sub(MARK_BYTES))?;
        Ok(Cursor {
            offset,
            inode: Some(log.file.metadata()?.ino()),
            mark: Some(self.assignment.secret.digest_bytes(&bytes_before)),
        })
    }

    /// Scans the next chunk, and returns whether there was one.
    fn scan_chunk(&mut self, log: &OpenLog, facts: &mut Vec<Fact>) -> io::Result<bool> {
        let offset = self.scanned_offset();
        let bytes_left = log.size.saturating_sub(offset);
        let mut chunk = vec![0; bytes_left.min(CHUNK_BYTES as u64) as usize];
        let length = log.file.read_at(&mut chunk, offset)?;
        self.scanner.feed(&chunk[..length], &mut |fact, time| {
            self.last_recorded_at = time;
            push_fact(facts, fact);
        });
        Ok(length > 0)
    }

    /// The latest facts, at a cost that does not depend on the log's size.
    fn read_tail(&mut self, log: &OpenLog) -> io::Result<Vec<Fact>> {
        let changed_at = files::stat(&self.files).map(|stat| stat.modified.max(stat.saved.unwrap_or(stat.modified)));
        let mut stretches = VecDeque::new();
        for window in TAIL_WINDOWS {
            let start = log.size.saturating_sub(window);
            stretches = self.scan_keeping_latest(log, start)?;
            let shows_turn_start = stretches.iter().any(|stretch| stretch.facts.iter().any(Fact::is_start));
            if start == 0 || shows_turn_start {
                break;
            }
        }
        self.update_cursor(log)?;
        self.reported_offset = stretches.front().map_or(0, |stretch| stretch.from);
        self.needs_header = self.reported_offset > 0;
        self.must_answer = true;

        let mut facts: Vec<_> = stretches.into_iter().flat_map(|stretch| stretch.facts).collect();
        if let (Some(changed_at), Some(recorded_at)) = (changed_at, self.last_recorded_at) {
            facts.extend(Fact::changed_after_records(from_system(changed_at) - recorded_at));
        }
        Ok(facts)
    }

    /// Scans from `start` to the end, and keeps as few of the last stretches as have a batch of facts.
    fn scan_keeping_latest(&mut self, log: &OpenLog, start: u64) -> io::Result<VecDeque<Stretch>> {
        self.restart_scanner_at(start);
        if start > 0 {
            self.scanner.skip_line();
        }
        let mut stretches: VecDeque<Stretch> = VecDeque::new();
        let mut kept_facts = 0;
        loop {
            let mut stretch = Stretch { from: self.end_of_whole_lines(), facts: Vec::new() };
            if !self.scan_chunk(log, &mut stretch.facts)? {
                return Ok(stretches);
            }
            kept_facts += stretch.facts.len();
            stretches.push_back(stretch);
            while let Some(oldest) = stretches.front()
                && kept_facts - oldest.facts.len() >= BATCH_FACTS
            {
                kept_facts -= oldest.facts.len();
                stretches.pop_front();
            }
        }
    }

    /// Sends a batch, unless it would tell the engine nothing.
    fn report(&mut self, mut facts: Vec<Fact>, clock: Clock, send: &mut dyn FnMut(Batch)) {
        if facts == [Fact::Progress] && self.last_fact == Some(Fact::Progress) {
            facts.clear();
        }
        if let Some(last) = facts.last() {
            self.last_fact = Some(last.clone());
        }
        let stat = files::stat(&self.files);
        let saved = if self.may_have_history() { stat.as_ref().and_then(|stat| stat.saved) } else { None };
        let malformed = self.scanner.take_malformed();
        if facts.is_empty() && malformed == 0 && !self.is_news_of_saving(saved) && !self.must_answer {
            return;
        }

        if self.needs_header {
            self.needs_header = false;
            facts.splice(..0, self.read_header());
        }
        // A later part was not created with its session.
        let is_first_part = self.part_name(&self.files).is_empty();
        let born = if is_first_part { stat.as_ref().and_then(|stat| stat.born) } else { None };
        send(Batch {
            from: self.reported_offset,
            cursor: self.cursor.clone(),
            facts,
            born: born.map(|time| clock.of_file(time)),
            modified: stat.map(|stat| clock.of_file(stat.modified)).unwrap_or_default(),
            live: !self.is_first_read,
            saved: saved.map(|time| clock.of_file(time)),
            malformed,
            ..self.assignment.empty_batch()
        });
        self.reported_offset = self.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        self.saved = saved;
        self.must_answer = false;
    }

    /// False if the log is the session's history too, and has had only bookkeeping, from which no agent can resume.
    fn may_have_history(&self) -> bool {
        self.files.history.is_some() || self.last_fact.is_some() || self.scanner_start > 0
    }

    fn is_news_of_saving(&self, saved: Option<SystemTime>) -> bool {
        if self.files.history.is_some() {
            return saved != self.saved;
        }
        // A log that is its own history is saved by every write, so only the first is news.
        saved.is_some() != self.saved.is_some()
    }

    /// The header as a list of one fact, or of none if it cannot be read.
    fn read_header(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        let source = Source::Logs(vec![self.files.log.clone()]);
        if let Some(header) = read_header(self.assignment.folder.agent, &source) {
            push_fact(&mut facts, header);
        }
        facts
    }
}

fn has_inode(path: &Utf8Path, inode: u64) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.ino() == inode)
}
