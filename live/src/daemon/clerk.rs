//! The thread that keeps history and links. Whatever fails here is warned of once, and disturbs no tracking.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use paneward_engine::filing::{Filing, Stamp};
use paneward_engine::{Input, Location, Place, SessionId};

use super::Message;
use super::connections::Caller;
use crate::ledger::history;
use crate::links::{self, Harvester, Home, Store};
use crate::protocol::Call;
use crate::reader::Answer;
use crate::{Error, StateDir};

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

pub(super) enum Errand {
    File(Stamp, Box<Filing>),
    Locate(Location),
    /// A followed log has changed.
    Stirred(Place, SessionId),
    /// Adds these homes, reads all that is new, and then lets the caller wait for the filings.
    Sweep(Vec<Home>, Caller),
}

struct Clerk<'a> {
    state: &'a StateDir,
    daemon: &'a Sender<Message>,
    unfiled: Vec<(Stamp, Filing)>,
    stirred: BTreeSet<(Place, SessionId)>,
    for_panes: Harvester,
    warned: BTreeSet<&'static str>,
}

pub(super) fn run(errands: &Receiver<Errand>, state: &StateDir, daemon: &Sender<Message>) {
    let for_panes = Harvester { cursors: BTreeMap::new(), reach: PANE_REACH };
    let mut clerk =
        Clerk { state, daemon, unfiled: Vec::new(), stirred: BTreeSet::new(), for_panes, warned: BTreeSet::new() };
    let (mut sweep_at, mut read_at) = (Store::exists(state).then(Instant::now), None);
    loop {
        let retry_at = (!clerk.unfiled.is_empty()).then(|| Instant::now() + RETRY_FILING);
        let first = match [sweep_at, read_at, retry_at].into_iter().flatten().min() {
            Some(deadline) => errands.recv_deadline(deadline),
            None => errands.recv().map_err(Into::into),
        };
        if matches!(first, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        let (mut homes, mut callers) = (Vec::new(), Vec::new());
        for errand in first.into_iter().chain(errands.try_iter().take(errands.len())) {
            match errand {
                Errand::File(stamp, filing) => clerk.unfiled.push((stamp, *filing)),
                Errand::Locate(directory) => {
                    clerk.send(Input::Located { worktree: links::locate(&directory), directory })
                }
                Errand::Stirred(place, session) => {
                    clerk.stirred.insert((place, session));
                    read_at.get_or_insert(Instant::now() + BURST);
                }
                Errand::Sweep(new, caller) => {
                    homes.extend(new);
                    callers.push(caller);
                }
            }
        }
        let filed = clerk.file();
        clerk.warn("filing", filed);
        if read_at.take_if(|time| *time <= Instant::now()).is_some() {
            clerk.read_for_panes();
        }
        if !callers.is_empty() || sweep_at.is_some_and(|time| time <= Instant::now()) {
            let swept = clerk.sweep(&homes);
            sweep_at =
                Some(Instant::now() + SWEEP_EVERY.max(*swept.as_ref().unwrap_or(&Duration::ZERO) * REST_PER_WORK));
            clerk.warn("sweeping", swept.map(drop));
        }
        callers.into_iter().for_each(|caller| drop(daemon.send(Message::Call(caller, Call::AwaitFiled))));
    }
}

impl Clerk<'_> {
    fn send(&self, input: Input) {
        let _ = self.daemon.send(Message::Reader(Answer::Input(input)));
    }

    fn warn(&mut self, subject: &'static str, result: Result<(), Error>) {
        if let Some(error) = result.err().filter(|_| self.warned.insert(subject)) {
            self.send(Input::Warning(format!("history or links may be incomplete: {error}")));
        }
    }

    /// Each store takes a stamp once, so after a failure all is tried again.
    fn file(&mut self) -> Result<(), Error> {
        let Some(&((_, last), _)) = self.unfiled.last() else { return Ok(()) };
        let (mut stints, mut matches) = (Vec::new(), Vec::new());
        for (stamp, filing) in self.unfiled.iter().cloned() {
            match filing {
                Filing::Stint(stint) => stints.push((stamp, stint)),
                Filing::Match(found) => matches.push((stamp, found)),
            }
        }
        let kept = if stints.is_empty() { Ok(()) } else { history::append(self.state, stints) };
        kept.and(if matches.is_empty() {
            Ok(())
        } else {
            Store::open(self.state).and_then(|store| store.add(&matches))
        })?;
        self.unfiled.clear();
        self.send(Input::Filed(last));
        Ok(())
    }

    fn harvest(&mut self, sweeper: Option<&mut Harvester>, source: &links::Source) -> bool {
        let daemon = self.daemon;
        let send = &mut |writes| drop(daemon.send(Message::Reader(Answer::Input(Input::Wrote(writes)))));
        let has_moved = sweeper.unwrap_or(&mut self.for_panes).read(source, send);
        let result = has_moved.as_ref().is_ok_and(|has_moved| *has_moved);
        self.warn("reading", has_moved.map(drop).map_err(Error::io(format!("read {}", source.path))));
        result
    }

    fn read_for_panes(&mut self) {
        if self.for_panes.cursors.len() > MAX_PANE_CURSORS {
            self.for_panes.cursors.clear();
        }
        let sources =
            std::mem::take(&mut self.stirred).into_iter().flat_map(|(place, session)| links::logs_of(&place, &session));
        sources.for_each(|source| _ = self.harvest(None, &source));
    }

    /// Returns the time that went to sources with nothing new.
    fn sweep(&mut self, new: &[Home]) -> Result<Duration, Error> {
        let store = Store::open(self.state)?;
        let (homes, mut sweeper) = (store.homes(new)?, Harvester { cursors: store.cursors()?, reach: SWEEP_REACH });
        let (mut moved, mut idle_work) = (Vec::new(), Duration::ZERO);
        let mut since = Instant::now();
        for source in homes.iter().flat_map(links::sources_of) {
            if self.harvest(Some(&mut sweeper), &source) {
                moved.extend(sweeper.cursors.remove_entry(&source.path));
            } else {
                idle_work += since.elapsed();
            }
            since = Instant::now();
        }
        if !moved.is_empty() {
            // A cursor moves on only once the journal has what it has passed.
            let (done, journaled) = bounded(1);
            let _ = self.daemon.send(Message::Barrier(done));
            journaled.recv().map_or(Ok(()), |()| store.save_cursors(&moved))?;
        }
        Ok(idle_work)
    }
}
