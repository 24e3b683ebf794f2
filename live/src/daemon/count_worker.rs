//! The thread that counts and proves sessions' messages, and searches stores for rival sessions. It is apart from the
//! reader, so that a large transcript or store delays no turn's end.

use std::collections::{BTreeMap, VecDeque};

use crossbeam_channel::{Receiver, Sender};
use paneward_engine::{Input, Location, PaneName, Proof, Secret, SessionFolder, SessionId, Time};

use super::message::{Message, post};
use crate::clock::Clock;
use crate::rivals::Listings;
use crate::transcripts::{Count, MessageCounter};
use crate::{StateDir, copies};

pub(super) enum CountJob {
    /// Answered with `Examined` or `Counted`. Unless `afresh`, what was read for an earlier count is trusted.
    Count { folder: SessionFolder, session: SessionId, afresh: bool, proofs: Vec<Proof> },
    /// Answered with `Searched`.
    Search { pane: PaneName, folder: SessionFolder, cwd: Location, since: Time },
    /// Drops what is kept from a session's earlier counts.
    Forget(SessionId),
}

/// A count that has not been answered yet.
struct OpenCount {
    folder: SessionFolder,
    session: SessionId,
    proofs: Vec<Proof>,
    counter: MessageCounter,
    /// The counter is kept for the next count. One of a session that nothing follows would never be dropped.
    is_kept: bool,
}

struct Counter<'a> {
    state: &'a StateDir,
    secret: &'a Secret,
    daemon: &'a Sender<Message>,
    counters: BTreeMap<SessionId, MessageCounter>,
    /// Counts of long transcripts, which take turns.
    unfinished: VecDeque<OpenCount>,
}

pub(super) fn run(
    jobs: &Receiver<CountJob>,
    state: &StateDir,
    clock: Clock,
    secret: &Secret,
    daemon: &Sender<Message>,
) {
    let mut worker = Counter { state, secret, daemon, counters: BTreeMap::new(), unfinished: VecDeque::new() };
    loop {
        let mut batch = Vec::new();
        match worker.unfinished.pop_front() {
            Some(count) => worker.go_on_with(count),
            None => match jobs.recv() {
                Ok(first) => batch.push(first),
                Err(_) => return,
            },
        }
        // Each job of a batch was asked for before any listing is made, so one listing of a store serves them all.
        batch.extend(jobs.try_iter().take(jobs.len()));
        let mut listings = Listings::new(clock);

        for job in batch {
            match job {
                CountJob::Count { folder, session, afresh, proofs } => {
                    let earlier = worker.counters.remove(&session);
                    let is_kept = !afresh || earlier.is_some();
                    let mut counter = earlier.unwrap_or_default();
                    if afresh {
                        counter.distrust_reads();
                    }
                    worker.go_on_with(OpenCount { folder, session, proofs, counter, is_kept });
                }
                CountJob::Search { pane, folder, cwd, since } => {
                    let found = listings.search(&folder, &cwd, since);
                    post(daemon, Message::Input(Input::Searched { pane, since, found }));
                }
                CountJob::Forget(session) => worker.forget(&session),
            }
        }
    }
}

impl Counter<'_> {
    fn go_on_with(&mut self, mut count: OpenCount) {
        let session = count.session.clone();
        let answer = match count.counter.count(self.state, &count.folder, &session, &count.proofs, self.secret) {
            Count::Unfinished => return self.unfinished.push_back(count),
            Count::Unknown => Input::Counted { session, messages: None },
            Count::Known(messages, mut check) => {
                copies::check_deletions(self.state, &count.folder, &session, &count.proofs, &mut check);
                Input::Examined { session, messages, check: Box::new(check) }
            }
        };
        if count.is_kept {
            self.counters.insert(count.session, count.counter);
        }
        post(self.daemon, Message::Input(answer));
    }

    fn forget(&mut self, session: &SessionId) {
        self.counters.remove(session);
        for count in self.unfinished.iter_mut().filter(|count| count.session == *session) {
            count.is_kept = false;
        }
    }
}
