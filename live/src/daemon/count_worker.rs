//! The thread that counts conversations' messages, and searches stores for rival conversations. It is apart from the
//! reader, so that a large transcript or store delays no turn's end.

use std::collections::BTreeMap;

use crossbeam_channel::Receiver;
use paneward_engine::{Input, Request};

use crate::StateDir;
use crate::clock::Clock;
use crate::rivals::Listings;
use crate::transcripts::MessageCounter;

pub(super) fn run(requests: &Receiver<Request>, state: &StateDir, clock: Clock, mut answer: impl FnMut(Input)) {
    let mut counters: BTreeMap<_, MessageCounter> = BTreeMap::new();
    while let Ok(first) = requests.recv() {
        // Each of these was asked for before any listing is made, so one listing of a store serves them all.
        let batch: Vec<Request> = std::iter::once(first).chain(requests.try_iter().take(requests.len())).collect();
        let mut listings = Listings::new(clock);
        for request in batch {
            match request {
                Request::Count { place, session, afresh } => {
                    let mut counter = counters.remove(&session).filter(|_| !afresh).unwrap_or_default();
                    let messages = counter.count(state, &place, &session);
                    // A conversation that is counted afresh may be one that nothing follows, and so never unfollows.
                    if !afresh {
                        counters.insert(session.clone(), counter);
                    }
                    answer(Input::Counted { session, messages });
                }
                Request::Search { pane, place, cwd, since } => {
                    answer(Input::Searched { pane, since, found: listings.search(&place, &cwd, since) });
                }
                Request::Unfollow(session) => drop(counters.remove(&session)),
                _ => {}
            }
        }
    }
}
