//! Holders and tmux watchers, and how their reports reach the disk and the daemon.

use paneward_engine::{HolderId, HostEvent, Input, Key, Millis, OUTPUT_REPORTED_EVERY, PaneRecord, Report, Time};

use super::faults::Fault;
use super::pane_records::LaunchRecord;
use super::plan::Seat;
use super::schedule::Task;
use super::truth::{HostIndex, UserIndex};
use super::world::World;

/// A host without a daemon writes its reports to disk this long after it makes them.
const SAVES_AFTER: Millis = 3;
/// A host reports `Unwatched` once it has had no daemon for this long.
const UNWATCHED_AFTER: Millis = 5_000;

pub(super) struct Host {
    pub id: HolderId,
    pub user: UserIndex,
    pub is_running: bool,

    reports: Vec<HostEvent>,
    /// How many reports the present daemon has been sent.
    sent: usize,
    /// How many reports any daemon has been sent.
    ever_sent: usize,
    /// How many reports are on disk.
    saved: usize,

    /// The host's directory holds its reports and records, until the engine asks for it to be deleted.
    pub has_directory: bool,
    /// The latest launch record, which is on disk only if `is_launch_saved`.
    pub launch_record: Option<LaunchRecord>,
    pub is_launch_saved: bool,
    /// What the engine has asked to be remembered of the pane.
    pub pane_record: Option<Box<PaneRecord>>,

    pub last_key_at: Option<Time>,
    /// For a watcher: when it last reported output.
    output_reported_at: Option<Time>,
    /// For a watcher: when its agent ended.
    pub departed_at: Option<Time>,
    /// The tickets of the prompts that the host has typed for scripts.
    pub typed_tickets: Vec<u64>,
}

impl Host {
    /// Returns true for a watcher whose agent has ended.
    pub(super) fn has_departed(&self) -> bool {
        self.departed_at.is_some()
    }

    pub(super) fn has_sent_everything(&self) -> bool {
        !self.has_directory || self.sent == self.reports.len()
    }
}

/// Returns true if the report shows that an agent may have opened another session.
fn shows_opening(report: &Report) -> bool {
    match report {
        Report::Key(Key::Submit(submit)) => submit.switch.is_some(),
        Report::Occupied(_) => true,
        _ => false,
    }
}

