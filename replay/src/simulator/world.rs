//! One world's state, and the passing of its time.

use std::collections::BTreeMap;

use fastrand::Rng;
use paneward_engine::{Activity, Command, Engine, Input, Location, Millis, Process, SessionId, Time, agents};

use super::daemon::Daemon;
use super::hosts::Host;
use super::outages::Stop;
use super::plan::{Act, Ask, Deed, Plan, Seat, Victim, pick};
use super::projections::Projections;
use super::reader::Target;
use super::sending::Sender;
use super::storage::Journal;
use super::tally::{Fault, Tally};
use super::truth::{Conversation, HostId, Line, LineId, User, UserId};
use crate::Entry;
use crate::invariants::Invariants;

const EPOCH: Time = Time(1_784_970_000_000);
/// Longer than any turn together with the engine's longest timeout, and out of step with every timer.
const QUIET: Millis = 300_007;
/// Several days, which is longer than any span in a plan.
const MAX_QUIET_SPELLS: usize = 2_000;

pub(super) enum Happening {
    Act(Act),
    Ready(UserId, Process),
    Begin(LineId),
    Progress(LineId),
    Approve(LineId),
    End(LineId),
    Say(UserId, Process, Activity),
    /// A host's reports, up to this many, reach the daemon.
    Reports(HostId, usize),
    SaveReports(HostId),
    /// No daemon has started since the one with this number.
    Unwatched(u32),
    WatcherLeaves(HostId),
    LaunchSaved(HostId),
    Reconnect(UserId),
    Type(HostId, u64),
    SenderLeaves(u64),
    Stop(Stop),
    FreeDisk,
    /// These four die with the daemon that they are numbered for.
    Notice(u32, Target),
    ReaderWorks(u32),
    Count(u32, SessionId),
    Answer(u32, Input),
    StartDaemon,
}

/// Where a world is recorded, if anywhere.
pub(super) type Sink<'a> = Option<&'a mut dyn FnMut(Entry)>;

