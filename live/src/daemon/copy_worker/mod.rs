//! The threads that copy conversations. No other thread ever waits for them.
//!
//! While an agent may be at work they also poll its store, so that no turn's copy depends on a notification or on the
//! reader. An idle pane is not polled.

mod schedule;
mod stamps;

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, bounded};
use paneward_engine::{CopyRequest, Secret, SessionId};

use self::schedule::{Pass, PassResult, Schedule, Task};
use super::threads::start_thread;
use crate::config::Copies;
use crate::copies::{self, Copier, Synced};
use crate::reader::ReadJob;
use crate::{Error, StateDir, last_proofs};

/// With several threads, the first copy of a long conversation delays no other.
const THREADS: usize = 3;
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct CopyWorker(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Held only to look at the schedule or to change it.
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

impl CopyWorker {
    pub(super) fn start(state: &StateDir, secret: &Secret, reader: &Sender<ReadJob>) -> Result<Self, Error> {
        let worker = Self::default();
        for _ in 0..THREADS {
            let (worker, state, secret, reader) = (worker.clone(), state.clone(), secret.clone(), reader.clone());
            start_thread(move || worker.work(&state, &secret, &reader))?;
        }
        Ok(worker)
    }

    pub(super) fn request(&self, request: CopyRequest) {
        self.change(|schedule| schedule.request(request, Instant::now()));
    }

    /// Names the sessions that panes hold. The copies of others may be removed.
    pub(super) fn set_open(&self, open: BTreeSet<SessionId>) {
        self.change(|schedule| schedule.set_open(open, Instant::now()));
    }

    /// Calls `then` once each copy that is due has been tried. The `forgotten` sessions are not copied any more.
    pub(super) fn flush(&self, forgotten: &[SessionId], then: impl FnOnce() + Send + 'static) {
        self.change(|schedule| schedule.flush(forgotten, Box::new(then), Instant::now()));
    }

    pub(super) fn finish(&self) {
        let (done, is_done) = bounded(1);
        // The send fails only once this has stopped waiting.
        self.flush(&[], move || done.send(()).unwrap_or_default());
        if is_done.recv_timeout(STOP_TIMEOUT).is_err() {
            tracing::warn!("the daemon stops before its last copies are made");
        }
    }

    /// Why copies are not up to date.
    pub(super) fn failures(&self) -> Vec<String> {
        self.schedule().failures()
    }

    fn schedule(&self) -> MutexGuard<'_, Schedule> {
        // A panic aborts the daemon, so nothing goes on with a poisoned lock for long.
        self.0.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes the threads only if something has become due sooner.
    fn change(&self, change: impl FnOnce(&mut Schedule) -> bool) {
        if change(&mut self.schedule()) {
            self.0.changed.notify_all();
        }
    }

    fn work(&self, state: &StateDir, secret: &Secret, reader: &Sender<ReadJob>) {
        loop {
            match self.next_task() {
                Task::Copy(mut pass) => {
                    let result = make_pass(&mut pass, state, secret, reader);
                    self.change(|schedule| schedule.finish_pass(*pass, result, Instant::now()));
                }
                Task::Prune { used, open } => {
                    copies::note_use(state, &used);
                    // Without the settings, nothing shows that a copy may go.
                    if let Ok(settings) = Copies::load() {
                        copies::prune(state, &settings, &open);
                    }
                    self.change(|schedule| schedule.finish_prune());
                }
            }
        }
    }

    fn next_task(&self) -> Task {
        let mut schedule = self.schedule();
        loop {
            let now = Instant::now();
            if let Some(task) = schedule.take_due(now) {
                return task;
            }
            let changed = &self.0.changed;
            schedule = match schedule.next_due() {
                Some(due) => changed.wait_timeout(schedule, due - now).unwrap_or_else(PoisonError::into_inner).0,
                None => changed.wait(schedule).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}

fn make_pass(pass: &mut Pass, state: &StateDir, secret: &Secret, reader: &Sender<ReadJob>) -> PassResult {
    let Pass { request, memory, is_full, .. } = pass;
    let has_changed = memory.stamps.renew(&request.place, &request.session, *is_full);
    if has_changed && reader.try_send(ReadJob::Reread(request.session.clone())).is_err() {
        tracing::debug!(session = %request.session, "the reader has no room to hear of a change");
    }
    let copied = (has_changed || *is_full).then(|| copy(&mut memory.copier, state, secret, request));
    PassResult { copied, may_be_unread: has_changed || !reader.is_empty() }
}

/// A loss stays on record for `resume` until the user has worked on without what was lost.
fn keep_proof(state: &StateDir, request: &CopyRequest) -> io::Result<()> {
    match (&request.lost_proof, &request.proof) {
        (_, Some(proof)) if request.has_had_turn => last_proofs::save(state, &request.session, proof),
        (Some(lost), _) => last_proofs::save(state, &request.session, lost),
        (None, Some(proof)) => last_proofs::save_if_longer(state, &request.session, proof),
        (None, None) => Ok(()),
    }
}

fn copy(copier: &mut Copier, state: &StateDir, secret: &Secret, request: &CopyRequest) -> Result<Synced, Error> {
    if let Err(error) = keep_proof(state, request) {
        // An earlier proof stays, and the copy is worth more than this one.
        tracing::warn!(session = %request.session, %error, "cannot keep a conversation's proof");
    }
    if request.was_cleared {
        copies::retire(state, &request.place, &request.session)?;
    }
    if !Copies::load()?.enabled {
        return Ok(Synced::Wholly);
    }
    copier.sync(state, &request.place, &request.session, request.proof.as_ref().map(|proof| (proof, secret)))
}
