//! The loop around the engine: stamp, step, journal, and only then act.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use paneward_engine::{Decision, Engine, Event, HolderId, HostEvent, Input, Request, Secret, What};
use paneward_replay::journal::{Journal, Opened};

use super::calls::Calls;
use super::holder_links;
use super::message::{Message, QUEUE};
use super::records::{self, Records};
use super::store_worker::StoreJob;
use super::threads::start_thread;
use super::workers::Workers;
use crate::StateDir;
use crate::alerts::Alert;
use crate::clock::Clock;
use crate::pane_link::wire::ToHolder;
use crate::protocol::Reply;
use crate::reader::{Answer, Job};

/// How long a start waits for holders' buffered reports before it goes on without them.
const LINK_TIMEOUT: Duration = Duration::from_secs(2);
const LAST_LOOK_TIMEOUT: Duration = Duration::from_millis(500);
const RETRY_JOBS: Duration = Duration::from_millis(2);
const RETRY_JOURNAL: Duration = Duration::from_secs(1);
const MAX_WARNINGS: usize = 16;

pub(super) struct Driver {
    pub state: StateDir,
    pub engine: Engine,
    pub journal: Journal,
    pub clock: Clock,
    pub calls: Calls,
    pub warnings: Vec<String>,
    /// `None` until the holder's buffered reports are in.
    pub links: BTreeMap<HolderId, Option<UnixStream>>,
    /// Decided and asked for, but not yet durable.
    pub decisions: Vec<Decision>,
    requests: Vec<Request>,
    /// Jobs that the reader's queue had no room for. Each pane has only a few outstanding.
    pub backlog: VecDeque<Job>,
    pub workers: Workers,
    pub secret: Secret,
    records: Records,
    sender: Sender<Message>,
    pub stopping: bool,
}

impl Driver {
    /// Takes what holders buffered before any log is read, so that keys precede their turns.
    pub(super) fn start(
        state: StateDir,
        Opened { journal, engine, faults, is_incomplete, .. }: Opened,
        clock: Clock,
        secret: Secret,
        workers: Workers,
        sender: Sender<Message>,
        messages: &Receiver<Message>,
    ) -> Self {
        let mut driver = Self {
            state,
            engine,
            journal,
            clock,
            calls: Calls::default(),
            warnings: Vec::new(),
            links: BTreeMap::new(),
            decisions: Vec::new(),
            requests: Vec::new(),
            backlog: VecDeque::new(),
            workers,
            secret,
            records: Records::default(),
            sender,
            stopping: false,
        };
        driver.feed(Input::DriverStarted);
        faults.into_iter().for_each(|fault| driver.feed(Input::Warning(fault)));

        let known: BTreeSet<HolderId> = driver.engine.holders().map(|(_, holder)| holder.clone()).collect();
        let mut awaited: BTreeSet<HolderId> = known.iter().cloned().chain(driver.state.holder_ids()).collect();
        awaited.iter().for_each(|holder| driver.link(holder));
        let mut answered = BTreeSet::new();
        let (deadline, mut early) = (Instant::now() + LINK_TIMEOUT, Vec::new());
        while !awaited.is_empty()
            && let Ok(message) = messages.recv_deadline(deadline)
        {
            if let Message::Linked(holder, _) | Message::Unlinked { holder, .. } = &message {
                awaited.remove(holder);
            }
            if let Message::Linked(holder, _) | Message::Unlinked { holder, alive: false } = &message {
                answered.insert(holder.clone());
            }
            early.push(message);
        }
        // An earlier holder of a name must end before a later one starts.
        early.sort_by_key(|message| match message {
            Message::Report(HostEvent { holder, .. }) | Message::Unlinked { holder, .. } => !known.contains(holder),
            _ => true,
        });
        early.into_iter().for_each(|message| driver.take(message));
        driver.read_pane_records(&answered, is_incomplete);
        driver
    }

