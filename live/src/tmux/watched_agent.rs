//! One agent in an adopted tmux pane, from its sighting until it is closed or down.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use paneward_engine::sending::shows_draft;
use paneward_engine::{AgentKind, Attention, PaneState, Process, REMEMBERED_FOR, Report, Time};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Server;
use super::status_options::StatusOptions;
use crate::pane_link::peer::Peer;
use crate::pane_link::reports::Reports;
use crate::pane_link::saving::Saver;
use crate::pane_link::wire::{self, ToHolder};
use crate::sys::{RunningProcess, boot_time};

const KILL_AFTER: Duration = Duration::from_secs(3);

pub(super) struct WatchedAgent {
    pub agent: AgentKind,
    pub process: Process,
    pub group: i32,
    pub exit: OwnedFd,
    pub listener: UnixListener,
    pub reports: Reports,
    pub saver: Saver,
    /// `None` once it has ended.
    pub status_options: Option<StatusOptions>,
    pub is_ready: bool,
    pub attention: Attention,
    pub kill_at: Option<Instant>,
    /// When it ended, on the boot clock.
    pub ended_at: Option<Time>,
    /// Its shell has waited for input since, so the next command there is not one that was queued behind it.
    pub has_shell_waited: bool,
    /// The daemon has shown it in a turn.
    pub has_worked: bool,
    /// There is nothing more to report of it.
    pub is_done: bool,
}

impl WatchedAgent {
    fn signal(&self, signal: Signal) {
        // A group that has already gone needs no signal.
        let _ = Pid::from_raw(self.group).map(|group| kill_process_group(group, signal));
    }

    pub(super) fn greet(&mut self) {
        match wire::accept(&self.listener) {
            Some((stream, ToHolder::Link)) => Peer::new(stream).into_iter().for_each(|link| self.reports.linked(link)),
            Some((_, ToHolder::HangUp)) if self.ended_at.is_some() => self.is_done = true,
            Some((_, ToHolder::HangUp)) => {
                self.signal(Signal::HUP);
                self.signal(Signal::CONT);
                self.kill_at = Some(Instant::now() + KILL_AFTER);
            }
            Some((_, ToHolder::Attention(attention))) if self.ended_at.is_none() => self.attend(attention),
            _ => {}
        }
    }

    pub(super) fn attend(&mut self, attention: Attention) {
        if std::mem::replace(&mut self.attention, attention) != attention {
            self.reports.add(boot_time(), Report::Attention(attention));
        }
    }

    pub(super) fn obey(&mut self, message: &ToHolder, server: &Server, pane: &str) {
        match message {
            ToHolder::Show(state) => {
                self.has_worked |= *state == PaneState::Busy;
                self.status_options.iter().for_each(|status_options| status_options.show(*state));
            }
            ToHolder::Ring => {
                let terminal = RunningProcess::find(self.process).and_then(|agent| agent.stdout());
                // A bell that cannot be rung is not worth an error.
                let _ = terminal.map(|path| {
                    rustix::fs::open(path, OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK, Mode::empty())
                        .map(|terminal| rustix::io::write(terminal, b"\x07"))
                });
            }
            ToHolder::Type(typing) => {
                let is_in_front = || {
                    RunningProcess::find(self.process)
                        .is_some_and(|it| it.is_alive() && it.foreground() == Some(self.group))
                };
                // Asking a stalled tmux server may take until the request has expired.
                let is_typed = server.before_cursor(pane).is_some_and(|text| !shows_draft(&text))
                    && is_in_front()
                    && !typing.has_expired();
                self.reports.add_typed(typing, is_typed);
                // A failure shows as a prompt that no record confirms.
                let _ = is_typed.then(|| server.type_keys(pane, &typing.keys));
            }
            _ => {}
        }
    }

    pub(super) fn ended(&mut self, has_pane: bool) {
        let now = boot_time();
        self.ended_at = Some(now);
        self.status_options = None;
        self.reports.add(now, Report::Departed { has_pane });
        // One that `paneward close` has hung up need not be outlived.
        self.is_done = self.kill_at.take().is_some();
    }

    pub(super) fn user_went_on(&mut self) {
        self.reports.add(boot_time(), Report::WentOn);
        self.is_done = true;
    }

    pub(super) fn run_timers(&mut self) {
        if self.kill_at.is_some_and(|time| time <= Instant::now()) {
            self.signal(Signal::KILL);
            self.kill_at = Some(Instant::now() + KILL_AFTER);
        }
        self.is_done |= self.ended_at.is_some_and(|time| boot_time() - time >= REMEMBERED_FOR);
        self.saver.retry_if_due(&mut self.reports);
        self.reports.keep_linked();
    }

    pub(super) fn leave(mut self) {
        let now = boot_time();
        self.reports.add(now, Report::Left { outlived_by: self.ended_at.map_or(0, |time| now - time) });
        self.reports.finish();
    }
}
