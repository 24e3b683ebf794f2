//! The daemon: it feeds the engine, obeys its requests, dies and starts again.

use paneward_engine::{Event, Input, Millis, Request, SessionId, Time};

use super::reader::Reader;
use super::tally::Fault;
use super::truth::UserId;
use super::world::{Happening, World};
use crate::Entry;

/// Far more than any world needs.
const MAX_EVENTS: u32 = 200_000;

#[derive(Default)]
pub(super) struct Daemon {
    /// How often one has started in this world, which numbers the present one.
    pub starts: u32,
    is_alive: bool,
    /// Event time, less the boot clock.
    pub ahead: Millis,
    pub reader: Reader,
    /// What the latest plan of a restore has yet to launch.
    pub planned: Vec<(UserId, Option<SessionId>)>,
}

impl Daemon {
    pub(super) fn is(&self, number: u32) -> bool {
        self.is_alive && self.starts == number
    }

    pub(super) fn is_alive(&self) -> bool {
        self.is_alive
    }
}

impl World<'_> {
    /// On the boot clock.
    pub(super) fn deadline(&self) -> Option<Time> {
        Some(self.engine.deadline().filter(|_| self.daemon.is_alive())? - self.daemon.ahead)
    }

    pub(super) fn for_daemon(&mut self, span: Millis, happening: impl FnOnce(u32) -> Happening) {
        if self.daemon.is_alive {
            self.after(span, happening(self.daemon.starts));
        }
    }

    pub(super) fn answer_in(&mut self, span: Millis, input: Input) {
        self.for_daemon(span, |number| Happening::Answer(number, input));
    }

    pub(super) fn feed(&mut self, input: Input) {
        if !self.daemon.is_alive() || self.failure.is_some() {
            return;
        }
        let event = Event { at: self.now + self.daemon.ahead, input };
        if let Some(sink) = &mut self.sink {
            sink(Entry::Step(event.clone(), Vec::new()));
        }
        let kept = self.journal.keeps_steps().then(|| event.clone());
        let effects = self.engine.step(event);
        if let Some(event) = kept {
            self.journal.append(event, &effects.decisions);
        }
        self.tally.events += 1;
        self.events += 1;
        if self.events > MAX_EVENTS {
            self.fail("the engine never comes to rest: it keeps asking".into());
        }
        if let Some((steps, ..)) = &mut self.doom {
            *steps = steps.saturating_sub(1);
        }
        for decision in &effects.decisions {
            self.judge(decision);
        }
        if let Err(broken) = self.invariants.check_timer(self.engine) {
            self.fail(broken);
        }
        for request in effects.requests {
            self.obey(request);
        }
    }

    pub(super) fn obey(&mut self, request: Request) {
        match request {
            Request::Count { session, .. } => {
                let span = 1 + self.delay(Fault::SlowCount, &[30, 300, 2_500]);
                self.for_daemon(span, |number| Happening::Count(number, session));
            }
            Request::File((_, number), _) => self.answer_in(3, Input::Filed(number)),
            Request::Locate(directory) => self.answer_in(3, Input::Located { directory, worktree: None }),
            Request::HangUp(holder) => {
                if let Some(host) = self.host_with_id(&holder).filter(|host| self.hosts[*host].is_running) {
                    self.hang_up(self.hosts[host].user);
                }
            }
            Request::Remember(_) | Request::Forget(_) if self.is_disk_full() => self.journal.put_off(request),
            Request::Remember(record) => {
                if let Some(host) = self.host_with_id(&record.holder) {
                    self.hosts[host].record = Some(record);
                }
            }
            Request::Forget(holder) => {
                if let Some(host) = self.host_with_id(&holder) {
                    self.hosts[host].has_directory = false;
                }
            }
            Request::Type { holder, ticket, .. } => {
                if let Some(host) = self.host_with_id(&holder) {
                    let span = self.delay(Fault::LateReport, &[5, 60, 200]);
                    self.after(span, Happening::Type(host, ticket));
                }
            }
            Request::Show { .. } | Request::Alert { .. } => {}
            request => self.queue_for_reader(request),
        }
    }

    pub(super) fn count_messages(&mut self, session: SessionId) {
        let messages = if self.strikes(Fault::FailedCount) {
            None
        } else {
            Some(self.conversation_of(&session).map(|id| self.conversations[id].count()).unwrap_or_default())
        };
        self.answer_in(1, Input::Counted { session, messages });
    }

    pub(super) fn end_daemon(&mut self) {
        if self.daemon.is_alive() {
            // Within one boot, the next daemon goes on with this one's clock.
            self.daemon = Daemon { starts: self.daemon.starts, ahead: self.daemon.ahead, ..Daemon::default() };
            self.lose_unwritten_steps();
            self.unlink_hosts();
        }
    }

    pub(super) fn start_daemon(&mut self) {
        if self.daemon.is_alive() {
            return;
        }
        let ahead = self.wall_ahead.max(self.engine.now() - self.now).max(self.daemon.ahead);
        if ahead != self.daemon.ahead && (self.wall_ahead != 0 || ahead != 0) {
            for id in self.users.iter().flat_map(|user| &user.has_held) {
                self.conversations[*id].is_misdated = true;
            }
        }
        self.daemon = Daemon { starts: self.daemon.starts + 1, is_alive: true, ahead, ..Daemon::default() };
        let records = self.stored_records();
        self.feed(Input::DriverStarted);
        self.link_hosts();
        self.report_records(records);
        self.read_writes_again();
        self.send_again();
    }
}
