//! What each kind of host reports when its agent, its terminal or its connection ends.

use paneward_engine::{Exit, Millis, REMEMBERED_FOR, Report};

use super::faults::Fault;
use super::plan::Seat;
use super::schedule::Task;
use super::truth::{HostIndex, UserIndex};
use super::world::World;

/// A protocol host reports `KeysMissed` for an agent that is older than this.
const KEYS_MISSED_AFTER: Millis = 2_000;
/// A protocol host that cannot reconnect tries again after this time.
const RECONNECTS_AFTER: Millis = 1_000;

impl World<'_> {
    fn time_since_last_key(&self, user: UserIndex) -> Option<Millis> {
        let host = self.users[user].host?;
        let last_key_at = self.hosts[host].last_key_at?;
        Some(self.now - last_key_at)
    }

    /// The agent has ended while its terminal was still there.
    pub(super) fn report_agent_exit(&mut self, user: UserIndex, exit: Exit) {
        let key_age = self.time_since_last_key(user);
        match self.users[user].actor.seat {
            Seat::Shell => {
                if let Some(age) = key_age {
                    self.report(user, Report::LastKey { age });
                }
                self.report(user, Report::Vacated);
            }
            Seat::Adopted => self.report_departure(user, Report::Departed { has_pane: true }),
            Seat::Pane | Seat::Stranger => {
                self.report(user, Report::Exited { exit: Some(exit), key_age, hung_up: false });
            }
        }
    }

    /// A watcher reports that its agent has ended. It stays for a while, to see whether the tmux server ends too.
    pub(super) fn report_departure(&mut self, user: UserIndex, departure: Report) {
        let Some(host) = self.users[user].host else { return };
        self.hosts[host].departed_at = Some(self.now);
        self.report(user, departure);
        self.schedule(REMEMBERED_FOR, Task::EndWatcher(host));
    }

    /// Ends the host, if it is the watcher of an agent that has ended.
    pub(super) fn end_watcher(&mut self, index: HostIndex) {
        let host = &self.hosts[index];
        if host.is_running
            && let Some(departed_at) = host.departed_at
        {
            self.report(host.user, Report::Left { outlived_by: self.now - departed_at });
        }
    }

    /// SIGHUP or SIGTERM for the user's host, which ends its agent first.
    pub(super) fn hang_up(&mut self, user: UserIndex) {
        let Some(host) = self.users[user].host else { return };
        if self.hosts[host].has_departed() {
            self.end_watcher(host);
            return;
        }
        let had_agent_in_shell = self.users[user].run.is_some() && self.users[user].actor.seat == Seat::Shell;
        self.lose_agent(user);
        // The holder may or may not see the agent end before its shell does.
        if had_agent_in_shell && self.rng.bool() {
            self.report(user, Report::Vacated);
        }
        let key_age = self.time_since_last_key(user);
        self.report(user, Report::Exited { exit: Some(Exit::Code(0)), key_age, hung_up: true });
    }

    /// The user types in a pane's shell, or anywhere in the tmux server. That accepts the end of an earlier agent.
    pub(super) fn go_on_working(&mut self, user: UserIndex) {
        let state = &mut self.users[user];
        match state.actor.seat {
            Seat::Shell if state.run.is_none() && state.host.is_some() => {
                state.lost_work = None;
                self.report(user, Report::WentOn);
            }
            Seat::Adopted => self.dismiss_departed_watchers(),
            _ => {}
        }
    }

    /// All adopted panes are in one tmux server, so each of their watchers sees that the user has gone on.
    fn dismiss_departed_watchers(&mut self) {
        for user in self.pane_users() {
            let Some(host) = self.users[user].host else { continue };
            if self.hosts[host].has_departed() {
                self.users[user].lost_work.take_if(|lost_work| lost_work.only_if_host_dies_before.is_some());
                self.report(user, Report::WentOn);
                self.end_watcher(host);
            }
        }
    }

    /// A protocol host loses its connection, and its agent runs on.
    pub(super) fn drop_connection(&mut self, user: UserIndex, away: Millis) {
        let state = &self.users[user];
        if state.actor.seat == Seat::Pane && state.host.is_some() && state.run.is_some() {
            self.tally.count_fault(Fault::LostConnection);
            self.report(user, Report::Exited { exit: None, key_age: None, hung_up: true });
            self.schedule(away, Task::Reconnect(user));
        }
    }

    /// A protocol host that had lost its connection reports the same process again.
    pub(super) fn reconnect(&mut self, user: UserIndex) {
        let Some(run) = &self.users[user].run else { return };
        if self.users[user].host.is_some() {
            return;
        }
        if !self.daemon.is_alive() || self.is_disk_full() || !self.are_hosts_finished(user) {
            self.schedule(RECONNECTS_AFTER, Task::Reconnect(user));
            return;
        }

        let command_line = run.command_line.clone();
        let agent_age = self.wall_clock() - run.started;
        // The agent's locks name the session that it opened last, and the keys that led to another are forgotten.
        if run.opened.last() != Some(&run.session) {
            self.users[user].is_fooled = true;
        }
        self.users[user].unrecorded_until = self.now;
        self.start_host(user, command_line.process.pid);
        self.report(user, Report::Occupied(command_line));
        if agent_age.abs() > KEYS_MISSED_AFTER {
            self.report(user, Report::KeysMissed);
        }
    }
}
