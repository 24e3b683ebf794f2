//! One world's state, and the passing of its time.

use std::collections::BTreeMap;

use fastrand::Rng;
use paneward_engine::{Activity, Engine, Input, Location, Millis, Place, Process, Time};

use super::daemon::Daemon;
use super::plan::{Act, Ask, Deed, Plan, Seat, Victim, pick};
use super::projections::Projections;
use super::reader::Target;
use super::tally::{Fault, Tally};
use super::truth::{Conversation, Line, LineId, User, UserId};
use crate::Entry;
use crate::invariants::Invariants;

const EPOCH: Time = Time(1_784_970_000_000);
/// Longer than any turn together with the engine's longest timeout.
const QUIET: Millis = 300_000;

pub(super) enum Happening {
    Act(Act),
    Ready(UserId, Process),
    Begin(LineId),
    Progress(LineId),
    Approve(LineId),
    End(LineId),
    Say(UserId, Process, Activity),
    /// A holder's reports, up to this many, reach the daemon.
    Reports(UserId, usize),
    /// These three die with the daemon that they are numbered for.
    Notice(u32, Target),
    ReaderWorks(u32),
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
    pub daemon: Daemon,
    /// A death that waits for so many steps of the engine.
    pub doom: Option<(u8, UserId, Victim, Millis)>,
    pub projections: Projections,
    pub invariants: Invariants,
    pub failure: Option<String>,
    trace: blake3::Hasher,
}

impl<'a> World<'a> {
    pub(super) fn new(plan: &Plan, engine: &'a mut Engine, tally: &'a mut Tally, sink: Sink<'a>) -> Self {
        let tag = plan.seed as u32;
        let user = |(index, actor): (usize, &super::plan::Actor)| {
            let (kind, cwd) = (actor.model.kind(), ["/home/user/api", "/home/user/web"][usize::from(actor.folder % 2)]);
            let (home, cwd): (Location, Location) = (format!("/home/user/.{kind}").as_str().into(), cwd.into());
            User {
                actor: *actor,
                pane: format!("p{index}").as_str().into(),
                place: Place::of(kind, &home, &cwd).expect("every model is of an agent"),
                cwd,
                run: None,
                holder: None,
                has_held: Default::default(),
                owed: None,
                moved_at: EPOCH,
                bound: None,
                was_bound: Default::default(),
                was_fooled: false,
                has_gone_back: false,
                has_unrecorded_past: false,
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
            daemon: Daemon::default(),
            doom: None,
            projections: Projections::default(),
            failure: None,
            trace: blake3::Hasher::new(),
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
        for user in 0..self.users.len() {
            self.act(user, Deed::Ask(Ask::telling(user)));
            self.settle();
        }
        self.judge_at_the_end();
        (0..self.users.len()).for_each(|user| self.act(user, Deed::Close));
        self.settle();
        self.judge_what_is_left();
        let mut fingerprint = [0; 4];
        self.trace.finalize_xof().fill(&mut fingerprint);
        self.tally.fingerprint = self.tally.fingerprint.wrapping_add(u32::from_le_bytes(fingerprint));
        self.failure.map_or(Ok(()), Err)
    }

    fn settle(&mut self) {
        loop {
            let was_idle = self.agenda.is_empty();
            self.pass(QUIET);
            if was_idle && self.agenda.is_empty() || self.failure.is_some() {
                return;
            }
        }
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
            Happening::Act(Act { actor, deed, .. }) => self.act(actor, deed),
            Happening::Ready(user, process) => self.become_ready(user, process),
            Happening::Begin(line) => self.begin_turn(line),
            Happening::Progress(line) => self.progress(line),
            Happening::Approve(line) => self.approve(line),
            Happening::End(line) => self.end_turn(line, self.lines[line].ask.outcome),
            Happening::Say(user, process, activity) => self.say_if_idle(user, process, activity),
            Happening::Reports(user, count) => self.pass_reports(user, count),
            Happening::Notice(number, target) if self.daemon.is(number) => self.noticed(target),
            Happening::ReaderWorks(number) if self.daemon.is(number) => self.reader_works(),
            Happening::Answer(number, input) if self.daemon.is(number) => self.feed(input),
            Happening::Notice(..) | Happening::ReaderWorks(_) | Happening::Answer(..) => {}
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
        let strikes = self.weather.contains(&fault) && self.dice.u8(..3) == 0;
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

    pub(super) fn trace(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.trace, value).expect("it is plain data");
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
