//! The daemon and the holders: reports and requests on their way, and what a death drops.

use paneward_engine::transcript::Messages;
use paneward_engine::{Event, HostEvent, Input, Millis, Report, Request, SessionId, Time};

use super::plan::Seat;
use super::reader::Reader;
use super::tally::Fault;
use super::truth::{Holder, UserId};
use super::world::{Happening, World};
use crate::Entry;

/// Far more than any world needs.
const MAX_EVENTS: u32 = 200_000;

#[derive(Default)]
pub(super) struct Daemon {
    /// Counts its starts. `None` while there is none.
    number: Option<u32>,
    /// Event time, less the boot clock.
    pub ahead: Millis,
    pub reader: Reader,
    /// What the latest plan of a restore has yet to launch.
    pub planned: Vec<(UserId, Option<SessionId>)>,
}

impl Daemon {
    pub(super) fn is(&self, number: u32) -> bool {
        self.number == Some(number)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.number.is_some()
    }
}

impl World<'_> {
    /// On the boot clock.
    pub(super) fn deadline(&self) -> Option<Time> {
        Some(self.engine.deadline().filter(|_| self.daemon.is_alive())? - self.daemon.ahead)
    }

    pub(super) fn for_daemon(&mut self, span: Millis, happening: impl FnOnce(u32) -> Happening) {
        if let Some(number) = self.daemon.number {
            self.after(span, happening(number));
        }
    }

    pub(super) fn answer_in(&mut self, span: Millis, input: Input) {
        self.for_daemon(span, |number| Happening::Answer(number, input));
    }

    pub(super) fn feed(&mut self, input: Input) {
        if !self.daemon.is_alive() || self.failure.is_some() {
            return;
        }
        self.note_what_is_told(&input);
        let event = Event { at: self.now + self.daemon.ahead, input };
        self.sink.iter_mut().for_each(|sink| sink(Entry::Step(event.clone(), Vec::new())));
        let effects = self.engine.step(event);
        self.trace(&{ self.now.0 });
        self.tally.events += 1;
        self.events += 1;
        if self.events > MAX_EVENTS {
            self.fail("the engine never comes to rest: it keeps asking".into());
        }
        self.doom.iter_mut().for_each(|(steps, ..)| *steps = steps.saturating_sub(1));
        effects.decisions.iter().for_each(|decision| self.judge(decision));
        if let Err(broken) = self.invariants.check_timer(self.engine) {
            self.fail(broken);
        }
        effects.requests.into_iter().for_each(|request| self.obey(request));
    }

    fn obey(&mut self, request: Request) {
        match request {
            Request::Count { session, .. } => {
                let loaded = self.conversation_of(&session).map_or(0, |id| self.conversations[id].messages());
                self.answer_in(
                    2,
                    Input::Counted { session, messages: Some(Messages { loaded, ..Messages::default() }) },
                );
            }
            Request::File((_, number), filing) => {
                self.trace(&filing);
                self.answer_in(3, Input::Filed(number));
            }
            Request::Show { state, .. } => self.trace(&state),
            Request::Locate(directory) => self.answer_in(3, Input::Located { directory, worktree: None }),
            Request::HangUp(id) => {
                let user = self.users.iter().position(|user| user.holder.as_ref().is_some_and(|it| it.id == id));
                user.into_iter().for_each(|user| self.hang_up(user));
            }
            Request::Forget(id) => self.users.iter_mut().for_each(|user| drop(user.holder.take_if(|it| it.id == id))),
            Request::Type { .. } | Request::Alert { .. } => {}
            request => self.queue_for_reader(request),
        }
    }

    pub(super) fn kill_daemon(&mut self, fault: Fault, away: Millis) {
        self.tally.fault(fault);
        if self.daemon.is_alive() {
            // Within one boot, the next daemon goes on with this one's clock.
            let ahead = if fault == Fault::DaemonDeath { self.daemon.ahead } else { Millis::MIN };
            self.daemon = Daemon { ahead, ..Daemon::default() };
            self.after(away, Happening::StartDaemon);
        }
    }

    pub(super) fn start_daemon(&mut self) {
        let ahead = self.wall_ahead.max(self.engine.now() - self.now).max(self.daemon.ahead);
        if ahead != self.daemon.ahead && (self.wall_ahead != 0 || ahead != 0) {
            let is_in_use = |id| self.users.iter().any(|user| user.has_held.contains(&id));
            (0..self.conversations.len()).for_each(|id| self.conversations[id].is_misdated |= is_in_use(id));
        }
        self.daemon = Daemon { number: Some(self.next_serial()), ahead, ..Daemon::default() };
        self.feed(Input::DriverStarted);
        for user in self.panes() {
            self.users[user].holder.iter_mut().for_each(|holder| holder.sent = 0);
            self.pass_reports(user, usize::MAX);
            self.notice_lost_holder(user);
        }
        self.read_writes_again();
    }

    pub(super) fn has_no_holder(&self, user: UserId) -> bool {
        self.users[user].holder.as_ref().is_none_or(|holder| holder.has_ended && holder.sent == holder.reports.len())
    }

    pub(super) fn open_holder(&mut self, user: UserId, pid: u32) {
        let serial = self.next_serial();
        let (id, it) = (format!("h{:x}-{serial}", self.tag), &mut self.users[user]);
        if it.actor.seat != Seat::Stranger && it.holder.as_ref().is_none_or(|holder| holder.has_ended) {
            it.holder = Some(Holder { id: id.as_str().into(), reports: Vec::new(), sent: 0, has_ended: false });
            let started = Report::Started { pid, cwd: it.cwd.clone(), shows_keys: it.actor.seat != Seat::Adopted };
            self.report(user, started);
        }
    }

    pub(super) fn report(&mut self, user: UserId, report: Report) {
        let it = &mut self.users[user];
        let Some(holder) = it.holder.as_mut().filter(|holder| !holder.has_ended) else { return };
        holder.has_ended = matches!(report, Report::Exited { .. } | Report::Left { .. });
        let (pane, count) = (it.pane.clone(), holder.reports.len() + 1);
        holder.reports.push(HostEvent { pane, holder: holder.id.clone(), n: count as u64, at: self.now, report });
        let late = self.delay(Fault::LateReport, &[5, 60, 200]);
        self.after(late, Happening::Reports(user, count));
    }

    pub(super) fn pass_reports(&mut self, user: UserId, count: usize) {
        while self.daemon.is_alive()
            && let Some(holder) = &mut self.users[user].holder
            && let Some(event) = holder.reports.get(holder.sent).filter(|_| holder.sent < count)
        {
            let event = HostEvent { at: event.at + self.daemon.ahead, ..event.clone() };
            holder.sent += 1;
            if !self.engine.has_taken(&event) || self.strikes(Fault::RepeatedNotification) {
                self.feed(Input::Host(event));
            }
        }
    }

    /// Its reports go with it, unless it had ended and left them on disk.
    pub(super) fn lose_holder(&mut self, user: UserId) {
        self.cut_down(user);
        if let Some(holder) = self.users[user].holder.take_if(|holder| !holder.has_ended) {
            self.users[user].has_unrecorded_past |= holder.reports.iter().any(|event| !self.engine.has_taken(event));
            self.notice_lost_holder(user);
        }
    }

    fn notice_lost_holder(&mut self, user: UserId) {
        let it = &self.users[user];
        let believed = self.engine.holders().find(|(pane, _)| **pane == it.pane && it.holder.is_none());
        if let Some((pane, holder)) = believed {
            self.feed(Input::HolderLost { pane: pane.clone(), holder: holder.clone() });
        }
    }
}