pub(super) struct World<'a> {
    pub engine: &'a mut Engine,
    pub tally: &'a mut Tally,
    pub sink: Sink<'a>,
    pub dice: Rng,
    /// Tells this world's names from those of another that the same engine has seen.
    pub tag: u32,
    pub weather: Vec<Fault>,
    /// The boot clock, which goes on during a suspend.
    pub now: Time,
    pub wall_ahead: Millis,
    /// Keyed by the time awake, so that a suspend puts everything off.
    agenda: BTreeMap<(Time, u64), Happening>,
    slept: Millis,
    pub serial: u32,
    pub events: u32,
    pub users: Vec<User>,
    pub conversations: Vec<Conversation>,
    pub lines: Vec<Line>,
    pub hosts: Vec<Host>,
    pub senders: Vec<Sender>,
    pub daemon: Daemon,
    pub journal: Journal,
    /// How long the shutdown that is under way takes. What users meant to do meanwhile is put off by as much.
    pub shutdown_lasts: Option<Millis>,
    /// The outage that ends a calm world has begun.
    pub is_in_last_outage: bool,
    /// The panes that have had a verdict in the review that is under way.
    pub reviewed: Vec<UserId>,
    /// A death that waits for so many steps of the engine.
    pub doom: Option<(u8, UserId, Victim, Millis)>,
    pub projections: Projections,
    pub invariants: Invariants,
    pub failure: Option<String>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        plan: &Plan,
        engine: &'a mut Engine,
        shares_engine: bool,
        tally: &'a mut Tally,
        sink: Sink<'a>,
    ) -> Self {
        let tag = plan.seed as u32;
        let user = |(index, actor): (usize, &super::plan::Actor)| {
            let (kind, cwd) = (actor.model.kind(), ["/home/user/api", "/home/user/web"][usize::from(actor.folder % 2)]);
            let (home, cwd): (Location, Location) = (format!("/home/user/.{kind}").as_str().into(), cwd.into());
            User {
                actor: *actor,
                pane: format!("p{index}").as_str().into(),
                place: agents::session_folder(kind, &home, &cwd).expect("every model is of an agent"),
                cwd,
                run: None,
                left_entry: None,
                host: None,
                launches: 0,
                has_held: Default::default(),
                owed: None,
                moved_at: EPOCH,
                bound: None,
                was_bound: Default::default(),
                knows_of_loss: false,
                is_closing: false,
                is_unconfirmed: false,
                has_only_opened: false,
                was_opening_seen: false,
                is_fooled: false,
                fooled_until: Time::default(),
                has_gone_back: false,

                unrecorded_until: Time::default(),
            }
        };
        Self {
            now: engine.now().max(EPOCH) + 1_000,
            invariants: Invariants::of(engine),
            engine,
            tally,
            sink,
            dice: Rng::with_seed(plan.seed),
            tag,
            weather: plan.weather.clone(),
            wall_ahead: 0,
            agenda: BTreeMap::new(),
            slept: 0,
            serial: 0,
            events: 0,
            users: plan.actors.iter().enumerate().map(user).collect(),
            conversations: Vec::new(),
            lines: Vec::new(),
            hosts: Vec::new(),
            senders: Vec::new(),
            daemon: Daemon::default(),
            journal: Journal::of(plan, shares_engine),
            shutdown_lasts: None,
            is_in_last_outage: false,
            reviewed: Vec::new(),
            doom: None,
            projections: Projections::default(),
            failure: None,
        }
    }

    /// The error is the first promise that was broken.
    pub(super) fn live(mut self, plan: &Plan) -> Result<(), String> {
        self.start_daemon();
        plan.acts.iter().for_each(|act| self.after(act.at, Happening::Act(*act)));
        self.pass(plan.acts.last().map_or(0, |act| act.at) + 1);
        self.doom = None;
        self.settle();
        self.weather.clear();
        self.note(|_| "The faults stop.".into());
        self.look_at_keyless_panes();
        self.judge_at_rest();

        self.restore(false);
        self.settle();
        self.judge_restored();
        if plan.ends_early {
            return self.failure.map_or(Ok(()), Err);
        }
        for user in 0..self.users.len() {
            self.act(user, Deed::Ask(Ask::telling(user)));
            self.settle();
        }
        self.judge_at_the_end();
        if plan.is_calm() {
            self.live_through_last_outage();
        }
        self.close_every_pane();
        self.judge_what_is_left();
        self.failure.map_or(Ok(()), Err)
    }

    /// A calm world ends with one power cut or shutdown, so that a false alarm shows.
    fn live_through_last_outage(&mut self) {
        self.is_in_last_outage = true;
        let victim = pick(&mut self.dice, &[Victim::Machine, Victim::SlowShutdown]);
        self.kill(0, victim, 40_000);
        self.settle();
        self.restore(false);
        self.settle();
    }

    fn close_every_pane(&mut self) {
        for user in 0..self.users.len() {
            self.act(user, Deed::Close);
        }
        // A pane that was found only in its record may have been given another name.
        for view in self.engine.views() {
            if self.user_of(&view.name).is_none() {
                self.feed(Input::Command(Command::Close { pane: view.name }));
            }
        }
        self.settle();
    }

    fn settle(&mut self) {
        for _ in 0..MAX_QUIET_SPELLS {
            let was_idle = self.agenda.is_empty();
            self.pass(QUIET);
            self.doom = None;
            if was_idle && self.agenda.is_empty() || self.failure.is_some() {
                return;
            }
        }
        self.fail("the world never comes to rest: something keeps happening".into());
    }

    pub(super) fn pass(&mut self, span: Millis) {
        let end = self.now - self.slept + span;
        while self.failure.is_none() {
            let planned = self.agenda.first_key_value().map(|((at, _), _)| *at);
            let tick = self.deadline().map(|at| at - self.slept);
            let Some(next) = planned.into_iter().chain(tick).min().filter(|next| *next <= end) else { break };
            self.now = self.now.max(next + self.slept);
            match self.agenda.first_entry().filter(|_| planned == Some(next)).map(|first| first.remove()) {
                Some(happening) => self.happen(happening),
                None => self.feed(Input::Tick),
            }
            if let Some((_, user, victim, away)) = self.doom.take_if(|(steps, ..)| *steps == 0) {
                self.kill(user, victim, away);
            }
        }
        self.now = self.now.max(end + self.slept);
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Act(act) => match self.shutdown_lasts {
                Some(span) => self.after(span, Happening::Act(act)),
                None => self.act(act.actor, act.deed),
            },
            Happening::Ready(user, process) => self.become_ready(user, process),
            Happening::Begin(line) => self.begin_turn(line),
            Happening::Progress(line) => self.progress(line),
            Happening::Approve(line) => self.approve(line),
            Happening::End(line) => self.end_turn(line, self.lines[line].ask.outcome),
            Happening::Say(user, process, activity) => self.say_if_idle(user, process, activity),
            Happening::Reports(host, count) => self.pass_reports(host, count),
            Happening::SaveReports(host) => self.save_reports(host),
            Happening::Unwatched(starts) => self.report_unwatched(starts),
            Happening::WatcherLeaves(host) => self.end_watcher(host),
            Happening::LaunchSaved(host) => self.launch_record_written(host),
            Happening::Reconnect(user) => self.reconnect(user),
            Happening::Type(host, ticket) => self.type_for_sender(host, ticket),
            Happening::SenderLeaves(ticket) => self.sender_leaves(ticket),
            Happening::Stop(stop) => self.stop(stop),
            Happening::FreeDisk => self.free_disk(),
            Happening::Count(number, session) if self.daemon.is(number) => self.count_messages(session),
            Happening::Notice(number, target) if self.daemon.is(number) => self.noticed(target),
            Happening::ReaderWorks(number) if self.daemon.is(number) => self.reader_works(),
            Happening::Answer(number, input) if self.daemon.is(number) => self.take_answer(input),
            Happening::Notice(..) | Happening::ReaderWorks(_) | Happening::Count(..) | Happening::Answer(..) => {}
            Happening::StartDaemon => self.start_daemon(),
        }
    }

    pub(super) fn after(&mut self, span: Millis, happening: Happening) {
        let order = self.next_serial().into();
        self.agenda.insert((self.awake() + span, order), happening);
    }

    pub(super) fn awake(&self) -> Time {
        self.now - self.slept
    }

    pub(super) fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn suspend(&mut self, span: Millis) {
        self.tally.fault(Fault::Suspend);
        (self.slept, self.now) = (self.slept + span, self.now + span);
    }

    pub(super) fn strikes(&mut self, fault: Fault) -> bool {
        self.strikes_one_in(fault, 3)
    }

    pub(super) fn strikes_one_in(&mut self, fault: Fault, chances: u8) -> bool {
        let strikes = self.weather.contains(&fault) && self.dice.u8(..chances) == 0;
        if strikes {
            self.tally.fault(fault);
        }
        strikes
    }

    /// No time at all, unless the fault strikes.
    pub(super) fn delay(&mut self, fault: Fault, spans: &[Millis]) -> Millis {
        if self.strikes(fault) { pick(&mut self.dice, spans) } else { 0 }
    }

    pub(super) fn panes(&self) -> impl Iterator<Item = UserId> + use<> {
        let is_pane = |user: &UserId| self.users[*user].actor.seat != Seat::Stranger;
        (0..self.users.len()).filter(is_pane).collect::<Vec<_>>().into_iter()
    }

    pub(super) fn note(&mut self, words: impl FnOnce(&Self) -> String) {
        if let Some(note) = self.sink.is_some().then(|| words(self)) {
            self.sink.iter_mut().for_each(|sink| sink(Entry::Note(note.clone())));
        }
    }

    pub(super) fn fail(&mut self, failure: String) {
        if self.failure.is_none() {
            self.note(|_| format!("Broken: {failure}"));
            self.failure = Some(failure);
        }
    }
}
