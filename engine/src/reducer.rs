//! The reducer: routes each input, then lets every pane that it touched catch up with the facts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::filing::{Filing, Stamp};
use crate::identity::{Pending, Watch};
use crate::ledger;
use crate::links::Links;
use crate::log::Log;
use crate::pane::{Life, Occupant, Pane};
use crate::released::Released;
use crate::sending::MAX_SENDS;
use crate::shelf::Shelf;
use crate::verify::compare;
use crate::{
    AgentKind, Command, Decision, Event, Evidence, HolderId, HostEvent, Input, Millis, PaneName, Request,
    SessionFolder, SessionId, Time, What,
};

/// Raised whenever the same inputs may lead to other decisions, or the state changes its shape.
pub const RULES_VERSION: u32 = 3;
pub(crate) const MAX_PANES: usize = 4096;
/// A starting daemon has read every log and looked at every process by then.
const CATCHES_UP_WITHIN: Millis = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub struct Engine {
    pub(crate) now: Time,
    /// The `n` of the latest decision.
    decided: u64,
    pub(crate) panes: Shelf<PaneName, Pane>,
    pub(crate) logs: Shelf<SessionId, Log>,
    #[serde(with = "as_pairs")]
    pub(crate) places: BTreeMap<SessionFolder, Watch>,
    /// Holders whose reports, should they turn up again, must not bring a pane back.
    pub(crate) forgotten: VecDeque<HolderId>,
    pub(crate) released: Released,
    /// The last event before the daemon last started.
    pub(crate) last_outage: Time,
    pub(crate) last_start: Time,
    /// The last event of the latest earlier daemon that ran for long enough to look at every pane.
    pub(crate) watched_until: Time,
    /// The latest input was a tick, which is what a daemon feeds before a clean stop.
    has_just_ticked: bool,
    /// The last outage began with such a stop, as at a shutdown.
    pub(crate) was_stopped_cleanly: bool,
    /// When a daemon last found that steps were missing from the journal.
    pub(crate) records_damaged_at: Time,
    pub(crate) looked_at_keyless_panes: Time,
    pub(crate) links: Links,
    /// The lines so far of a ledger that is being read.
    pub(crate) ledger: Vec<ledger::Fields>,
    pub(crate) unfiled: VecDeque<(Stamp, Filing)>,
    pub(crate) filings: u64,
    pub(crate) warned: Vec<String>,
    timers: BTreeSet<(Time, PaneName)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub decisions: Vec<Decision>,
    pub requests: Vec<Request>,
}

/// Why a command or a new pane is turned down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    UnknownPane(PaneName),
    BadName(PaneName),
    NameInUse(PaneName),
    TooManyPanes(usize),
    NoAgent(PaneName),
    /// Another pane's own process names that conversation.
    HeldBy(PaneName),
    TooManySends(PaneName),
}

impl Engine {
    pub fn step(&mut self, event: Event) -> Effects {
        if let Input::DriverStarted = event.input {
            // A daemon that dies as it starts has not caught up with what happened before it.
            if self.now - self.last_start > CATCHES_UP_WITHIN {
                self.watched_until = self.now;
            }
            (self.last_outage, self.last_start) = (self.now, self.now.max(event.at));
            self.was_stopped_cleanly = self.has_just_ticked;
        }
        self.has_just_ticked = matches!(event.input, Input::Tick);
        self.now = self.now.max(event.at);
        let mut step = Step { now: self.now, engine: self, out: Effects::default(), stirred: Vec::new() };
        step.route(event.input);
        step.settle();
        let decisions = std::mem::take(&mut step.out.decisions);
        decisions.iter().for_each(|decision| step.alert(decision));
        Effects { decisions, ..step.out }
    }

