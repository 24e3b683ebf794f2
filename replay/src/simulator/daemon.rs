//! The daemon: it feeds the engine, carries out its requests, dies and starts again.

use paneward_engine::{Event, HostEvent, Input, Millis, Proof, Report, Request, Secret, SessionId, Time};

use super::copier::Copier;
use super::faults::Fault;
use super::reader::Reader;
use super::restoring::PlannedLaunch;
use super::schedule::{DaemonTask, Task};
use super::world::World;
use crate::Entry;

/// Far more than any world needs.
const MAX_EVENTS: u32 = 200_000;

#[derive(Default)]
pub(super) struct Daemon {
    /// How many daemons have started in this world, including the present one.
    pub number: u32,
    is_alive: bool,
    /// How far the times of events are ahead of the boot clock.
    pub clock_offset: Millis,
    pub reader: Reader,
    pub copier: Copier,
    /// What the latest plan of a restore has yet to launch.
    pub planned_launches: Vec<PlannedLaunch>,
}

impl Daemon {
    pub(super) fn is_alive(&self) -> bool {
        self.is_alive
    }

    /// Returns true if the daemon with this number is still running.
    pub(super) fn is_still(&self, number: u32) -> bool {
        self.is_alive && self.number == number
    }

    pub(super) fn has_restarted(&self) -> bool {
        self.number > 1
    }

    /// A new boot has a new clock, so the next daemon does not go on with this one's offset.
    pub(super) fn forget_clock(&mut self) {
        self.clock_offset = Millis::MIN;
    }
}

