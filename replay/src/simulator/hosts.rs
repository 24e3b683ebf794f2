//! Holders and tmux watchers: their reports, and the directory that each has on disk.

use paneward_engine::{
    Exit, HolderId, HostEvent, Input, Key, Millis, Occupancy, PaneRecord, REMEMBERED_FOR, Report, Time,
};

use super::plan::Seat;
use super::tally::Fault;
use super::truth::{HostId, UserId};
use super::world::{Happening, World};

/// A host without a daemon writes its reports to disk this long after it makes them.
const SAVES_AFTER: Millis = 3;
/// It reports `Unwatched` once it has had no daemon for this long.
const UNWATCHED_AFTER: Millis = 5_000;
/// A protocol host reports `KeysMissed` for an agent that is older than this.
const KEYS_MISSED_AFTER: Millis = 2_000;

pub(super) struct Host {
    pub id: HolderId,
    pub user: UserId,
    reports: Vec<HostEvent>,
    /// How many of them the present daemon has been sent.
    sent: usize,
    /// How many of them any daemon has been sent.
    delivered: usize,
    /// How many of them are on disk.
    saved: usize,
    pub is_running: bool,
    pub has_directory: bool,
    pub has_launch_record: bool,
    pub record: Option<Box<PaneRecord>>,
    /// The command line in its latest launch record, and when that was written by the wall clock.
    pub launch: Option<(Occupancy, Time)>,
    pub last_key: Option<Time>,
    /// For a watcher: when its agent ended.
    departed_at: Option<Time>,
    pub typed_tickets: Vec<u64>,
}

impl Host {
    /// It is a watcher whose agent has ended.
    pub(super) fn has_departed(&self) -> bool {
        self.departed_at.is_some()
    }

    pub(super) fn has_sent_everything(&self) -> bool {
        !self.has_directory || self.sent == self.reports.len()
    }
}

