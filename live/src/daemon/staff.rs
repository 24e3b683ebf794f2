//! The threads that do what the engine asks, so that its own never waits.

use crossbeam_channel::{Sender, bounded, unbounded};
use paneward_engine::{Input, Request, Secret};

use super::clerk::{self, Errand};
use super::{Message, QUEUE, counter, start_thread};
use crate::alerts::{self, Alert, Notice};
use crate::clock::Clock;
use crate::reader::{self, Answer, Job};
use crate::{Error, StateDir};

pub(super) struct Staff {
    pub jobs: Sender<Job>,
    /// Each pane has at most one count outstanding.
    pub counts: Sender<Request>,
    /// The engine bounds its filings and its questions.
    pub errands: Sender<Errand>,
    pub alerts: Sender<Alert>,
}

impl Staff {
    pub(super) fn start(
        state: &StateDir,
        clock: Clock,
        secret: Secret,
        daemon: &Sender<Message>,
    ) -> Result<Self, Error> {
        let hire = |work: Box<dyn FnOnce(StateDir, Sender<Message>) + Send>| {
            let (state, daemon) = (state.clone(), daemon.clone());
            start_thread(move || work(state, daemon))
        };
        let input = |input| Message::Reader(Answer::Input(input));

        let (errands, queued) = unbounded();
        hire(Box::new(move |state, daemon| clerk::run(&queued, &state, &daemon)))?;
        let (counts, queued) = unbounded();
        hire(Box::new(move |state, daemon| {
            counter::run(&queued, &state, clock, |answer| drop(daemon.send(input(answer))))
        }))?;
        let (alerts, queued) = bounded(QUEUE);
        hire(Box::new(move |state, daemon| {
            alerts::run(&queued, &state, |notice| {
                let _ = daemon.send(match notice {
                    Notice::Ring(holder) => Message::Ring(holder),
                    Notice::Warning(reason) => input(Input::Warning(reason)),
                });
            });
        }))?;
        let ((jobs, queued), clerk) = (bounded(QUEUE), errands.clone());
        hire(Box::new(move |state, daemon| {
            reader::run(&queued, state, clock, secret, |answer| match answer {
                Answer::Stirred(place, session) if clerk.len() < QUEUE => {
                    drop(clerk.send(Errand::Stirred(place, session)))
                }
                answer => drop(daemon.send(Message::Reader(answer))),
            });
        }))?;
        Ok(Self { jobs, counts, errands, alerts })
    }
}
