//! The threads that do what the engine asks, so that the engine's own thread never waits for them.

use std::collections::VecDeque;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded, unbounded};
use paneward_engine::{Input, Millis, Secret};

use super::copy_worker::CopyWorker;
use super::count_worker::{self, CountJob};
use super::message::{MAX_QUEUED, Message, post};
use super::parking_worker::{self, ParkingJob};
use super::progress::{Counts, Subject};
use super::store_worker::{self, StoreJob};
use super::threads::start_thread;
use crate::alerts::{self, Alert, Notice};
use crate::clock::Clock;
use crate::reader::{self, Answer, ReadJob};
use crate::{Error, StateDir};

const RETRY_READ_JOBS: Duration = Duration::from_millis(2);
const WORKER_HAS_ENDED: &str = "a worker has ended before the daemon";

pub(super) struct Workers {
    pub copier: CopyWorker,
    read_jobs: Sender<ReadJob>,
    /// Jobs that are not in the reader's queue yet. Each pane has only a few outstanding.
    unsent_read_jobs: VecDeque<ReadJob>,
    /// This channel needs no bound: each pane has at most one count outstanding.
    count_jobs: Sender<CountJob>,
    counts: Counts,
    /// This channel needs no bound: the engine limits what it has outstanding.
    store_jobs: Sender<StoreJob>,
    alerts: Sender<Alert>,
    /// This channel needs no bound: each pane has at most one job outstanding, and the setting is asked for only once.
    parking_jobs: Sender<ParkingJob>,
}

impl Workers {
    pub(super) fn start(
        state: &StateDir,
        clock: Clock,
        secret: &Secret,
        park_after: Option<Millis>,
        daemon: &Sender<Message>,
    ) -> Result<Self, Error> {
        let store_jobs = start_store_worker(state.clone(), daemon.clone())?;
        let count_jobs = start_count_worker(state.clone(), clock, secret.clone(), daemon.clone())?;
        let alerts = start_alerts(state.clone(), daemon.clone())?;
        let read_jobs = start_reader(state.clone(), clock, secret.clone(), daemon.clone(), store_jobs.clone())?;
        let parking_jobs = start_parking_worker(state.clone(), park_after, daemon.clone())?;
        Ok(Self {
            copier: CopyWorker::start(state, secret, &read_jobs)?,
            read_jobs,
            unsent_read_jobs: VecDeque::new(),
            count_jobs,
            counts: Counts::default(),
            store_jobs,
            alerts,
            parking_jobs,
        })
    }

    /// The reader gets the job at the next [`Self::flush_read_jobs`].
    pub(super) fn give_read_job(&mut self, job: ReadJob) {
        self.unsent_read_jobs.push_back(job);
    }

    /// Sends as many jobs as the reader's queue takes. Waiting for room could deadlock, since the reader may itself be
    /// waiting to send an answer.
    pub(super) fn flush_read_jobs(&mut self) {
        while let Some(job) = self.unsent_read_jobs.pop_front() {
            if let Err(refused) = self.read_jobs.try_send(job) {
                self.unsent_read_jobs.push_front(refused.into_inner());
                return;
            }
        }
    }

    /// How long until [`Self::flush_read_jobs`] should be tried again.
    pub(super) fn timeout(&self) -> Option<Duration> {
        if self.unsent_read_jobs.is_empty() { None } else { Some(RETRY_READ_JOBS) }
    }

    pub(super) fn give_count_job(&mut self, job: CountJob) {
        match &job {
            CountJob::Count { session, .. } => self.counts.note_request(Subject::Count(session.clone())),
            CountJob::Search { pane, .. } => self.counts.note_request(Subject::Search(pane.clone())),
            CountJob::Forget(_) => {}
        }
        if self.count_jobs.send(job).is_err() {
            tracing::error!("{WORKER_HAS_ENDED}");
        }
    }

    /// Call this with each input that a worker sends.
    pub(super) fn note_answer(&mut self, input: &Input) {
        match input {
            Input::Counted { session, .. } | Input::Examined { session, .. } => {
                self.counts.note_answer(&Subject::Count(session.clone()));
            }
            Input::Searched { pane, .. } => self.counts.note_answer(&Subject::Search(pane.clone())),
            _ => {}
        }
    }

    pub(super) fn counts(&self) -> &Counts {
        &self.counts
    }

    pub(super) fn give_store_job(&self, job: StoreJob) {
        if self.store_jobs.send(job).is_err() {
            tracing::error!("{WORKER_HAS_ENDED}");
        }
    }

    pub(super) fn give_parking_job(&self, job: ParkingJob) {
        // The worker reads the setting before each job.
        let is_redundant = matches!(job, ParkingJob::ReadSetting) && !self.parking_jobs.is_empty();
        if !is_redundant && self.parking_jobs.send(job).is_err() {
            tracing::error!("{WORKER_HAS_ENDED}");
        }
    }

    pub(super) fn give_alert(&self, alert: Alert) {
        // An alert that finds the queue full would be merged with the rest anyway.
        if self.alerts.try_send(alert).is_err() {
            tracing::warn!("an alert is skipped, as too many are waiting");
        }
    }
}

fn start_store_worker(state: StateDir, daemon: Sender<Message>) -> Result<Sender<StoreJob>, Error> {
    let (sender, jobs) = unbounded();
    start_thread(move || store_worker::run(&jobs, &state, &daemon))?;
    Ok(sender)
}

fn start_count_worker(
    state: StateDir,
    clock: Clock,
    secret: Secret,
    daemon: Sender<Message>,
) -> Result<Sender<CountJob>, Error> {
    let (sender, jobs) = unbounded();
    start_thread(move || count_worker::run(&jobs, &state, clock, &secret, &daemon))?;
    Ok(sender)
}

fn start_parking_worker(
    state: StateDir,
    park_after: Option<Millis>,
    daemon: Sender<Message>,
) -> Result<Sender<ParkingJob>, Error> {
    let (sender, jobs) = unbounded();
    start_thread(move || parking_worker::run(&jobs, &state, park_after, &daemon))?;
    Ok(sender)
}

fn start_alerts(state: StateDir, daemon: Sender<Message>) -> Result<Sender<Alert>, Error> {
    let (sender, alerts) = bounded(MAX_QUEUED);
    let tell_daemon = move |notice| match notice {
        Notice::Ring(holder) => post(&daemon, Message::Ring(holder)),
        Notice::Warning(reason) => post(&daemon, Message::Input(Input::Warning(reason))),
    };
    start_thread(move || alerts::run(&alerts, &state, tell_daemon))?;
    Ok(sender)
}

fn start_reader(
    state: StateDir,
    clock: Clock,
    secret: Secret,
    daemon: Sender<Message>,
    store_jobs: Sender<StoreJob>,
) -> Result<Sender<ReadJob>, Error> {
    let (sender, jobs) = bounded(MAX_QUEUED);
    let pass_on = move |answer| match answer {
        Answer::Input(input) => post(&daemon, Message::Input(input)),
        Answer::Synced => post(&daemon, Message::Synced),
        Answer::LogChanged(folder, session) => {
            // A store worker that is far behind reads the log at its next change.
            if store_jobs.len() < MAX_QUEUED && store_jobs.send(StoreJob::LogChanged(folder, session)).is_err() {
                tracing::error!("{WORKER_HAS_ENDED}");
            }
        }
    };
    start_thread(move || reader::run(&jobs, state, clock, secret, pass_on))?;
    Ok(sender)
}
