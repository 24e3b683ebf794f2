//! The threads that copy conversations. No other thread ever waits for them.

mod schedule;

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;
use paneward_engine::{CopyRequest, Secret, SessionId};

use self::schedule::{Schedule, Task};
use super::threads::start_thread;
use crate::config::Copies;
use crate::copies::{self, Copier, Synced};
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
    pub(super) fn start(state: &StateDir, secret: &Secret) -> Result<Self, Error> {
        let worker = Self::default();
        for _ in 0..THREADS {
            let (worker, state, secret) = (worker.clone(), state.clone(), secret.clone());
            start_thread(move || worker.work(&state, &secret))?;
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

    fn work(&self, state: &StateDir, secret: &Secret) {
        loop {
            match self.next_task() {
                Task::Copy(request, mut copier) => {
                    let result = copy(&mut copier, state, secret, &request);
                    self.change(|schedule| schedule.finish_copy(&request.session, copier, result, Instant::now()));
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

fn copy(copier: &mut Copier, state: &StateDir, secret: &Secret, request: &CopyRequest) -> Result<Synced, Error> {
    if let Some(proof) = &request.proof
        && let Err(error) = last_proofs::save(state, &request.session, proof)
    {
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
