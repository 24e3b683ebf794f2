//! Panes start and end, and agents come and go in them.

use crate::departure::{REMEMBERED_FOR, SHELL_OUTLIVES};
use crate::ledger::Bookkeeping;
use crate::pane::{Intake, Life, Occupant, Pane, Presence};
use crate::reducer::{MAX_PANES, Step};
use crate::{
    Activity, Evidence, Exit, HolderId, HostEvent, Key, LastClaim, Millis, Occupancy, Outcome, PaneName, Report,
    Request, SubmitKind, Time, What,
};

/// A daemon has looked for every holder this long after its start.
pub(crate) const STARTING: Millis = 2_500;
/// Many agents that end together cause one look at the others in this time.
const LOOKS_APART: Millis = 1_000;
const MAX_FORGOTTEN_HOLDERS: usize = 256;
/// Past this, keys that wait behind a last read are dropped.
const MAX_HELD_REPORTS: usize = 4096;

impl Pane {
    fn is_handing_over_from(&self, holder: &HolderId) -> bool {
        let has_reported = self.holder == *holder || self.intake.held.iter().any(|event| event.holder == *holder);
        has_reported && self.intake.holder != *holder
    }

    pub(crate) fn life_timeout(&self) -> Option<Time> {
        match self.occupant.as_ref()?.presence {
            Presence::Gone { read_at, .. } => Some(read_at),
            Presence::Retired { at } if self.is_running() => Some(at + SHELL_OUTLIVES),
            _ => None,
        }
    }
}

impl Occupant {
    pub(crate) fn watch_process(&self, pane: &Pane) -> Request {
        let Self { agent, process, .. } = *self;
        Request::WatchProcess {
            pane: pane.name.clone(),
            agent,
            home: self.home.clone(),
            process,
            last_claim: LastClaim {
                process: self.claim.as_ref().map_or(process, |claim| claim.process),
                at: self.claimed_at.max(self.started),
            },
            needs_outsiders: !pane.shows_keys,
        }
    }
}

