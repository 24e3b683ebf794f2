//! The thread that counts conversations' messages. It is apart from the reader, so that a large transcript
//! delays no turn's end.

use std::collections::BTreeMap;

use crossbeam_channel::Receiver;
use paneward_engine::{Input, Request};

use crate::StateDir;
use crate::transcripts::Tally;

pub(super) fn run(requests: &Receiver<Request>, state: &StateDir, mut answer: impl FnMut(Input)) {
    let mut tallies: BTreeMap<_, Tally> = BTreeMap::new();
    for request in requests {
        match request {
            Request::Count { place, session, afresh } => {
                let mut tally = tallies.remove(&session).filter(|_| !afresh).unwrap_or_default();
                let messages = tally.count(state, &place, &session);
                tallies.insert(session.clone(), tally);
                answer(Input::Counted { session, messages });
            }
            Request::Unfollow(session) => drop(tallies.remove(&session)),
            _ => {}
        }
    }
}
