//! The thread that keeps history and links. Whatever fails here is warned of once, and disturbs no tracking.
//!
//! It reads file writes no faster than their pairs are stored: after a few events, it waits until the engine has
//! taken them and does what the engine has asked. No queue therefore grows with the size of the logs.

mod outbox;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use paneward_engine::filing::{Filing, Stamp};
use paneward_engine::{Input, Location, SessionFolder, SessionId, Write};
use paneward_support::text::count;

use self::outbox::Outbox;
use super::caller::Caller;
use super::message::Message;
use crate::ledger::losses::{Loss, Subject};
use crate::links::{self, ReadOutcome, Source, SourceReader, Store};
use crate::protocol::{Home, Reply};
use crate::reader::Answer;
use crate::{Error, StateDir};

/// So many events with writes are sent before the worker waits for the engine.
const MAX_EVENTS_AHEAD: usize = 8;
/// Once links have been asked for, the homes are swept this often, or less if that would take over 0.2% of a core.
const SWEEP_EVERY: Duration = Duration::from_secs(30);
const REST_PER_WORK: u32 = 500;
/// A burst of changes to a pane's log is read as one.
const BURST: Duration = Duration::from_millis(300);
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
    store_jobs: &'a Receiver<StoreJob>,
    outbox: Outbox,
    /// Events with writes that the engine may not have taken yet.
    events_ahead: usize,
    changed_logs: BTreeSet<(SessionFolder, SessionId)>,
    read_at: Option<Instant>,
    /// For the next sweep.
    new_homes: Vec<Home>,
    callers: Vec<Caller>,
    warned: BTreeSet<&'static str>,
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

