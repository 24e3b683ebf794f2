//! The thread that counts sessions' messages, and searches stores for rival sessions. It is apart from the reader, so
//! that a large transcript or store delays no turn's end.

use std::collections::BTreeMap;

use crossbeam_channel::{Receiver, Sender};
use paneward_engine::{Input, Location, PaneName, SessionFolder, SessionId, Time};

use super::message::{Message, post};
use crate::StateDir;
use crate::clock::Clock;
use crate::rivals::Listings;
use crate::transcripts::MessageCounter;

pub(super) enum CountJob {
    /// Answered with `Counted`. Unless `afresh`, what was read for an earlier count is trusted.
    Count { folder: SessionFolder, session: SessionId, afresh: bool },
    /// Answered with `Searched`.
    Search { pane: PaneName, folder: SessionFolder, cwd: Location, since: Time },
    /// Drops what is kept from a session's earlier counts.
    Forget(SessionId),
}

impl CountJob {
    pub(super) fn has_answer(&self) -> bool {
        match self {
            Self::Count { .. } | Self::Search { .. } => true,
            Self::Forget(_) => false,
        }
    }
}

pub(super) fn run(jobs: &Receiver<CountJob>, state: &StateDir, clock: Clock, daemon: &Sender<Message>) {
    let mut counters: BTreeMap<SessionId, MessageCounter> = BTreeMap::new();
    while let Ok(first) = jobs.recv() {
        // Each job of a batch was asked for before any listing is made, so one listing of a store serves them all.
        let mut batch = vec![first];
        batch.extend(jobs.try_iter().take(jobs.len()));
        let mut listings = Listings::new(clock);

        for job in batch {
            match job {
                CountJob::Count { folder, session, afresh } => {
                    let messages = if afresh {
                        // The session may be one that nothing follows, so a counter that was kept would never be
                        // dropped.
                        counters.remove(&session);
                        MessageCounter::default().count(state, &folder, &session)
                    } else {
                        counters.entry(session.clone()).or_default().count(state, &folder, &session)
                    };
                    post(daemon, Message::Input(Input::Counted { session, messages }));
                }
                CountJob::Search { pane, folder, cwd, since } => {
                    let found = listings.search(&folder, &cwd, since);
                    post(daemon, Message::Input(Input::Searched { pane, since, found }));
                }
                CountJob::Forget(session) => {
                    counters.remove(&session);
                }
            }
        }
    }
}
