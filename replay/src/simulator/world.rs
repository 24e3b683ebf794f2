//! The state of one world, and the helpers that all its parts use.

use fastrand::Rng;
use paneward_engine::{Engine, HolderId, Millis, PaneName, SessionId, Time};

use super::daemon::Daemon;
use super::faults::Fault;
use super::generate::{one_in, pick};
use super::hosts::Host;
use super::journal::Journal;
use super::ledger::ExpectedLedger;
use super::links::FileWrites;
use super::outages::PendingKill;
use super::plan::{Plan, Seat};
use super::schedule::TaskQueue;
use super::sending::Sender;
use super::tally::Tally;
use super::truth::{HostIndex, Line, Session, SessionIndex, User, UserIndex};
use crate::Entry;
use crate::invariants::Invariants;

/// No world starts before this time.
const EPOCH: Time = Time(1_784_970_000_000);

/// Where a world is recorded, if anywhere.
pub(super) type Sink<'a> = Option<&'a mut dyn FnMut(Entry)>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EngineUse {
    /// The engine serves this world alone.
    Exclusive,
    /// Other worlds run on the same engine, before or after this one.
    Shared,
}

pub(super) struct World<'a> {
    pub engine: &'a mut Engine,
    pub tally: &'a mut Tally,
    pub sink: Sink<'a>,
    pub rng: Rng,
    /// Part of every name, to keep them apart from those of other worlds on the same engine.
    pub tag: u32,
    last_serial: u32,
    /// The faults that may occur by chance at present.
    pub background_faults: Vec<Fault>,
    pub has_copies: bool,

    /// The boot clock, which goes on during a suspend.
    pub now: Time,
    /// How far the wall clock is ahead of the boot clock.
    pub wall_offset: Millis,
    /// How long the machine has been suspended in all.
    pub suspended_for: Millis,
    pub tasks: TaskQueue,

    pub users: Vec<User>,
    pub sessions: Vec<Session>,
    pub lines: Vec<Line>,
    pub hosts: Vec<Host>,
    pub senders: Vec<Sender>,
    pub daemon: Daemon,
    pub journal: Journal,

    pub pending_kill: Option<PendingKill>,
    /// How long the shutdown that is under way takes. What users meant to do meanwhile is put off by as much.
    pub shutdown_length: Option<Millis>,
    /// The outage that ends a calm world has begun.
    pub is_in_last_outage: bool,

    /// How many events this world has given to the engine.
    pub event_count: u32,
    /// The panes that have had a verdict in the review that is under way.
    pub reviewed: Vec<UserIndex>,
    pub file_writes: FileWrites,
    pub expected_ledger: ExpectedLedger,
    pub invariants: Invariants,
    /// The first promise that the engine broke.
    pub failure: Option<String>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        plan: &Plan,
        engine: &'a mut Engine,
        engine_use: EngineUse,
        tally: &'a mut Tally,
        sink: Sink<'a>,
    ) -> Self {
        let now = engine.now().max(EPOCH) + 1_000;
        let invariants = Invariants::of(engine);
        let users = plan.actors.iter().enumerate().map(|(index, actor)| User::new(index, *actor, EPOCH)).collect();
        Self {
            engine,
            tally,
            sink,
            rng: Rng::with_seed(plan.seed),
            tag: plan.seed as u32,
            last_serial: 0,
            background_faults: plan.background_faults.clone(),
            has_copies: plan.has_copies,
            now,
            wall_offset: 0,
            suspended_for: 0,
            tasks: TaskQueue::new(),
            users,
            sessions: Vec::new(),
            lines: Vec::new(),
            hosts: Vec::new(),
            senders: Vec::new(),
            daemon: Daemon::default(),
            journal: Journal::new(plan, engine_use),
            pending_kill: None,
            shutdown_length: None,
            is_in_last_outage: false,
            event_count: 0,
            reviewed: Vec::new(),
            file_writes: FileWrites::default(),
            expected_ledger: ExpectedLedger::default(),
            invariants,
            failure: None,
        }
    }

    pub(super) fn wall_clock(&self) -> Time {
        self.now + self.wall_offset
    }

    /// Returns a number that is greater than any that this world has used before.
    pub(super) fn next_serial(&mut self) -> u32 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Decides by chance whether a background fault occurs now, and counts it if so.
    pub(super) fn fault_occurs(&mut self, fault: Fault) -> bool {
        self.fault_occurs_one_in(fault, 3)
    }

    pub(super) fn fault_occurs_one_in(&mut self, fault: Fault, times: u8) -> bool {
        let occurs = self.background_faults.contains(&fault) && one_in(&mut self.rng, times);
        if occurs {
            self.tally.count_fault(fault);
        }
        occurs
    }

    /// Returns one of `delays` if the fault occurs, and otherwise 0.
    pub(super) fn fault_delay(&mut self, fault: Fault, delays: &[Millis]) -> Millis {
        if self.fault_occurs(fault) { pick(&mut self.rng, delays) } else { 0 }
    }

    /// All users but the strangers.
    pub(super) fn pane_users(&self) -> Vec<UserIndex> {
        (0..self.users.len()).filter(|user| self.users[*user].actor.seat != Seat::Stranger).collect()
    }

    pub(super) fn find_user(&self, pane: &PaneName) -> Option<UserIndex> {
        self.users.iter().position(|user| user.pane == *pane)
    }

    pub(super) fn find_session(&self, id: &SessionId) -> Option<SessionIndex> {
        self.sessions.iter().position(|session| session.id == *id)
    }

    pub(super) fn find_host(&self, id: &HolderId) -> Option<HostIndex> {
        self.hosts.iter().position(|host| host.id == *id)
    }

    /// The users whose agents have this session open.
    pub(super) fn writers(&self, session: SessionIndex) -> impl Iterator<Item = UserIndex> {
        (0..self.users.len()).filter(move |user| self.users[*user].has_open(session))
    }

    /// What the notes of a recording call this user.
    pub(super) fn name_of(&self, user: UserIndex) -> String {
        match self.users[user].actor.seat {
            Seat::Stranger => format!("Stranger {user}"),
            _ => format!("Pane {}", self.users[user].pane),
        }
    }

    /// Adds a note to the recording. The text is made only if the world is being recorded.
    pub(super) fn note(&mut self, make_text: impl FnOnce(&Self) -> String) {
        if self.sink.is_none() {
            return;
        }
        let text = make_text(self);
        if let Some(sink) = &mut self.sink {
            sink(Entry::Note(text));
        }
    }

    /// Records that the engine has broken a promise. Only the first failure is kept, and it stops the world.
    pub(super) fn fail(&mut self, failure: String) {
        if self.failure.is_none() {
            self.note(|_| format!("Broken: {failure}"));
            self.failure = Some(failure);
        }
    }
}
