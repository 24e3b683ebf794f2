//! The thread that keeps history and links. Whatever fails here is warned of once, and disturbs no tracking.
//!
//! It stores what the engine files, and reads agents' logs for the file writes that the engine pairs. A pane's log is
//! read when it changes. A sweep reads all logs in the agents' homes.
//!
//! Writes are read no faster than their pairs are stored: after a few events, the worker waits until the engine has
//! taken them, and does what the engine has asked. No queue therefore grows with the size of the logs.

mod outbox;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use paneward_engine::filing::{Filing, Stamp};
use paneward_engine::{Input, Location, SessionFolder, SessionId, Write};
use paneward_support::text::count;

use self::outbox::Outbox;
use super::caller::Caller;
use super::message::{Message, post};
use crate::ledger::losses::{Loss, Subject};
use crate::links::{self, ReadOutcome, Source, SourceReader, Store};
use crate::pane_link::timer::{Timer, earliest, has_passed};
use crate::protocol::{Home, Reply};
use crate::{Error, StateDir};

/// So many events with writes are sent before the worker waits for the engine.
const MAX_EVENTS_AHEAD: usize = 8;
/// Once links have been asked for, the homes are swept this often, or less if that would take over 0.2% of a core.
const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// A sweep's idle work is followed by a rest of this many times its length.
const REST_PER_WORK: u32 = 500;
/// A pane's log is read this long after it changes, so that a burst of changes is read as one.
const READ_AFTER: Duration = Duration::from_millis(300);
const RETRY_FILING: Duration = Duration::from_secs(10);
/// How far back from its end a log is read by a sweep, and for a pane.
const SWEEP_REACH: u64 = 1 << 30;
const PANE_REACH: u64 = 4 << 20;
/// Past this many, the ends of panes' logs are read anew.
const MAX_PANE_CURSORS: usize = 8192;

pub(super) enum StoreJob {
    File(Stamp, Box<Filing>),
    Locate(Location),
    /// A followed log has changed.
    LogChanged(SessionFolder, SessionId),
    /// Adds these homes, reads all that is new, and tells the caller whether all of it is stored.
    Sweep(Vec<Home>, Caller),
}

struct StoreWorker<'a> {
    state: &'a StateDir,
    daemon: &'a Sender<Message>,
    jobs: &'a Receiver<StoreJob>,
    outbox: Outbox,
    /// Events with writes that the engine may not have taken yet.
    events_ahead: usize,
    changed_logs: BTreeSet<(SessionFolder, SessionId)>,
    /// Runs while there are changed logs.
    read_timer: Timer,
    /// `None` until links have been asked for.
    next_sweep_at: Option<Instant>,
    /// The homes to add in the next sweep.
    new_homes: Vec<Home>,
    /// The clients that wait for the next sweep.
    callers: Vec<Caller>,
    warned_of: BTreeSet<Task>,
}

/// The user is warned of only the first failure of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Filing,
    ReadingForPanes,
    Sweeping,
}

/// The logs and directories that one sweep could not read. The next sweep tries them again.
#[derive(Default)]
struct Unreadable {
    first: Option<Error>,
    total: u64,
}

impl Unreadable {
    fn note(&mut self, error: Error) {
        self.first.get_or_insert(error);
        self.total += 1;
    }

    fn into_result(self) -> Result<(), Error> {
        match self.first {
            None => Ok(()),
            Some(first) if self.total == 1 => Err(first),
            Some(first) => {
                let problem = format!("{first}; nor can {} be read", count(self.total - 1, "other path"));
                Err(Error::failed(problem, first.hint()))
            }
        }
    }
}