impl Step<'_> {
    pub(crate) fn host_reported(&mut self, mut event: HostEvent) {
        let is_start = matches!(event.report, Report::Started { .. });
        if is_start && self.engine.forgotten.contains(&event.holder) {
            // A starting daemon has yet to say whether the journal that closed the pane is whole. Its record settles that.
            if self.now - self.engine.last_start > STARTING {
                self.request(Request::Forget(event.holder));
            }
            return;
        }
        let name = event.pane.clone();
        // An earlier holder sends its reports again to a new daemon until the pane has been handed to the next one.
        if self.engine.panes.get(&name).is_some_and(|pane| pane.is_handing_over_from(&event.holder)) {
            return;
        }
        let known = self.engine.panes.get(&name).map(|pane| &pane.intake);
        if is_start && known.is_none_or(|intake| intake.holder != event.holder) {
            if !known.map_or(self.engine.panes.len() < MAX_PANES, |intake| intake.ended) {
                let reason = format!("a new pane named {name} is not tracked: the name is in use, or all panes are");
                return self.announce(None, What::Warning { reason });
            }
            let pane = self.engine.panes.get_or_insert_with(name.clone(), Pane::default);
            pane.name = name.clone();
            let held = std::mem::take(&mut pane.intake.held);
            pane.intake = Intake { holder: event.holder.clone(), taken: 0, ended: false, held, last_read: None };
        }
        let Some(Pane { intake, .. }) = self.engine.panes.get_mut(&name) else { return };
        if intake.holder != event.holder || event.n <= intake.taken || intake.ended {
            return;
        }
        intake.taken = event.n;
        intake.ended = matches!(event.report, Report::Exited { .. } | Report::Left { .. });
        event.at = event.at.min(self.now);
        if intake.held.len() < MAX_HELD_REPORTS || is_start || intake.ended {
            intake.held.push_back(event);
        }
        self.stir(name);
    }

    pub(crate) fn holder_lost(&mut self, pane: PaneName, holder: HolderId) {
        let Some(intake) = self.engine.panes.get(&pane).map(|pane| &pane.intake) else { return };
        let report = Report::Exited { exit: None, key_age: None, hung_up: false };
        // One that a starting daemon misses may have died at any time since the last one did.
        let at = if self.now - self.engine.last_start <= STARTING { self.engine.last_outage } else { self.now };
        self.host_reported(HostEvent { pane, holder, n: intake.taken.saturating_add(1), at, report });
    }

    pub(crate) fn close(&mut self, pane: &mut Pane) {
        pane.closing = true;
        match pane.life {
            Life::Running => self.request(Request::HangUp(pane.holder.clone())),
            Life::Down { exit } => pane.life = Life::Ending { exit, quit: true },
            Life::Departed { .. } => self.request(Request::HangUp(pane.holder.clone())),
            Life::Ending { .. } | Life::Closed => {}
        }
    }

    /// Takes the pane one stage further, and says whether it could.
    pub(crate) fn advance_life(&mut self, pane: &mut Pane) -> bool {
        if let Some(occupant @ &Occupant { presence: Presence::Gone { at, read_at }, .. }) = pane.occupant.as_deref() {
            let is_read = pane.checked >= read_at && self.has_read_everything(&pane.name, occupant);
            if is_read {
                self.on_occupant(pane, |step, pane, occupant| match step.unseen_switch(occupant) {
                    Some(switch) => step.take_unseen_switch(pane, occupant, switch),
                    None => step.retire(pane, occupant, at),
                });
            }
            return is_read;
        }
        if let Life::Ending { exit, quit } = pane.life {
            self.end(pane, exit, quit);
        } else if self.is_reading_before_switch(pane) {
            return false;
        } else if let Some(event) = pane.intake.held.pop_front() {
            self.apply(pane, event);
        } else if let Some(record) = pane.found_record.take() {
            self.update_from_record(pane, &record);
        } else {
            return self.return_to_shell(pane, pane.checked);
        }
        true
    }

    fn apply(&mut self, pane: &mut Pane, HostEvent { holder, at, report, .. }: HostEvent) {
        if matches!(report, Report::Key(_) | Report::Occupied(_)) {
            pane.note_use();
        }
        if let (Report::Key(key), Some(occupant)) = (&report, &mut pane.occupant) {
            occupant.note_purpose_of_key(key, at, pane.last_end);
        }
        match report {
            // The pane went down as its agent ended, and only its watcher was left.
            Report::Left { .. } | Report::Exited { .. } if matches!(pane.life, Life::Down { .. } | Life::Closed) => {}
            Report::Started { pid, cwd, shows_keys } => {
                let earlier = std::mem::replace(&mut pane.holder, holder);
                if matches!(pane.life, Life::Down { .. }) {
                    self.forget(earlier);
                    pane.note_return();
                }
                (pane.pid, pane.cwd, pane.shows_keys) = (pid, cwd, shows_keys);
                (pane.life, pane.closing, pane.occupant, pane.is_focused) = (Life::Running, false, None, false);
                pane.departed = None;
                pane.is_launch_unsaved = false;
                self.decide(&pane.name, What::PaneStarted { pid });
            }
            Report::Occupied(occupancy) => self.occupy(pane, occupancy, at),
            Report::Vacated => {
                pane.accept_return();
                self.vacate(pane, at);
            }
            Report::Ready => {
                self.on_occupant(pane, |_, _, occupant| occupant.ready_at = occupant.ready_at.or(Some(at)))
            }
            Report::Typed { ticket, is_typed } => self.typed(pane, ticket, is_typed, at),
            Report::Attention(attention) => {
                pane.attend(attention);
                self.request(Request::Show { holder: pane.holder.clone(), state: pane.state() });
            }
            Report::Departed { has_pane } => {
                pane.life = Life::Departed { has_pane };
                self.vacate(pane, at);
            }
            Report::Left { outlived_by } => {
                // A watcher that reports no departure was started by an earlier release, and waits only briefly.
                let enough = if pane.is_running() { SHELL_OUTLIVES } else { REMEMBERED_FOR };
                pane.life = Life::Ending { exit: None, quit: outlived_by >= enough && !pane.is_on_trial() };
                self.vacate(pane, at);
            }
            Report::WentOn => pane.user_went_on(),
            Report::LastKey { age } => self
                .on_occupant(pane, |step, _, occupant| occupant.was_quit = step.was_quit_in_shell(occupant, age, at)),
            Report::KeysMissed => self.on_occupant(pane, |_, _, occupant| {
                occupant.submitted = true;
                occupant.has_missed_keys = true;
            }),
            // Nobody switches conversation during a shutdown.
            Report::Unwatched if self.engine.was_stopped_cleanly => {}
            Report::Unwatched => self.on_occupant(pane, |_, _, occupant| occupant.was_unwatched = true),
            Report::LaunchSaved(is_saved) => pane.is_launch_unsaved = !is_saved,
            Report::Key(Key::Submit(submit)) => {
                if submit.kind != SubmitKind::Prompt {
                    pane.accept_return();
                }
                if submit.switch.is_some() {
                    pane.accept_switch();
                }
                self.on_occupant(pane, |step, pane, occupant| {
                    let switch = submit.switch.filter(|_| !occupant.was_blocked_at(at));
                    step.submitted(pane, occupant, submit, at);
                    switch.into_iter().for_each(|switch| step.asked_to_switch(pane, occupant, switch));
                });
            }
            Report::Key(Key::Interrupt) => {
                self.on_occupant(pane, |_, _, occupant| occupant.interrupts = [occupant.interrupts[1], at]);
            }
            Report::Status(activity) => self.on_occupant(pane, |step, pane, occupant| {
                // Taking over a lock that a killed process left behind causes no notification.
                if occupant.ready_at.is_none() && activity == Activity::Idle {
                    step.request(occupant.watch_process(pane));
                }
                occupant.reported(activity, at, pane.shows_keys);
            }),
            Report::Exited { exit, key_age, hung_up } => {
                // When a holder was lost is unknown, so that shows nothing about its shell.
                if exit.is_some() {
                    self.return_to_shell(pane, at);
                    pane.forget_departed(at, self.engine.last_outage);
                }
                let by_key = key_age.is_some_and(|age| self.may_have_quit(pane.occupant.as_deref(), age, at));
                let is_job = pane.occupant.is_none() && pane.departed.is_none() && !pane.is_on_trial();
                let quit =
                    exit == Some(Exit::Code(0)) && !hung_up && (by_key || is_job) && !pane.may_run_unreported_agent();
                pane.life = Life::Ending { exit, quit };
                // A holder takes its agent along. A tmux watcher does not, nor does a connection to another host.
                let may_outlive_host = exit.is_none() && (hung_up || !pane.shows_keys) && at >= self.engine.last_start;
                // The host was stopped in good order, and no daemon had taken a last look at its agent.
                let was_unwatched = hung_up && at < self.engine.last_start && !self.engine.was_stopped_cleanly;
                self.on_occupant(pane, |_, _, occupant| {
                    occupant.may_outlive_host = may_outlive_host;
                    occupant.was_unwatched |= was_unwatched;
                });
                self.vacate(pane, at);
            }
        }
    }

    /// The same agent again is a closer look at a wrapper's child, and keeps what was typed.
    fn occupy(&mut self, pane: &mut Pane, mut occupancy: Occupancy, at: Time) {
        let named = occupancy.session.take().map(|session| (session, Evidence::Assigned));
        let mut occupant = Box::new(Occupant::new(occupancy, at, pane.shows_keys));
        occupant.has_damaged_record = at <= self.engine.records_damaged_at;
        let before_outage = pane.agent_before_outage(occupant.process).filter(|_| pane.occupant.is_none()).cloned();
        match pane.occupant.take() {
            Some(mut earlier) if !earlier.is_retired() && earlier.agent == occupant.agent => {
                if earlier.place != occupant.place {
                    self.leave_place(&pane.name, &earlier);
                }
                earlier.fresh &= occupant.fresh;
                earlier.process = occupant.process;
                (earlier.cwd, earlier.home, earlier.place) = (occupant.cwd, occupant.home, occupant.place);
                occupant = earlier;
            }
            earlier => {
                if let Some(mut earlier) = earlier {
                    self.retire(pane, &mut earlier, at);
                    self.decide(&pane.name, What::AgentLeft { agent: earlier.agent });
                    pane.remember_departed(earlier);
                }
                self.decide(&pane.name, What::AgentStarted { agent: occupant.agent });
            }
        }
        self.join_place(&pane.name, &occupant);
        if let Some(earlier) = before_outage {
            self.take_up_again(pane, &mut occupant, earlier);
        } else if let Some((session, evidence)) = named.filter(|_| occupant.claim.is_none()) {
            self.contend(pane, &mut occupant, session, evidence);
        }
        self.request(occupant.watch_process(pane));
        pane.occupant = Some(occupant);
    }

    /// The pane's host was away, and reports the very same process again. Its command line and its start are stale.
    fn take_up_again(&mut self, pane: &mut Pane, occupant: &mut Occupant, earlier: Occupant) {
        let first_key = pane.intake.held.iter().find(|event| matches!(event.report, Report::Key(_)));
        occupant.since = first_key.map_or(self.now, |event| event.at);
        if let Presence::Retired { at } = earlier.presence {
            occupant.host_lost_at = Some(at);
        }
        occupant.fresh = earlier.fresh && earlier.is_untouched();
        occupant.prompted = earlier.prompted;
        occupant.submitted = true;
        occupant.has_switched = true;
        occupant.has_missed_keys = true;
        occupant.ready_at = earlier.ready_at;
        occupant.has_unlogged_work = earlier.has_unlogged_work && earlier.binding.is_none();
        occupant.fallback = earlier.fallback.clone();
        let had_damaged_record = earlier.has_damaged_record;
        if let Some(binding) = earlier.binding_at_stake() {
            self.contend(pane, occupant, binding.session.clone(), binding.evidence.min(Evidence::Assigned));
        }
        if occupant.session_at_stake() == earlier.session_at_stake() {
            let had_unseen_turn = earlier.is_at_work() && !earlier.was_cut_off;
            let is_counting = occupant.history.is_counting;
            occupant.history = earlier.history;
            occupant.history.is_counting = is_counting;
            occupant.history.agent_found_again();
            if had_unseen_turn {
                occupant.history.may_have_been_cut();
            }
        }
        occupant.has_damaged_record |= had_damaged_record;
        // It never stopped, so there is no return to prove.
        pane.recovery.earlier = None;
    }

    /// An agent's end may be the first of a shutdown. Without keys, only a look at its process shows where another has gone.
    fn look_at_keyless_panes(&mut self) {
        if self.now - self.engine.looked_at_keyless_panes < LOOKS_APART {
            return;
        }
        self.engine.looked_at_keyless_panes = self.now;
        let mut names = Vec::new();
        for pane in self.engine.panes.values_mut() {
            if !pane.shows_keys && pane.active().is_some_and(|occupant| occupant.claim.is_some()) {
                pane.look_due = Some(self.now);
                names.push(pane.name.clone());
            }
        }
        for name in names {
            self.stir(name);
        }
    }

    fn vacate(&mut self, pane: &mut Pane, at: Time) {
        self.look_at_keyless_panes();
        self.on_occupant(pane, |step, pane, occupant| {
            // Its process has been asked about these, and had gone nowhere.
            occupant.typed.retain(|typed| typed.submit.switch.is_none() || typed.closes > pane.checked);
            // A read asked for in this same millisecond may have come before the exit.
            occupant.presence = Presence::Gone { at, read_at: step.now + 1 };
        });
    }

    fn retire(&mut self, pane: &mut Pane, occupant: &mut Occupant, at: Time) {
        if occupant.is_retired() {
            return;
        }
        let may_be_in_turn = self.may_be_in_unfollowed_turn(occupant) && !occupant.was_quit;
        self.cut_turn_off(pane, occupant);
        // Some agents log an interruption as they are hung up.
        occupant.was_cut_off =
            pane.last_end.is_some_and(|end| end.outcome == Outcome::Interrupted && end.at >= at - SHELL_OUTLIVES);
        occupant.may_be_cut_off = occupant.was_cut_off || may_be_in_turn;
        if let Some(binding) = &mut occupant.binding {
            // An agent that names its conversation would have named this one, unless nobody was looking.
            let is_weak = occupant.was_cut_off || occupant.claim.is_some();
            let has_just_begun = is_weak && binding.evidence == Evidence::Prompt && binding.since >= at;
            binding.is_doubtful |= has_just_begun || binding.provisional_until.is_some_and(|time| at < time);
        }
        let is_end_unseen = matches!(pane.life, Life::Ending { exit: None, .. });
        if is_end_unseen {
            occupant.prompted |= self.may_have_begun_unseen(occupant);
        }
        // The prompt's key may have been lost with its host. A title may also show work while the agent starts.
        let says_it_works = occupant.claim.as_ref().is_some_and(|claim| claim.activity == Some(Activity::Working));
        occupant.prompted |= !pane.shows_keys && occupant.is_at_work() || is_end_unseen && says_it_works;
        // A host that reports an end has reported every key before it. One that is lost takes along its last few
        // keys at most, too few to leave a named conversation and start another. Without keys, only a daemon was watching.
        let is_named = occupant.is_named() && occupant.binding.is_some();
        let watched_until = match at < self.engine.last_start {
            _ if pane.shows_keys && (!is_end_unseen || is_named && !occupant.may_outlive_host) => None,
            true => Some(at.min(self.engine.last_outage).min(self.engine.watched_until.max(occupant.started))),
            false => Some(at),
        };
        occupant.search_after_end(pane.shows_keys, watched_until, if is_end_unseen { self.now } else { at });
        occupant.has_damaged_record |= pane.is_launch_unsaved;
        occupant.history.agent_ended();
        self.leave_place(&pane.name, occupant);
        if let Some(binding) = &occupant.binding {
            self.release_log(&binding.session);
            // An agent that outlives its host has not left its conversation.
            if !occupant.may_outlive_host {
                self.engine.released.add(binding, at);
            }
        }
        self.request(Request::UnwatchProcess(pane.name.clone()));
        occupant.presence = Presence::Retired { at };
        occupant.typed.clear();
        (occupant.ripens, occupant.pending, occupant.shared) = (None, None, None);
        self.conclude_departure(pane, occupant);
    }

    fn end(&mut self, pane: &mut Pane, exit: Option<Exit>, quit: bool) {
        // The reports that showed its last key to have another purpose may be among those that were lost.
        let is_in_doubt = pane.occupant.as_ref().is_some_and(
            |occupant| matches!(occupant.presence, Presence::Retired { at } if at <= self.engine.records_damaged_at),
        );
        if quit && !is_in_doubt || pane.closing {
            self.decide(&pane.name, What::PaneClosed);
            self.forget(pane.holder.clone());
            self.keep_books(pane);
            (pane.life, pane.occupant) = (Life::Closed, None);
            self.keep_books(pane);
            (pane.seq, pane.books) = (0, Bookkeeping::default());
            self.engine.links.forget_pane(&pane.name);
            (pane.recovery.earlier, pane.last_end) = (None, None);
            pane.departed = None;
        } else {
            pane.reinstate_departed();
            self.decide(&pane.name, What::PaneDown { exit });
            pane.life = Life::Down { exit };
            pane.note_fall(exit, self.now);
            self.keep_books(pane);
        }
    }

    pub(crate) fn forget(&mut self, holder: HolderId) {
        if self.engine.forgotten.len() >= MAX_FORGOTTEN_HOLDERS {
            self.engine.forgotten.pop_front();
        }
        self.engine.forgotten.push_back(holder.clone());
        self.request(Request::Forget(holder));
    }
}
