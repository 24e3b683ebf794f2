//! The death of an agent, a host, the daemon or the machine, and shutdowns that end them in any order.

use paneward_engine::{Exit, Millis, Report};

use super::faults::Fault;
use super::generate::pick;
use super::plan::{Seat, Victim};
use super::schedule::{DaemonTask, Task};
use super::truth::UserIndex;
use super::world::World;

/// How long after the start of a shutdown a process may end. systemd waits for up to 90 s.
const STOP_DELAYS: &[Millis] = &[0, 1, 40, 600, 2_500, 9_000, 45_000, 90_000];
/// A write is on disk after this time at the latest, because ext4 commits its journal so often.
const WRITTEN_BACK_WITHIN: Millis = 5_000;
/// A daemon that is told to stop looks at every pane once more, which takes this long.
const LAST_LOOK: Millis = 5;

/// A death that waits until the engine has taken some more steps.
pub(super) struct PendingKill {
    pub steps_left: u8,
    pub user: UserIndex,
    pub victim: Victim,
    pub away: Millis,
}

/// What a slow shutdown stops next.
#[derive(Clone, Copy)]
pub(super) enum ShutdownStep {
    Agent(UserIndex),
    Host(UserIndex),
    TmuxServer,
    Daemon,
    Machine { away: Millis },
}

impl World<'_> {
    /// `away` is how long the daemon, the machine or the connection stays down.
    pub(super) fn kill(&mut self, user: UserIndex, victim: Victim, away: Millis) {
        self.note(|world| format!("{}: {victim:?} dies.", world.name_of(user)));
        match victim {
            Victim::Agent => {
                if self.users[user].run.is_some() {
                    self.tally.count_fault(Fault::AgentDeath);
                    self.leave_registry_entry(user);
                    self.kill_agent(user, Exit::Signal(9));
                }
            }
            Victim::Holder => {
                self.tally.count_fault(Fault::HolderDeath);
                self.lose_agent(user);
                self.kill_host(user);
            }
            Victim::Connection => self.drop_connection(user, away),
            Victim::Daemon => {
                self.tally.count_fault(Fault::DaemonDeath);
                if self.daemon.is_alive() {
                    self.end_daemon();
                    self.schedule(away, Task::StartDaemon);
                }
            }
            Victim::Machine => {
                self.tally.count_fault(Fault::MachineDeath);
                self.cut_power(away);
            }
            Victim::Shutdown => {
                self.tally.count_fault(Fault::Shutdown);
                self.end_daemon();
                for user in self.pane_users() {
                    self.hang_up(user);
                }
                self.cut_power(away);
            }
            Victim::SlowShutdown => self.begin_slow_shutdown(away),
        }
    }

    /// The agent's terminal lives on, unless the agent is the pane's program.
    fn kill_agent(&mut self, user: UserIndex, exit: Exit) {
        let terminal_lives_on = self.users[user].actor.seat != Seat::Pane && self.users[user].host.is_some();
        if terminal_lives_on {
            self.lose_agent_in_live_terminal(user);
        } else {
            self.lose_agent(user);
        }
        self.report_agent_exit(user, exit);
    }

    fn cut_power(&mut self, away: Millis) {
        self.end_daemon();
        self.daemon.forget_clock();
        for user in 0..self.users.len() {
            let is_entry_recent = match &self.users[user].run {
                Some(run) => self.wall_clock() - run.status_changed_at < WRITTEN_BACK_WITHIN,
                None => false,
            };
            self.leave_registry_entry(user);
            self.lose_agent(user);
            // A registry entry from the last seconds reaches the disk in half of all cases. The clock's parity decides.
            if is_entry_recent && self.now.0 % 2 == 0 {
                self.users[user].leftover_entry = None;
            }
            self.kill_host(user);
        }
        self.senders.clear();
        self.schedule(away, Task::StartDaemon);
    }

    fn begin_slow_shutdown(&mut self, away: Millis) {
        if self.shutdown_length.is_some() {
            return;
        }
        self.tally.count_fault(Fault::SlowShutdown);
        let mut steps = vec![ShutdownStep::TmuxServer, ShutdownStep::Daemon];
        for user in 0..self.users.len() {
            steps.push(ShutdownStep::Agent(user));
            steps.push(ShutdownStep::Host(user));
        }
        self.rng.shuffle(&mut steps);

        let mut longest_delay = 0;
        for step in steps {
            let delay = pick(&mut self.rng, STOP_DELAYS);
            longest_delay = longest_delay.max(delay);
            self.schedule(delay, Task::Shutdown(step));
        }
        let power_off_after = longest_delay + LAST_LOOK + 1;
        self.schedule(power_off_after, Task::Shutdown(ShutdownStep::Machine { away }));
        self.shutdown_length = Some(power_off_after + 1);
    }

    pub(super) fn take_shutdown_step(&mut self, step: ShutdownStep) {
        match step {
            ShutdownStep::Agent(user) => {
                if self.users[user].run.is_some() {
                    let exit = pick(&mut self.rng, &[Exit::Code(0), Exit::Code(0), Exit::Code(1), Exit::Signal(15)]);
                    self.note(|world| format!("{}: the shutdown ends its agent with {exit:?}.", world.name_of(user)));
                    self.kill_agent(user, exit);
                }
            }
            ShutdownStep::Host(user) if self.users[user].actor.seat == Seat::Adopted => self.kill_host(user),
            ShutdownStep::Host(user) => self.hang_up(user),
            ShutdownStep::TmuxServer => self.end_tmux_server(),
            ShutdownStep::Daemon => {
                self.notice_everything();
                self.schedule_in_daemon(LAST_LOOK, DaemonTask::Exit);
            }
            ShutdownStep::Machine { away } => {
                self.note(|_| "The machine is off.".into());
                self.shutdown_length = None;
                self.cut_power(away);
            }
        }
    }

    fn end_tmux_server(&mut self) {
        for user in self.pane_users() {
            if self.users[user].actor.seat != Seat::Adopted {
                continue;
            }
            if self.users[user].run.is_some() {
                self.lose_agent(user);
                self.report_departure(user, Report::Departed { has_pane: false });
            }
            if let Some(host) = self.users[user].host {
                self.end_watcher(host);
            }
        }
    }
}