    /// Brings back what the journal has lost. A holder that lives and has not answered will report its pane itself.
    fn read_pane_records(&mut self, holders: &BTreeSet<HolderId>, is_incomplete: bool) {
        if is_incomplete {
            self.feed(Input::RecordsDamaged);
        }
        for record in records::find_news(&self.state, &self.engine, holders, self.clock) {
            self.feed(Input::RecordFound(record));
        }
    }

    pub(super) fn serve(&mut self, messages: &Receiver<Message>) {
        loop {
            if self.engine.deadline().is_some_and(|deadline| deadline <= self.clock.now()) {
                self.feed(Input::Tick);
            }
            self.publish();
            self.answer_waiting();
            self.dispatch();
            if self.stopping {
                self.look_once_more(messages);
                // The next daemon learns from this until when the panes were watched.
                self.feed(Input::Tick);
                self.publish();
                return self.journal.checkpoint(&self.engine);
            }
            let first = match self.timeout() {
                Some(timeout) => messages.recv_timeout(timeout).ok(),
                None => messages.recv().ok(),
            };
            // One fdatasync serves all that has queued up.
            first.into_iter().chain(messages.try_iter().take(QUEUE)).for_each(|message| self.take(message));
        }
    }

    /// A shutdown may end the agents next, so whatever a late or lost notification has hidden must be read first.
    fn look_once_more(&mut self, messages: &Receiver<Message>) {
        let deadline = Instant::now() + LAST_LOOK_TIMEOUT;
        let mut unanswered = 1 + usize::from(self.calls.is_syncing);
        self.backlog.push_back(Job::Sync);
        while unanswered > 0 {
            self.dispatch();
            match messages.recv_deadline(deadline) {
                Ok(Message::Reader(Answer::Synced)) => unanswered -= 1,
                Ok(message @ (Message::Reader(_) | Message::Report(_))) => self.take(message),
                // Callers and holders turn to the next daemon.
                Ok(_) => {}
                Err(_) => return,
            }
        }
    }