impl World<'_> {
    pub(super) fn host_with_id(&self, id: &HolderId) -> Option<HostId> {
        self.hosts.iter().position(|host| host.id == *id)
    }

    /// Nothing runs for the pane, and no report of it is on its way.
    pub(super) fn has_no_host(&self, user: UserId) -> bool {
        let mut own = self.hosts.iter().filter(|host| host.user == user);
        own.all(|host| !host.is_running && host.has_sent_everything())
    }

    pub(super) fn open_host(&mut self, user: UserId, pid: u32) {
        let seat = self.users[user].actor.seat;
        if seat == Seat::Stranger || self.users[user].host.is_some() {
            return;
        }
        self.users[user].host = Some(self.hosts.len());
        self.users[user].is_closing = false;
        self.hosts.push(Host {
            id: format!("h{:x}-{}", self.tag, self.hosts.len()).as_str().into(),
            user,
            reports: Vec::new(),
            sent: 0,
            delivered: 0,
            saved: 0,
            is_running: true,
            has_directory: true,
            has_launch_record: true,
            record: None,
            launch: None,
            last_key: None,
            departed_at: None,
            typed_tickets: Vec::new(),
        });
        let cwd = self.users[user].cwd.clone();
        self.report(user, Report::Started { pid, cwd, shows_keys: seat != Seat::Adopted });
    }

    pub(super) fn report(&mut self, user: UserId, report: Report) {
        let Some(id) = self.users[user].host else { return };
        let is_last = matches!(report, Report::Exited { .. } | Report::Left { .. });
        let host = &mut self.hosts[id];
        let count = host.reports.len() + 1;
        let pane = self.users[user].pane.clone();
        host.reports.push(HostEvent { pane, holder: host.id.clone(), n: count as u64, at: self.now, report });

        let late = self.delay(Fault::LateReport, &[5, 60, 200]);
        self.after(late, Happening::Reports(id, count));
        if is_last {
            self.save_reports(id);
            self.stop_host(id);
        } else if !self.daemon.is_alive() {
            self.after(SAVES_AFTER, Happening::SaveReports(id));
        }
    }

    pub(super) fn save_reports(&mut self, id: HostId) {
        if self.hosts[id].is_running && !self.is_disk_full() {
            self.hosts[id].saved = self.hosts[id].reports.len();
        }
    }

    fn stop_host(&mut self, id: HostId) {
        let user = self.hosts[id].user;
        self.hosts[id].is_running = false;
        self.users[user].host = None;
        for line in self.users[user].run.iter().flat_map(|run| &run.lines) {
            self.lines[*line].has_lost_host = true;
        }
        self.note_death_of_terminal(user);
    }

    pub(super) fn pass_reports(&mut self, id: HostId, count: usize) {
        while self.daemon.is_alive() {
            let host = &mut self.hosts[id];
            let Some(event) = host.reports.get(host.sent).filter(|_| host.sent < count) else { return };
            let event = HostEvent { at: event.at + self.daemon.ahead, ..event.clone() };
            host.sent += 1;
            host.delivered = host.delivered.max(host.sent);

            let user = &mut self.users[host.user];
            let is_switch = matches!(&event.report, Report::Key(Key::Submit(submit)) if submit.switch.is_some());
            let is_launch = matches!(event.report, Report::Occupied(_));
            if (is_switch || is_launch) && event.at - self.daemon.ahead >= user.moved_at {
                user.note_opening_seen();
            }
            // The daemon spares the journal a report that it has taken already.
            if !self.engine.has_taken(&event) || self.strikes(Fault::RepeatedNotification) {
                self.feed(Input::Host(event));
            }
        }
    }

    /// The daemon has died, so each host keeps its reports on disk.
    pub(super) fn unlink_hosts(&mut self) {
        for id in 0..self.hosts.len() {
            if self.hosts[id].is_running {
                self.after(SAVES_AFTER, Happening::SaveReports(id));
            } else {
                self.drop_unsaved_reports(id);
            }
        }
        self.after(UNWATCHED_AFTER, Happening::Unwatched(self.daemon.starts));
    }

    pub(super) fn report_unwatched(&mut self, starts: u32) {
        if self.daemon.starts == starts {
            for user in self.panes() {
                self.report(user, Report::Unwatched);
            }
        }
    }

    /// A starting daemon takes each host's reports, oldest host first, and learns which hosts have died.
    pub(super) fn link_hosts(&mut self) {
        for id in 0..self.hosts.len() {
            if self.hosts[id].has_directory {
                self.hosts[id].sent = 0;
                self.pass_reports(id, usize::MAX);
            }
            self.notice_if_lost(id);
        }
    }

    fn drop_unsaved_reports(&mut self, id: HostId) {
        let host = &mut self.hosts[id];
        if host.reports.len() > host.saved.max(host.delivered) {
            self.users[host.user].unrecorded_until = self.now;
        }
        host.reports.truncate(host.saved);
        host.sent = host.sent.min(host.saved);
    }

    /// SIGKILL, or a power cut: the host reports nothing more, and what is not on disk goes with it.
    pub(super) fn kill_host(&mut self, user: UserId) {
        let Some(id) = self.users[user].host else { return };
        self.stop_host(id);
        self.drop_unsaved_reports(id);
        self.pass_reports(id, usize::MAX);
        self.notice_if_lost(id);
    }

    fn notice_if_lost(&mut self, id: HostId) {
        let host = &self.hosts[id];
        let believed_alive = self.engine.holders().find(|(_, holder)| **holder == host.id);
        if let Some((pane, holder)) = believed_alive.filter(|_| !host.is_running) {
            self.feed(Input::HolderLost { pane: pane.clone(), holder: holder.clone() });
        }
    }

    fn key_age(&self, user: UserId) -> Option<Millis> {
        Some(self.now - self.hosts[self.users[user].host?].last_key?)
    }

    /// The agent has ended, and its terminal is still there.
    pub(super) fn report_agents_end(&mut self, user: UserId, exit: Exit) {
        let key_age = self.key_age(user);
        match self.users[user].actor.seat {
            Seat::Shell => {
                if let Some(age) = key_age {
                    self.report(user, Report::LastKey { age });
                }
                self.report(user, Report::Vacated);
            }
            Seat::Adopted => self.report_departure(user, true),
            Seat::Pane | Seat::Stranger => {
                self.report(user, Report::Exited { exit: Some(exit), key_age, hung_up: false });
            }
        }
    }

    pub(super) fn report_departure(&mut self, user: UserId, has_pane: bool) {
        let Some(id) = self.users[user].host else { return };
        self.hosts[id].departed_at = Some(self.now);
        self.report(user, Report::Departed { has_pane });
        self.after(REMEMBERED_FOR, Happening::WatcherLeaves(id));
    }

    /// The watcher of an agent that has ended stops watching.
    pub(super) fn end_watcher(&mut self, id: HostId) {
        let host = &self.hosts[id];
        if let Some(departed_at) = host.departed_at.filter(|_| host.is_running) {
            self.report(host.user, Report::Left { outlived_by: self.now - departed_at });
        }
    }

    /// SIGHUP or SIGTERM for a host, which ends its agent first.
    pub(super) fn hang_up(&mut self, user: UserId) {
        let Some(id) = self.users[user].host else { return };
        if self.hosts[id].departed_at.is_some() {
            return self.end_watcher(id);
        }
        let had_agent = self.users[user].run.is_some();
        self.cut_down(user);
        if had_agent && self.users[user].actor.seat == Seat::Shell && self.dice.bool() {
            self.report(user, Report::Vacated);
        }
        let key_age = self.key_age(user);
        self.report(user, Report::Exited { exit: Some(Exit::Code(0)), key_age, hung_up: true });
    }

    /// The user types in a pane's shell, or anywhere in the tmux server.
    pub(super) fn go_on_working(&mut self, user: UserId) {
        match self.users[user].actor.seat {
            Seat::Shell if self.users[user].run.is_none() && self.users[user].host.is_some() => {
                self.users[user].owed = None;
                self.report(user, Report::WentOn);
            }
            Seat::Adopted => {
                for other in self.panes() {
                    let Some(id) = self.users[other].host else { continue };
                    if self.hosts[id].departed_at.is_some() {
                        self.users[other].owed.take_if(|owed| owed.if_host_dies_before.is_some());
                        self.report(other, Report::WentOn);
                        self.end_watcher(id);
                    }
                }
            }
            _ => {}
        }
    }

    /// A protocol host loses its connection, and its agent runs on.
    pub(super) fn drop_connection(&mut self, user: UserId, away: Millis) {
        let is_hosted = self.users[user].actor.seat == Seat::Pane && self.users[user].host.is_some();
        if is_hosted && self.users[user].run.is_some() {
            self.tally.fault(Fault::LostConnection);
            self.report(user, Report::Exited { exit: None, key_age: None, hung_up: true });
            self.after(away, Happening::Reconnect(user));
        }
    }

    /// That host reports the same process again.
    pub(super) fn reconnect(&mut self, user: UserId) {
        let Some(run) = self.users[user].run.as_ref().filter(|_| self.users[user].host.is_none()) else { return };
        if !self.daemon.is_alive() || self.is_disk_full() || !self.has_no_host(user) {
            return self.after(1_000, Happening::Reconnect(user));
        }
        let occupancy = run.command_line.clone();
        let age = self.now + self.wall_ahead - run.started;
        // Its locks name the conversation that it opened last, and the keys that led to another are forgotten.
        self.users[user].is_fooled |= run.opened.last() != Some(&run.conversation);
        self.users[user].unrecorded_until = self.now;
        self.open_host(user, occupancy.process.pid);
        self.report(user, Report::Occupied(occupancy));
        if age.abs() > KEYS_MISSED_AFTER {
            self.report(user, Report::KeysMissed);
        }
    }

    /// The first write of a launch record fails, and a later one works.
    pub(super) fn write_launch_record(&mut self, user: UserId) {
        let Some(id) = self.users[user].host else { return };
        let command_line = self.users[user].run.as_ref().map(|run| run.command_line.clone());
        self.hosts[id].launch = command_line.map(|command_line| (command_line, self.now + self.wall_ahead));
        let failing_for = self.delay(Fault::UnsavedLaunch, &[400, 2_500]);
        if failing_for > 0 {
            self.hosts[id].has_launch_record = false;
            self.report(user, Report::LaunchSaved(false));
            self.after(failing_for, Happening::LaunchSaved(id));
        }
    }

    pub(super) fn launch_record_written(&mut self, id: HostId) {
        if self.hosts[id].is_running {
            self.hosts[id].has_launch_record = true;
            self.report(self.hosts[id].user, Report::LaunchSaved(true));
        }
    }
}
