//! Deaths: of an agent, a host, the daemon or the machine, and shutdowns in any order.

use paneward_engine::{Exit, Input, Millis};

use super::plan::{Seat, Victim, pick};
use super::tally::Fault;
use super::truth::UserId;
use super::world::{Happening, World};

/// When a process may end, after a shutdown has begun. systemd waits for up to 90 s.
const STOPS_AFTER: &[Millis] = &[0, 1, 40, 600, 2_500, 9_000, 45_000, 90_000];

/// ext4 commits its journal this often.
const WRITTEN_BACK_WITHIN: Millis = 5_000;
/// A daemon that is told to stop looks at every pane once more, which takes this long.
const LAST_LOOK: Millis = 5;

/// One step of a shutdown.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Agent(UserId),
    Host(UserId),
    TmuxServer,
    Daemon,
    /// The daemon with this number has had its last look.
    DaemonExits(u32),
    Machine {
        away: Millis,
    },
}

impl World<'_> {
    pub(super) fn kill(&mut self, user: UserId, victim: Victim, away: Millis) {
        self.note(|world| format!("{}: {victim:?} dies.", world.who(user)));
        match victim {
            Victim::Agent => {
                if self.users[user].run.is_some() {
                    self.tally.fault(Fault::AgentDeath);
                    self.leave_entry(user);
                    self.kill_agent(user, Exit::Signal(9));
                }
            }
            Victim::Holder => {
                self.tally.fault(Fault::HolderDeath);
                self.cut_down(user);
                self.kill_host(user);
            }
            Victim::Connection => self.drop_connection(user, away),
            Victim::Daemon => {
                self.tally.fault(Fault::DaemonDeath);
                if self.daemon.is_alive() {
                    self.end_daemon();
                    self.after(away, Happening::StartDaemon);
                }
            }
            Victim::Machine => {
                self.tally.fault(Fault::MachineDeath);
                self.cut_power(away);
            }
            Victim::Shutdown => {
                self.tally.fault(Fault::Shutdown);
                self.end_daemon();
                for user in self.panes() {
                    self.hang_up(user);
                }
                self.cut_power(away);
            }
            Victim::SlowShutdown => self.begin_shutdown(away),
        }
    }

    /// Its terminal lives on, if that is not the agent itself.
    fn kill_agent(&mut self, user: UserId, exit: Exit) {
        let has_terminal = self.users[user].actor.seat != Seat::Pane && self.users[user].host.is_some();
        if has_terminal {
            self.cut_down_in_live_terminal(user);
        } else {
            self.cut_down(user);
        }
        self.report_agents_end(user, exit);
    }

    pub(super) fn cut_power(&mut self, away: Millis) {
        self.end_daemon();
        // A new boot has a new clock.
        self.daemon.ahead = Millis::MIN;
        for user in 0..self.users.len() {
            // An entry that was written in the last seconds may not have reached the disk.
            let wall = self.now + self.wall_ahead;
            let is_recent = self.users[user].run.as_ref().is_some_and(|run| wall - run.spoke_at < WRITTEN_BACK_WITHIN);
            self.leave_entry(user);
            self.cut_down(user);
            if is_recent && self.now.0 % 2 == 0 {
                self.users[user].left_entry = None;
            }
            self.kill_host(user);
        }
        self.senders.clear();
        self.after(away, Happening::StartDaemon);
    }

    fn begin_shutdown(&mut self, away: Millis) {
        if self.shutdown_lasts.is_some() {
            return;
        }
        self.tally.fault(Fault::SlowShutdown);
        let mut stops = vec![Stop::TmuxServer, Stop::Daemon];
        for user in 0..self.users.len() {
            stops.extend([Stop::Agent(user), Stop::Host(user)]);
        }
        self.dice.shuffle(&mut stops);
        let mut last = 0;
        for stop in stops {
            let span = pick(&mut self.dice, STOPS_AFTER);
            last = last.max(span);
            self.after(span, Happening::Stop(stop));
        }
        last += LAST_LOOK;
        self.after(last + 1, Happening::Stop(Stop::Machine { away }));
        self.shutdown_lasts = Some(last + 2);
    }

    pub(super) fn stop(&mut self, stop: Stop) {
        match stop {
            Stop::Agent(user) => {
                if self.users[user].run.is_some() {
                    let exit = pick(&mut self.dice, &[Exit::Code(0), Exit::Code(0), Exit::Code(1), Exit::Signal(15)]);
                    self.note(|world| format!("{}: the shutdown ends its agent with {exit:?}.", world.who(user)));
                    self.kill_agent(user, exit);
                }
            }
            Stop::Host(user) if self.users[user].actor.seat == Seat::Adopted => self.kill_host(user),
            Stop::Host(user) => self.hang_up(user),
            Stop::TmuxServer => self.end_tmux_server(),
            Stop::Daemon => {
                self.notice_everything();
                self.for_daemon(LAST_LOOK, |number| Happening::Stop(Stop::DaemonExits(number)));
            }
            Stop::DaemonExits(number) => {
                if self.daemon.is(number) {
                    self.feed(Input::Tick);
                    self.end_daemon();
                }
            }
            Stop::Machine { away } => {
                self.note(|_| "The machine is off.".into());
                self.shutdown_lasts = None;
                self.cut_power(away);
            }
        }
    }

    fn end_tmux_server(&mut self) {
        for user in self.panes() {
            if self.users[user].actor.seat != Seat::Adopted {
                continue;
            }
            if self.users[user].run.is_some() {
                self.cut_down(user);
                self.report_departure(user, false);
            }
            if let Some(host) = self.users[user].host {
                self.end_watcher(host);
            }
        }
    }
}