impl World<'_> {
    pub(super) fn start_daemon(&mut self) {
        if self.daemon.is_alive() {
            return;
        }
        // Event time follows the wall clock, except that it never goes back.
        let clock_offset = self.wall_offset.max(self.engine.now() - self.now).max(self.daemon.clock_offset);
        let is_any_clock_off = self.wall_offset != 0 || clock_offset != 0;
        if clock_offset != self.daemon.clock_offset && is_any_clock_off {
            for user in &self.users {
                for session in &user.ever_held {
                    self.sessions[*session].is_misdated = true;
                }
            }
        }
        let number = self.daemon.number + 1;
        self.daemon = Daemon { number, is_alive: true, clock_offset, ..Daemon::default() };

        let directories = self.read_host_directories();
        self.feed(Input::DriverStarted);
        self.report_journal_gap();
        self.link_hosts();
        self.report_found_records(directories);
        self.report_writes_again();
        self.repeat_waiting_sends();
        for user in self.pane_users() {
            self.expect_copy_of_earlier_turns(user);
        }
    }

    pub(super) fn end_daemon(&mut self) {
        if !self.daemon.is_alive() {
            return;
        }
        // Within one boot, the next daemon goes on with this one's clock.
        let Daemon { number, clock_offset, .. } = self.daemon;
        self.daemon = Daemon { number, clock_offset, ..Daemon::default() };
        self.lose_unwritten_steps();
        self.unlink_hosts();
    }

    /// When the engine next needs a tick, on the boot clock.
    pub(super) fn engine_deadline(&self) -> Option<Time> {
        if !self.daemon.is_alive() {
            return None;
        }
        Some(self.engine.deadline()? - self.daemon.clock_offset)
    }

    /// Converts a file's time to event time, so that the file keeps the age that the wall clock gives it.
    pub(super) fn to_event_time(&self, wall_time: Time) -> Time {
        let age = (self.wall_clock() - wall_time).max(0);
        self.now + self.daemon.clock_offset - age
    }

    /// Steps the engine, checks its decisions and carries out its requests. Without a daemon, the input is lost.
    pub(super) fn feed(&mut self, input: Input) {
        if !self.daemon.is_alive() || self.failure.is_some() {
            return;
        }
        if let Input::Host(HostEvent { pane, at, report: Report::Key(_), .. }) = &input
            && let Some(user) = self.find_user(pane)
        {
            self.users[user].last_reported_key_at = *at - self.daemon.clock_offset;
        }
        let event = Event { at: self.now + self.daemon.clock_offset, input };
        if let Some(sink) = &mut self.sink {
            sink(Entry::Step(event.clone(), Vec::new()));
        }
        let event_for_journal = self.journal.keeps_steps().then(|| event.clone());
        let effects = self.engine.step(event);
        if let Some(event) = event_for_journal {
            self.journal.append(event, &effects.decisions);
        }

        self.tally.events += 1;
        self.event_count += 1;
        if self.event_count > MAX_EVENTS {
            self.fail("the engine never comes to rest: it keeps asking".into());
        }
        if let Some(kill) = &mut self.pending_kill {
            kill.steps_left = kill.steps_left.saturating_sub(1);
        }

        for decision in &effects.decisions {
            self.check_decision(decision);
        }
        if let Err(broken) = self.invariants.check_timer(self.engine) {
            self.fail(broken);
        }
        for request in effects.requests {
            self.carry_out_request(request);
        }
    }

    pub(super) fn carry_out_request(&mut self, request: Request) {
        match request {
            Request::Copy(request) => self.request_copy(*request),
            Request::Count { session, proofs, .. } => {
                let delay = 1 + self.fault_delay(Fault::SlowCount, &[30, 300, 2_500]);
                self.schedule_in_daemon(delay, DaemonTask::CountMessages(session, proofs));
            }
            Request::File((_, number), _) => self.answer_after(3, Input::Filed(number)),
            Request::Locate(directory) => self.answer_after(3, Input::Located { directory, worktree: None }),
            Request::HangUp(holder) => {
                if let Some(host) = self.find_host(&holder)
                    && self.hosts[host].is_running
                {
                    self.hang_up(self.hosts[host].user);
                }
            }
            Request::Remember(_) | Request::Forget(_) if self.is_disk_full() => self.journal.wait_for_space(request),
            Request::Remember(record) => {
                if let Some(host) = self.find_host(&record.holder) {
                    self.hosts[host].pane_record = Some(record);
                }
            }
            Request::Forget(holder) => {
                if let Some(host) = self.find_host(&holder) {
                    self.hosts[host].has_directory = false;
                }
            }
            Request::Type { holder, ticket, .. } => {
                if let Some(host) = self.find_host(&holder) {
                    let delay = self.link_delay();
                    self.schedule(delay, Task::TypeForSender { host, ticket });
                }
            }
            Request::Show { .. } | Request::Alert { .. } | Request::Amend(_) => {}
            // No simulated user parks a pane.
            Request::SurveyForParking { .. } | Request::Park { .. } | Request::Wake(_) => {}
            request => self.pass_to_reader(request),
        }
    }

    pub(super) fn count_messages(&mut self, session_id: SessionId, proofs: &[Proof]) {
        if self.fault_occurs(Fault::FailedCount) {
            return self.answer_after(1, Input::Counted { session: session_id, messages: None });
        }
        let index = self.find_session(&session_id);
        if let Some(index) = index {
            for message in self.sessions[index].messages.iter_mut().filter(|message| message.is_intact()) {
                message.was_counted = true;
            }
        }
        let session = index.map(|index| &self.sessions[index]);
        let (messages, chain) = session.map(|session| (session.count_messages(), session.chain())).unwrap_or_default();
        let cut_backs = session.map_or(&[][..], |session| &session.cut_backs);
        let check = Box::new(chain.check(proofs, cut_backs, &Secret::default()));
        self.answer_after(1, Input::Examined { session: session_id, messages, check });
    }

    /// A worker of the daemon sends an input, which takes `delay` to reach the engine.
    pub(super) fn answer_after(&mut self, delay: Millis, input: Input) {
        self.schedule_in_daemon(delay, DaemonTask::Answer(input));
    }

    pub(super) fn take_answer(&mut self, input: Input) {
        // A claim that names a newly opened session shows that opening to the engine.
        if let Input::Claimed { pane, claim } = &input
            && let Some(user) = self.find_user(pane)
            && self.users[user].has_only_opened
            && let Some(opened) = self.users[user].latest_session()
            && claim.session.as_ref() == Some(&self.sessions[opened].id)
        {
            self.users[user].mark_opening_seen();
        }
        if let Input::Read(batch) = &input {
            self.note_records_read(batch);
        }
        self.feed(input);
    }
}