    /// When the driver must send a tick, if no other event comes first.
    pub fn deadline(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Nothing waits to be located or filed.
    pub fn is_filed(&self) -> bool {
        self.unfiled.is_empty() && self.links.unanswered().is_empty()
    }

    /// It has no pane, and follows nothing.
    pub fn is_empty(&self) -> bool {
        self.panes.is_empty() && self.logs.is_empty() && self.places.is_empty() && self.timers.is_empty()
    }

    pub fn decided(&self) -> u64 {
        self.decided
    }

    /// Keeps the counters from falling behind a decision that was announced. That could happen
    /// only where the journal is damaged, or was written under other rules.
    pub fn honour(&mut self, decision: &Decision) {
        self.decided = self.decided.max(decision.n);
        if let (What::TurnEnded { seq, .. }, Some(name)) = (&decision.what, &decision.pane)
            && let Some(pane) = self.panes.get_mut(name)
        {
            pane.seq = pane.seq.max(*seq);
        }
        // Its launch record has gone, so it could never be restored.
        if let (What::PaneClosed, Some(name)) = (&decision.what, &decision.pane)
            && self.panes.get(name).is_some_and(|pane| matches!(pane.life, Life::Down { .. }))
        {
            self.panes.remove(name);
            self.timers.retain(|(_, pane)| pane != name);
        }
    }

    pub fn admit(&self, command: &Command) -> Result<(), Refusal> {
        let find = |name: &PaneName| self.panes.get(name).ok_or_else(|| Refusal::UnknownPane(name.clone()));
        match command {
            Command::Bind { pane, session } => {
                let place = find(pane)?.occupant.as_ref().and_then(|occupant| occupant.place.as_ref());
                place.ok_or_else(|| Refusal::NoAgent(pane.clone()))?;
                match self.owner(session) {
                    Some((owner, Evidence::Process)) if owner != pane => Err(Refusal::HeldBy(owner.clone())),
                    _ => Ok(()),
                }
            }
            Command::Close { pane }
            | Command::Relaunch { pane }
            | Command::HandOver { pane }
            | Command::Hold { pane, .. } => find(pane).map(drop),
            Command::Send { pane, .. } => match find(pane)? {
                it if it.is_running() && it.active().is_none() => Err(Refusal::NoAgent(pane.clone())),
                it if it.sends.len() >= MAX_SENDS => Err(Refusal::TooManySends(pane.clone())),
                _ => Ok(()),
            },
            Command::Unsend { pane, .. } => find(pane).map(drop),
            Command::Review { panes } => panes.iter().try_for_each(|pane| find(pane).map(drop)),
            Command::Capture | Command::Verify { .. } | Command::Recount | Command::Restore { .. } => Ok(()),
        }
    }

    /// Names a new pane. A pane that is down lends its name, and so comes back.
    pub fn name_pane(
        &self,
        wanted: Option<PaneName>,
        agent: AgentKind,
        promised: &[PaneName],
    ) -> Result<PaneName, Refusal> {
        let numbered = (1..=usize::MAX).map(|n| PaneName::from(format!("{agent}-{n}").as_str()));
        let mut free = numbered.filter(|name| !self.panes.contains_key(name) && !promised.contains(name));
        let name = wanted.or_else(|| free.next()).unwrap_or_default();
        match self.panes.get(&name) {
            _ if !name.is_valid() => Err(Refusal::BadName(name)),
            _ if promised.contains(&name) => Err(Refusal::NameInUse(name)),
            Some(pane) if !pane.intake.ended => Err(Refusal::NameInUse(name)),
            None if self.panes.len() + promised.len() >= MAX_PANES => Err(Refusal::TooManyPanes(MAX_PANES)),
            _ => Ok(name),
        }
    }

    /// Lets a driver spare the journal a report that a holder sends again.
    pub fn has_taken(&self, event: &HostEvent) -> bool {
        let intake = self.panes.get(&event.pane).map(|pane| &pane.intake);
        intake.is_some_and(|intake| intake.holder == event.holder && event.n <= intake.taken)
    }

    /// The holders that are believed to be alive.
    pub fn holders(&self) -> impl Iterator<Item = (&PaneName, &HolderId)> {
        let alive = self.panes.values().filter(|pane| !pane.intake.ended);
        alive.map(|pane| (&pane.name, &pane.intake.holder))
    }

    /// What a holder may have missed while it had no link.
    pub fn owed_to(&self, holder: &HolderId) -> Vec<Request> {
        let Some(pane) = self.panes.values().find(|pane| !pane.intake.ended && pane.holder == *holder) else {
            return Vec::new();
        };
        let show = Request::Show { holder: holder.clone(), state: pane.state() };
        std::iter::once(show).chain(pane.unanswered_request_to_type()).collect()
    }

    /// The running pane that is bound to a conversation.
    pub fn pane_of(&self, session: &SessionId) -> Option<&PaneName> {
        self.logs.get(session)?.owner.as_ref()
    }

    pub(crate) fn log(&self, session: &SessionId) -> Option<&Log> {
        self.logs.get(session)
    }

    pub(crate) fn owner(&self, session: &SessionId) -> Option<(&PaneName, Evidence)> {
        let pane = self.panes.get(self.pane_of(session)?)?;
        Some((&pane.name, pane.active()?.binding.as_ref()?.evidence))
    }
}

/// One step in progress.
pub(crate) struct Step<'a> {
    pub engine: &'a mut Engine,
    pub now: Time,
    out: Effects,
    /// Panes that may have something to conclude, the next one last. Most steps have one.
    stirred: Vec<PaneName>,
}