pub(super) fn run(jobs: &Receiver<StoreJob>, state: &StateDir, daemon: &Sender<Message>) {
    let mut worker = StoreWorker {
        state,
        daemon,
        jobs,
        outbox: Outbox::default(),
        events_ahead: 0,
        changed_logs: BTreeSet::new(),
        read_timer: Timer::default(),
        next_sweep_at: Store::exists(state).then(Instant::now),
        new_homes: Vec::new(),
        callers: Vec::new(),
        warned_of: BTreeSet::new(),
    };
    let mut pane_reader = SourceReader { cursors: BTreeMap::new(), reach: PANE_REACH };
    loop {
        let received = match worker.deadline() {
            Some(deadline) => jobs.recv_deadline(deadline),
            None => jobs.recv().map_err(RecvTimeoutError::from),
        };
        match received {
            Ok(job) => worker.take(job),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        worker.take_queued();
        // A failure has been warned of, and what failed stays in the outbox.
        let _ = worker.file();
        if worker.read_timer.take_expiry() {
            worker.read_for_panes(&mut pane_reader);
        }
        if !worker.callers.is_empty() || has_passed(worker.next_sweep_at) {
            worker.sweep_and_answer();
        }
    }
}

impl StoreWorker<'_> {
    fn deadline(&self) -> Option<Instant> {
        if !self.callers.is_empty() {
            return Some(Instant::now());
        }
        let retry_at = if self.outbox.is_empty() { None } else { Some(Instant::now() + RETRY_FILING) };
        earliest([self.next_sweep_at, self.read_timer.deadline(), retry_at])
    }

    fn send(&self, input: Input) {
        post(self.daemon, Message::Input(input));
    }

    fn warn(&mut self, task: Task, error: &Error) {
        if self.warned_of.insert(task) {
            self.send(Input::Warning(format!("history or links may be incomplete: {error}")));
        } else {
            tracing::debug!(?task, %error, "history or links have failed again");
        }
    }

    fn take(&mut self, job: StoreJob) {
        match job {
            StoreJob::File(stamp, filing) => self.outbox.push(stamp, *filing),
            StoreJob::Locate(directory) => {
                let worktree = links::locate(&directory);
                self.send(Input::Located { worktree, directory });
            }
            StoreJob::LogChanged(folder, session) => {
                self.changed_logs.insert((folder, session));
                self.read_timer.start_unless_running(READ_AFTER);
            }
            StoreJob::Sweep(homes, caller) => {
                self.new_homes.extend(homes);
                self.callers.push(caller);
            }
        }
    }

    /// Returns whether it has answered a question of the engine's, which may lead to more jobs.
    fn take_queued(&mut self) -> bool {
        let mut has_answered = false;
        for job in self.jobs.try_iter().take(self.jobs.len()) {
            has_answered |= matches!(job, StoreJob::Locate(_));
            self.take(job);
        }
        has_answered
    }

    /// Returns once the engine has taken all that was sent, and its requests are queued.
    fn wait_for_journal(&self) -> Result<(), Error> {
        let (done, journaled) = bounded(1);
        post(self.daemon, Message::Barrier(done));
        journaled.recv().map_err(|_| Error::failed("the journal cannot be written", "`paneward status` says why"))
    }

    /// Stores what is in the outbox. A store ignores a stamp that it has already, so what fails is simply tried again.
    ///
    /// The result covers only what reading more writes depends on: pairs and losses.
    fn file(&mut self) -> Result<(), Error> {
        let spans = self.outbox.store_spans(self.state);
        // A write that the journal lacks is read again after a crash, and its matches would count twice.
        let matches = if self.outbox.has_matches() {
            self.wait_for_journal().and_then(|()| self.outbox.store_matches(self.state))
        } else {
            Ok(())
        };
        let losses = self.outbox.store_losses(self.state);
        if let Some(number) = self.outbox.take_acknowledgement() {
            self.send(Input::Filed(number));
        }
        for result in [&spans, &matches, &losses] {
            if let Err(error) = result {
                self.warn(Task::Filing, error);
            }
        }
        matches.and(losses)
    }

    /// Waits until the writes that were sent are on record, and their pairs are stored.
    fn catch_up(&mut self) -> Result<(), Error> {
        self.events_ahead = 0;
        loop {
            let journaled = self.wait_for_journal();
            if !self.take_queued() {
                return self.file().and(journaled);
            }
        }
    }

    /// Conflicts matter at once, so panes' logs are read even while pairs cannot be stored.
    fn read_for_panes(&mut self, source_reader: &mut SourceReader) {
        if source_reader.cursors.len() > MAX_PANE_CURSORS {
            source_reader.cursors.clear();
        }
        for (folder, session) in std::mem::take(&mut self.changed_logs) {
            for source in links::logs_of(&folder, &session) {
                let read = source_reader.read(&source, &mut |writes| {
                    // What this reading skips or fails to store, a sweep reads again and reports.
                    let _ = self.send_writes(writes);
                });
                if let Err(cause) = read {
                    self.warn(Task::ReadingForPanes, &Error::io(format!("read {}", source.path))(cause));
                }
            }
        }
    }

    fn send_writes(&mut self, writes: Vec<Write>) -> Result<(), Error> {
        self.send(Input::Wrote(writes));
        self.events_ahead += 1;
        if self.events_ahead >= MAX_EVENTS_AHEAD { self.catch_up() } else { Ok(()) }
    }

    fn sweep_and_answer(&mut self) {
        // Whoever asks during this sweep gets one of their own.
        let homes = std::mem::take(&mut self.new_homes);
        let callers = std::mem::take(&mut self.callers);
        let mut unreadable = Unreadable::default();
        let swept = self.sweep(&homes, &mut unreadable);
        let idle_work = swept.as_ref().copied().unwrap_or_default();
        let result = swept.and(unreadable.into_result());
        if let Err(error) = &result {
            self.warn(Task::Sweeping, error);
        }
        for caller in callers {
            caller.reply(match &result {
                Ok(()) => Reply::Done,
                Err(error) => Reply::Error(error.to_string()),
            });
        }
        self.next_sweep_at = Some(Instant::now() + SWEEP_EVERY.max(idle_work * REST_PER_WORK));
    }

    /// Returns the idle work: the time that went to sources with nothing new.
    ///
    /// A sweep stops as soon as pairs cannot be stored. No cursor has moved then, so a later sweep loses nothing.
    fn sweep(&mut self, new_homes: &[Home], unreadable: &mut Unreadable) -> Result<Duration, Error> {
        let store = Store::open(self.state)?;
        let homes = store.homes(new_homes)?;
        let mut source_reader = SourceReader { cursors: store.cursors()?, reach: SWEEP_REACH };
        self.catch_up()?;
        let mut moved_cursors = Vec::new();
        let mut idle_work = Duration::ZERO;
        let mut source_began_at = Instant::now();
        for home in &homes {
            for source in links::sources_of(home, &mut |error| unreadable.note(error)) {
                let mut stored = Ok(());
                let read = source_reader.read(&source, &mut |writes| {
                    if stored.is_ok() {
                        stored = self.send_writes(writes);
                    }
                });
                stored?;
                match read {
                    Ok(outcome) if outcome.has_moved => {
                        self.note_losses(&source, &outcome);
                        moved_cursors.extend(source_reader.cursors.remove_entry(&source.path));
                    }
                    Ok(_) => idle_work += source_began_at.elapsed(),
                    Err(cause) => unreadable.note(Error::io(format!("read {}", source.path))(cause)),
                }
                source_began_at = Instant::now();
            }
        }
        // A cursor moves on only once the journal has what it has passed.
        self.catch_up()?;
        if !moved_cursors.is_empty() {
            store.save_cursors(&moved_cursors)?;
        }
        Ok(idle_work)
    }

    fn note_losses(&mut self, source: &Source, outcome: &ReadOutcome) {
        if outcome.unreadable_records > 0 {
            let records = count(outcome.unreadable_records, "damaged or oversized record");
            self.outbox.push_loss(Loss::new(Subject::Links, format!("skipped {records} in {}", source.path)));
        }
        if outcome.skipped_bytes > 0 {
            let reason = format!("only the last 1 GiB of {} was read", source.path);
            self.outbox.push_loss(Loss::new(Subject::Links, reason));
        }
    }
}
