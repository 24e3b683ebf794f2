//! The threads that do what the engine asks, so that its own never waits.

use crossbeam_channel::{Sender, bounded, unbounded};
use paneward_engine::{Input, Request, Secret};

use super::count_worker;
use super::message::{Message, QUEUE};
use super::store_worker::{self, StoreJob};
use super::threads::start_thread;
use crate::alerts::{self, Alert, Notice};
use crate::clock::Clock;
use crate::reader::{self, Answer, Job};
use crate::{Error, StateDir};

pub(super) struct Workers {
    pub jobs: Sender<Job>,
    /// Each pane has at most one count outstanding.
    pub counts: Sender<Request>,
    /// The engine bounds its filings and its questions.
    pub store_jobs: Sender<StoreJob>,
    pub alerts: Sender<Alert>,
}

impl Workers {
    pub(super) fn start(
        state: &StateDir,
        clock: Clock,
        secret: Secret,
        daemon: &Sender<Message>,
    ) -> Result<Self, Error> {
        let start_worker = |work: Box<dyn FnOnce(StateDir, Sender<Message>) + Send>| {
            let (state, daemon) = (state.clone(), daemon.clone());
            start_thread(move || work(state, daemon))
        };
        let input = |input| Message::Reader(Answer::Input(input));

        let (store_jobs, queued) = unbounded();
        start_worker(Box::new(move |state, daemon| store_worker::run(&queued, &state, &daemon)))?;
        let (counts, queued) = unbounded();
        start_worker(Box::new(move |state, daemon| {
            count_worker::run(&queued, &state, clock, |answer| drop(daemon.send(input(answer))))
        }))?;
        let (alerts, queued) = bounded(QUEUE);
        start_worker(Box::new(move |state, daemon| {
            alerts::run(&queued, &state, |notice| {
                let _ = daemon.send(match notice {
                    Notice::Ring(holder) => Message::Ring(holder),
                    Notice::Warning(reason) => input(Input::Warning(reason)),
                });
            });
        }))?;
        let ((jobs, queued), store_worker) = (bounded(QUEUE), store_jobs.clone());
        start_worker(Box::new(move |state, daemon| {
            reader::run(&queued, state, clock, secret, |answer| match answer {
                Answer::LogChanged(place, session) if store_worker.len() < QUEUE => {
                    drop(store_worker.send(StoreJob::LogChanged(place, session)))
                }
                answer => drop(daemon.send(Message::Reader(answer))),
            });
        }))?;
        Ok(Self { jobs, counts, store_jobs, alerts })
    }
}