impl Step<'_> {
    pub(crate) fn decide(&mut self, pane: &PaneName, what: What) {
        self.announce(Some(pane.clone()), what);
    }

    pub(crate) fn announce(&mut self, pane: Option<PaneName>, what: What) {
        self.engine.decided = self.engine.decided.saturating_add(1);
        self.out.decisions.push(Decision { n: self.engine.decided, at: self.now, pane, what });
    }

    pub(crate) fn request(&mut self, request: Request) {
        self.out.requests.push(request);
    }

    pub(crate) fn stir(&mut self, pane: PaneName) {
        if let Err(index) = self.stirred.binary_search_by(|other| pane.cmp(other)) {
            self.stirred.insert(index, pane);
        }
    }

    /// Lends a pane out of the engine, so that `change` may touch both.
    pub(crate) fn with_pane(&mut self, name: &PaneName, change: impl FnOnce(&mut Self, &mut Pane)) {
        if let Some(mut loan) = self.engine.panes.lend(name) {
            change(self, &mut loan.value);
            self.engine.panes.take_back(loan);
            self.stir(name.clone());
        }
    }

    /// Likewise for the pane's agent, unless only its identity is left.
    pub(crate) fn with_occupant(&mut self, name: &PaneName, change: impl FnOnce(&mut Self, &mut Pane, &mut Occupant)) {
        self.with_pane(name, |step, pane| step.on_occupant(pane, change));
    }

    pub(crate) fn on_occupant(&mut self, pane: &mut Pane, change: impl FnOnce(&mut Self, &mut Pane, &mut Occupant)) {
        if let Some(mut occupant) = pane.occupant.take_if(|occupant| !occupant.is_retired()) {
            change(self, pane, &mut occupant);
            pane.occupant = Some(occupant);
        }
    }

    fn route(&mut self, input: Input) {
        match input {
            Input::Tick => {}
            Input::DriverStarted => self.ask_again(),
            Input::Host(event) => self.host_reported(event),
            Input::HolderLost { pane, holder } => self.holder_lost(pane, holder),
            Input::Listed { place, sessions, outsiders } => self.listed(&place, sessions, outsiders),
            Input::Sighted { place, sighting } => self.sighted(&place, sighting),
            Input::Read(batch) => self.log_read(batch),
            Input::LogLost { session, attachment, reason } => self.log_lost(&session, attachment, reason),
            Input::Claimed { pane, claim } => {
                self.with_occupant(&pane, |step, pane, agent| step.claimed(pane, agent, claim))
            }
            Input::Checked { pane, asked } => self.with_pane(&pane, |_, pane| {
                if pane.checking.take_if(|waiting| *waiting == asked).is_some() {
                    pane.checked = asked;
                }
            }),
            Input::Counted { session, messages } => self.counted(&session, messages),
            Input::Filed(up_to) => self.filed(up_to),
            Input::Wrote(writes) => self.wrote(writes),
            Input::Located { directory, worktree } => self.located(directory, worktree),
            Input::LedgerLine(fields) => self.ledger_line(fields),
            Input::LedgerEnded => self.ledger_ended(),
            Input::Searched { pane, since, found } => {
                self.with_pane(&pane, |step, pane| step.searched(pane, since, found.as_deref()))
            }
            Input::RecordFound(record) => self.record_found(record),
            Input::RecordsDamaged => self.records_damaged(),
            Input::Command(command) => self.command(command),
            Input::Warning(reason) => self.announce(None, What::Warning { reason }),
        }
    }

    fn command(&mut self, command: Command) {
        if self.engine.admit(&command).is_err() {
            return;
        }
        match command {
            Command::Bind { pane, session } => self.with_pane(&pane, |step, pane| step.bind_by_hand(pane, session)),
            Command::Close { pane } => self.with_pane(&pane, Self::close),
            Command::Capture => self.capture(),
            Command::Verify { before } => self.announce_verdicts(&compare(&before, &self.engine.snapshot())),
            Command::Send { pane, ticket, is_command } => {
                self.with_pane(&pane, |step, pane| step.queue_send(pane, ticket, is_command))
            }
            Command::Unsend { pane, ticket } => {
                self.with_pane(&pane, |_, pane| pane.sends.retain(|send| send.ticket != ticket))
            }
            Command::Recount => self.recount(),
            Command::Review { panes } => self.announce_verdicts(&self.engine.review(&panes)),
            Command::Restore { surveys, is_dry_run } => self.plan_restore(surveys, is_dry_run),
            Command::Relaunch { pane } => self.with_pane(&pane, |step, pane| step.relaunch(pane, false)),
            Command::HandOver { pane } => self.with_pane(&pane, |step, pane| step.relaunch(pane, true)),
            Command::Hold { pane, obstacle } => self.with_pane(&pane, |step, pane| step.hold(pane, obstacle)),
        }
    }

    /// Logs come first: a turn that ended in one conversation precedes the switch to the next.
    fn ask_again(&mut self) {
        let engine = &mut *self.engine;
        self.out.requests.extend(engine.logs.iter().filter_map(|(session, log)| log.follow(session)));
        self.out
            .requests
            .extend(engine.unfiled.iter().map(|(stamp, filing)| Request::File(*stamp, Box::new(filing.clone()))));
        self.out.requests.extend(engine.links.unanswered().into_iter().map(Request::Locate));
        engine.warned.clear();
        engine.ledger.clear();
        for (place, watch) in engine.places.iter_mut().filter(|(_, watch)| watch.is_watched()) {
            watch.listed = false;
            self.out.requests.push(Request::WatchPlace(place.clone()));
        }
        for pane in engine.panes.values_mut() {
            pane.checking = None;
            pane.orphan_sends(self.now);
            for occupant in pane.occupants_mut() {
                if let Some(key) = &mut occupant.key_with_other_purpose {
                    key.skip_outage(engine.last_start - engine.last_outage);
                }
                occupant.history.forget_request();
                occupant.rival_search.forget_request();
            }
            self.out.requests.extend(pane.record.clone().map(Request::Remember));
            self.out.requests.extend(pane.active().map(|occupant| occupant.watch_process(pane)));
            let has_idle_watcher = matches!(pane.life, Life::Down { .. }) && !pane.intake.ended;
            if pane.closing && pane.is_running() || has_idle_watcher {
                self.out.requests.push(Request::HangUp(pane.holder.clone()));
            }
        }
        self.stirred = engine.panes.keys().rev().cloned().collect();
    }

    fn settle(&mut self) {
        let due = self.engine.timers.iter().take_while(|(time, _)| *time <= self.now);
        due.map(|(_, name)| name.clone()).collect::<Vec<_>>().into_iter().for_each(|name| self.stir(name));
        while let Some(name) = self.stirred.pop() {
            let Some(mut loan) = self.engine.panes.lend(&name) else { continue };
            let pane = &mut *loan.value;
            self.advance(pane);
            self.advance_recovery(pane);
            self.keep_books(pane);
            self.keep_record(pane);
            self.advance_sends(pane);
            self.note_state(pane);
            self.schedule(pane);
            match pane.life {
                Life::Closed => drop(self.engine.panes.remove(&name)),
                _ => self.engine.panes.take_back(loan),
            }
        }
    }

    /// Draws every conclusion that the pane's present facts allow.
    fn advance(&mut self, pane: &mut Pane) {
        loop {
            self.on_occupant(pane, |step, pane, occupant| {
                step.advance_turns(pane, occupant);
                step.advance_identity(pane, occupant);
                step.note_silence(pane, occupant);
                step.ask_for_count(occupant);
            });
            if !self.advance_life(pane) {
                break;
            }
        }
        if self.departure_timeout(pane).is_some_and(|time| time <= self.now) {
            pane.departed = None;
        }
        pane.forget_displaced();
        let name = pane.name.clone();
        if let Some(occupant) = &mut pane.occupant {
            self.ask_for_count(occupant);
        }
        for occupant in pane.occupants_mut() {
            self.ask_for_rivals(&name, occupant);
        }
    }

    /// Asks for a forced read if one of the pane's timeouts has passed, or sets its timer.
    fn schedule(&mut self, pane: &mut Pane) {
        let wake = self
            .next_check(pane)
            .into_iter()
            .chain(pane.recovery.due.filter(|due| *due > self.now))
            .chain(pane.send_timeouts(self.now))
            .chain(self.departure_timeout(pane))
            .min()
            .filter(|_| pane.life != Life::Closed);
        if wake != pane.wake {
            if let Some(earlier) = std::mem::replace(&mut pane.wake, wake) {
                self.engine.timers.remove(&(earlier, pane.name.clone()));
            }
            self.engine.timers.extend(wake.map(|time| (time, pane.name.clone())));
        }
    }

    fn next_check(&mut self, pane: &mut Pane) -> Option<Time> {
        let occupant = pane.occupant.as_ref().filter(|_| pane.checking.is_none())?;
        let log = occupant.session().and_then(|session| self.engine.log(session));
        let timeouts = [
            pane.look_due,
            pane.life_timeout(),
            pane.intake.last_read,
            pane.proof_due(),
            pane.recovery.due,
            occupant.ripens,
        ]
        .into_iter()
        .flatten();
        let timeouts = timeouts.chain(occupant.pending.iter().flat_map(Pending::timeouts));
        let timeouts = timeouts.chain(occupant.binding_timeouts()).chain(occupant.turn_timeouts(pane, log));
        match timeouts.filter(|&time| time > pane.checked).min() {
            Some(time) if time <= self.now => {
                let (session, place) = (occupant.session().cloned(), occupant.place.clone());
                self.request(Request::Check { pane: pane.name.clone(), asked: self.now, session, place });
                pane.checking = Some(self.now);
                None
            }
            later => later,
        }
    }
}

/// JSON has no maps with structured keys.
mod as_pairs {
    use super::{BTreeMap, Deserialize, SessionFolder, Watch};

    pub fn serialize<S: serde::Serializer>(map: &BTreeMap<SessionFolder, Watch>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeMap<SessionFolder, Watch>, D::Error> {
        Vec::<(SessionFolder, Watch)>::deserialize(from).map(BTreeMap::from_iter)
    }
}