pub(super) fn run(store_jobs: &Receiver<StoreJob>, state: &StateDir, daemon: &Sender<Message>) {
    let mut store_worker = StoreWorker {
        state,
        daemon,
        store_jobs,
        outbox: Outbox::default(),
        events_ahead: 0,
        changed_logs: BTreeSet::new(),
        read_at: None,
        new_homes: Vec::new(),
        callers: Vec::new(),
        warned: BTreeSet::new(),
    };
    let mut for_panes = SourceReader { cursors: BTreeMap::new(), reach: PANE_REACH };
    let mut sweep_at = Store::exists(state).then(Instant::now);
    loop {
        let retry_at = (!store_worker.outbox.is_empty()).then(|| Instant::now() + RETRY_FILING);
        let asked_at = (!store_worker.callers.is_empty()).then(Instant::now);
        let first = match [sweep_at, store_worker.read_at, retry_at, asked_at].into_iter().flatten().min() {
            Some(deadline) => store_jobs.recv_deadline(deadline),
            None => store_jobs.recv().map_err(Into::into),
        };
        match first {
            Ok(job) => store_worker.take(job),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        store_worker.take_queued();
        // A failure has been warned of, and what failed stays in the outbox.
        let _ = store_worker.file();
        if store_worker.read_at.take_if(|time| *time <= Instant::now()).is_some() {
            store_worker.read_for_panes(&mut for_panes);
        }
        if !store_worker.callers.is_empty() || sweep_at.is_some_and(|time| time <= Instant::now()) {
            let idle_work = store_worker.sweep_and_answer();
            sweep_at = Some(Instant::now() + SWEEP_EVERY.max(idle_work * REST_PER_WORK));
        }
    }
}

impl StoreWorker<'_> {
    fn send(&self, input: Input) {
        let _ = self.daemon.send(Message::Reader(Answer::Input(input)));
    }

    fn warn(&mut self, subject: &'static str, error: &Error) {
        if self.warned.insert(subject) {
            self.send(Input::Warning(format!("history or links may be incomplete: {error}")));
        }
    }

    fn take(&mut self, job: StoreJob) {
        match job {
            StoreJob::File(stamp, filing) => self.outbox.push(stamp, *filing),
            StoreJob::Locate(directory) => self.send(Input::Located { worktree: links::locate(&directory), directory }),
            StoreJob::LogChanged(place, session) => {
                self.changed_logs.insert((place, session));
                self.read_at.get_or_insert(Instant::now() + BURST);
            }
            StoreJob::Sweep(homes, caller) => {
                self.new_homes.extend(homes);
                self.callers.push(caller);
            }
        }
    }

    /// Says whether it answered a question of the engine's, which may lead to more jobs.
    fn take_queued(&mut self) -> bool {
        let mut has_answered = false;
        for job in self.store_jobs.try_iter().take(self.store_jobs.len()) {
            has_answered |= matches!(job, StoreJob::Locate(_));
            self.take(job);
        }
        has_answered
    }

    /// Returns once the engine has taken all that was sent, and its requests are queued.
    fn wait_for_journal(&self) -> Result<(), Error> {
        let (done, journaled) = bounded(1);
        let _ = self.daemon.send(Message::Barrier(done));
        journaled.recv().map_err(|_| Error::failed("the journal cannot be written", "`paneward status` says why"))
    }

    /// Each store takes a stamp once, so what fails is simply tried again.
    fn file(&mut self) -> Result<(), Error> {
        let stints = self.outbox.store_stints(self.state);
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
        for error in [&stints, &matches, &losses].into_iter().filter_map(|result| result.as_ref().err()) {
            self.warn("filing", error);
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
        for (place, session) in std::mem::take(&mut self.changed_logs) {
            for source in links::logs_of(&place, &session) {
                // What this reading skips or fails to store, a sweep reads again and reports.
                let read = source_reader.read(&source, &mut |writes| drop(self.send_writes(writes)));
                if let Err(cause) = read {
                    self.warn("reading", &Error::io(format!("read {}", source.path))(cause));
                }
            }
        }
    }

    fn send_writes(&mut self, writes: Vec<Write>) -> Result<(), Error> {
        self.send(Input::Wrote(writes));
        self.events_ahead += 1;
        if self.events_ahead >= MAX_EVENTS_AHEAD { self.catch_up() } else { Ok(()) }
    }

    /// Returns the time that went to sources with nothing new.
    fn sweep_and_answer(&mut self) -> Duration {
        // Whoever asks during this sweep gets one of their own.
        let (homes, callers) = (std::mem::take(&mut self.new_homes), std::mem::take(&mut self.callers));
        let mut unreadable = Unreadable::default();
        let swept = self.sweep(&homes, &mut unreadable);
        let idle_work = swept.as_ref().copied().unwrap_or_default();
        let result = swept.and(unreadable.into_result());
        if let Err(error) = &result {
            self.warn("sweeping", error);
        }
        for caller in callers {
            caller.reply(match &result {
                Ok(()) => Reply::Done,
                Err(error) => Reply::Error(error.to_string()),
            });
        }
        idle_work
    }

    /// It stops as soon as pairs cannot be stored. No cursor has moved then, so a later sweep loses nothing.
    fn sweep(&mut self, new_homes: &[Home], unreadable: &mut Unreadable) -> Result<Duration, Error> {
        let store = Store::open(self.state)?;
        let homes = store.homes(new_homes)?;
        let mut source_reader = SourceReader { cursors: store.cursors()?, reach: SWEEP_REACH };
        self.catch_up()?;
        let (mut moved, mut idle_work) = (Vec::new(), Duration::ZERO);
        let mut since = Instant::now();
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
                        moved.extend(source_reader.cursors.remove_entry(&source.path));
                    }
                    Ok(_) => idle_work += since.elapsed(),
                    Err(cause) => unreadable.note(Error::io(format!("read {}", source.path))(cause)),
                }
                since = Instant::now();
            }
        }
        // A cursor moves on only once the journal has what it has passed.
        self.catch_up()?;
        if !moved.is_empty() {
            store.save_cursors(&moved)?;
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