impl World<'_> {
    /// Returns true if no host runs for the user's pane, and no report of an earlier one is on its way.
    pub(super) fn are_hosts_finished(&self, user: UserIndex) -> bool {
        let mut own_hosts = self.hosts.iter().filter(|host| host.user == user);
        own_hosts.all(|host| !host.is_running && host.has_sent_everything())
    }

    /// Starts a host for the user's pane, unless the user is a stranger or has one.
    pub(super) fn start_host(&mut self, user: UserIndex, pid: u32) {
        let seat = self.users[user].actor.seat;
        if seat == Seat::Stranger || self.users[user].host.is_some() {
            return;
        }
        let index = self.hosts.len();
        self.hosts.push(Host {
            id: format!("h{:x}-{index}", self.tag).as_str().into(),
            user,
            is_running: true,
            reports: Vec::new(),
            sent: 0,
            ever_sent: 0,
            saved: 0,
            has_directory: true,
            launch_record: None,
            is_launch_saved: true,
            pane_record: None,
            last_key_at: None,
            output_reported_at: None,
            departed_at: None,
            typed_tickets: Vec::new(),
        });
        self.users[user].host = Some(index);
        self.users[user].is_closing = false;
        let cwd = self.users[user].cwd.clone();
        self.report(user, Report::Started { pid, cwd, shows_keys: seat != Seat::Adopted });
    }

    /// The user's host, if there is one, makes a report. It stops after a report of its own end.
    pub(super) fn report(&mut self, user: UserIndex, report: Report) {
        let Some(index) = self.users[user].host else { return };
        let is_last = matches!(report, Report::Exited { .. } | Report::Left { .. });
        let pane = self.users[user].pane.clone();
        let host = &mut self.hosts[index];
        let count = host.reports.len() + 1;
        host.reports.push(HostEvent { pane, holder: host.id.clone(), n: count as u64, at: self.now, report });

        let delay = self.link_delay();
        self.schedule(delay, Task::DeliverReports { host: index, count });
        if is_last {
            self.save_reports(index);
            self.stop_host(index);
        } else if !self.daemon.is_alive() {
            self.schedule(SAVES_AFTER, Task::SaveReports(index));
        }
    }

    /// The user's agent writes to its terminal, which only a watcher reports.
    pub(super) fn draw(&mut self, user: UserIndex) {
        let state = &self.users[user];
        let Some(host) = state.host.filter(|_| state.actor.seat == Seat::Adopted) else { return };
        if self.hosts[host].output_reported_at.is_none_or(|at| self.now - at >= OUTPUT_REPORTED_EVERY) {
            self.hosts[host].output_reported_at = Some(self.now);
            self.report(user, Report::Output);
        }
    }

    /// How long a message takes between a host and the daemon, in either direction.
    pub(super) fn link_delay(&mut self) -> Millis {
        self.fault_delay(Fault::LateReport, &[5, 60, 200])
    }

    /// A host has space in reserve for its reports, so a full disk does not stop this.
    pub(super) fn save_reports(&mut self, host: HostIndex) {
        if self.hosts[host].is_running {
            self.hosts[host].saved = self.hosts[host].reports.len();
        }
    }

    /// Sends the daemon those of the host's first `count` reports that it does not have yet.
    pub(super) fn deliver_reports(&mut self, index: HostIndex, count: usize) {
        while self.daemon.is_alive() {
            let host = &mut self.hosts[index];
            if host.sent >= count || host.sent >= host.reports.len() {
                return;
            }
            let mut event = host.reports[host.sent].clone();
            host.sent += 1;
            host.ever_sent = host.ever_sent.max(host.sent);

            let user = &mut self.users[host.user];
            if shows_opening(&event.report) && event.at >= user.switch_asked_at {
                user.mark_opening_seen();
            }
            event.at = event.at + self.daemon.clock_offset;
            // The daemon keeps a report that the engine has taken already out of the journal.
            if !self.engine.has_taken(&event) || self.fault_occurs(Fault::RepeatedNotification) {
                self.feed(Input::Host(event));
            }
        }
    }

    fn deliver_all_reports(&mut self, host: HostIndex) {
        self.deliver_reports(host, usize::MAX);
    }

    /// A starting daemon takes each host's reports, oldest host first, and learns which hosts have died.
    pub(super) fn link_hosts(&mut self) {
        for host in 0..self.hosts.len() {
            if self.hosts[host].has_directory {
                self.hosts[host].sent = 0;
                self.deliver_all_reports(host);
            }
            self.tell_engine_if_lost(host);
        }
    }

    /// The daemon has died, so each running host puts its reports on disk.
    pub(super) fn unlink_hosts(&mut self) {
        for host in 0..self.hosts.len() {
            if self.hosts[host].is_running {
                self.schedule(SAVES_AFTER, Task::SaveReports(host));
            } else {
                self.drop_unsaved_reports(host);
            }
        }
        self.schedule(UNWATCHED_AFTER, Task::ReportUnwatched { last_daemon: self.daemon.number });
    }

    pub(super) fn report_unwatched(&mut self, last_daemon: u32) {
        if self.daemon.number != last_daemon {
            return;
        }
        for user in self.pane_users() {
            self.report(user, Report::Unwatched);
        }
    }

    /// SIGKILL, or a power cut: the host reports nothing more, and loses the reports that are not on disk.
    pub(super) fn kill_host(&mut self, user: UserIndex) {
        let Some(host) = self.users[user].host else { return };
        self.stop_host(host);
        self.drop_unsaved_reports(host);
        self.deliver_all_reports(host);
        self.tell_engine_if_lost(host);
    }

    fn stop_host(&mut self, host: HostIndex) {
        let user = self.hosts[host].user;
        self.hosts[host].is_running = false;
        self.users[user].host = None;
        if let Some(run) = &self.users[user].run {
            for line in &run.lines {
                self.lines[*line].has_lost_host = true;
            }
        }
        self.settle_loss_as_terminal_dies(user);
    }

    fn drop_unsaved_reports(&mut self, index: HostIndex) {
        let host = &mut self.hosts[index];
        let is_any_lost_for_good =
            host.reports.iter().skip(host.saved.max(host.ever_sent)).any(|event| event.report != Report::Output);
        if is_any_lost_for_good {
            self.users[host.user].unrecorded_until = self.now;
        }
        host.reports.truncate(host.saved);
        host.sent = host.sent.min(host.saved);
    }

    /// Tells the engine if a host that it believes to be alive has died.
    fn tell_engine_if_lost(&mut self, index: HostIndex) {
        let host = &self.hosts[index];
        if host.is_running {
            return;
        }
        let believed_alive = self.engine.holders().find(|(_, holder)| **holder == host.id);
        if let Some((pane, holder)) = believed_alive {
            self.feed(Input::HolderLost { pane: pane.clone(), holder: holder.clone() });
        }
    }
}