    fn timeout(&self) -> Option<Duration> {
        let until = |deadline| Duration::from_millis(u64::try_from(deadline - self.clock.now()).unwrap_or(0));
        let jobs = (!self.backlog.is_empty()).then_some(RETRY_JOBS);
        let journal = self.journal.error().map(|_| RETRY_JOURNAL);
        [self.engine.deadline().map(until), self.calls.timeout(), self.records.timeout(), jobs, journal]
            .into_iter()
            .flatten()
            .min()
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Reader(Answer::Input(input)) => {
                self.calls.counts.answered +=
                    u64::from(matches!(input, Input::Counted { .. } | Input::Searched { .. }));
                self.feed(input);
            }
            Message::Reader(Answer::Synced) => self.synced(),
            Message::Report(event) if self.engine.has_taken(&event) => {}
            Message::Report(event) => self.feed(Input::Host(event)),
            Message::Linked(holder, link) => {
                // What is queued already must not go out twice.
                let owed = self.engine.owed_to(&holder);
                self.requests.retain(|request| !owed.contains(request));
                self.requests.extend(owed);
                self.links.insert(holder, Some(link));
            }
            Message::Unlinked { holder, alive } => {
                self.links.remove(&holder);
                // One that lives asks to be adopted again.
                let pane = self.engine.holders().find(|(_, known)| **known == holder && !alive);
                if let Some(pane) = pane.map(|(pane, _)| pane.clone()) {
                    self.feed(Input::HolderLost { pane, holder });
                }
            }
            Message::Call(caller, call) => self.called(caller, call),
            Message::Reader(Answer::LogChanged(..)) => {}
            Message::Barrier(done) => {
                self.publish();
                let _ = self.journal.error().is_none().then(|| done.send(()));
            }
            Message::Left(id) => self.left(id),
            Message::Ring(holder) => self.tell(&holder, &ToHolder::Ring),
            Message::Stop { for_good } => self.stop(for_good),
        }
    }

    pub(super) fn stop(&mut self, for_good: bool) {
        if for_good {
            // Without the mark, holders start a new daemon, which harms nothing.
            let _ = std::fs::write(self.state.stopped(), "");
        }
        self.stopping = true;
    }

    pub(super) fn feed(&mut self, input: Input) {
        let effects = self.journal.step(&mut self.engine, Event { at: self.clock.now(), input });
        let reads = |request: &Request| {
            matches!(
                request,
                Request::WatchPlace(_) | Request::Follow { .. } | Request::WatchProcess { .. } | Request::Check { .. }
            )
        };
        self.calls.has_new_requests |= effects.requests.iter().any(reads);
        self.decisions.extend(effects.decisions);
        self.requests.extend(effects.requests);
    }

    pub(super) fn link(&mut self, holder: &HolderId) {
        let (directory, id, clock, sender) =
            (self.state.holder(holder), holder.clone(), self.clock, self.sender.clone());
        if !self.links.contains_key(holder)
            && start_thread(move || holder_links::follow(&directory, id, clock, &sender)).is_ok()
        {
            self.links.insert(holder.clone(), None);
        }
    }

    /// Makes the steps so far durable, and then tells followers and passes the requests on.
    pub(super) fn publish(&mut self) {
        self.journal.commit(&self.engine);
        for decision in std::mem::take(&mut self.decisions) {
            if let (What::Warning { reason }, true) = (&decision.what, self.warnings.len() < MAX_WARNINGS) {
                self.warnings.push(reason.clone());
            }
            self.calls.broadcast(|| Reply::Decision(decision.clone()));
        }
        if self.requests.iter().any(|request| matches!(request, Request::Show { .. })) {
            self.calls.broadcast(|| Reply::Changed);
        }
        for request in std::mem::take(&mut self.requests) {
            match request {
                Request::HangUp(holder) => {
                    let directory = self.state.holder(&holder);
                    let _ = start_thread(move || holder_links::hang_up(&directory));
                }
                Request::Remember(record) => self.records.remember(*record),
                Request::Forget(holder) => self.records.forget(holder),
                Request::Show { holder, state } => self.tell(&holder, &ToHolder::Show(state)),
                Request::Type { holder, agent, ticket } => {
                    self.typing(agent, ticket).into_iter().for_each(|it| self.tell(&holder, &ToHolder::Type(it)))
                }
                // An alert that finds the queue full would be merged with the rest anyway.
                Request::Alert { decision, holder, is_focused } => {
                    drop(self.workers.alerts.try_send(Alert { decision: *decision, holder, is_focused }))
                }
                Request::File(stamp, filing) => drop(self.workers.store_jobs.send(StoreJob::File(stamp, filing))),
                Request::Locate(directory) => drop(self.workers.store_jobs.send(StoreJob::Locate(directory))),
                Request::Count { .. } | Request::Search { .. } => {
                    self.calls.counts.asked += u64::from(self.workers.counts.send(request).is_ok());
                }
                Request::Unfollow(_) => {
                    let _ = self.workers.counts.send(request.clone());
                    self.backlog.push_back(Job::Request(request));
                }
                request => self.backlog.push_back(Job::Request(request)),
            }
        }
        self.records.carry_out(&self.state, &self.engine, self.journal.error().is_none());
    }

    fn tell(&self, holder: &HolderId, message: &ToHolder) {
        self.links.get(holder).into_iter().flatten().for_each(|link| holder_links::tell(link, message));
    }

    /// Never blocks: the reader may itself be waiting to send.
    fn dispatch(&mut self) {
        while let Some(job) = self.backlog.pop_front() {
            if let Err(refused) = self.workers.jobs.try_send(job) {
                return self.backlog.push_front(refused.into_inner());
            }
        }
    }
}
