//! One agent in an adopted tmux pane, from when it is found until it is closed or down.
//!
//! To the daemon each such agent is a pane of its own, with its own holder id, socket and reports.

mod missed_readiness;
mod output_reports;

use std::io;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use paneward_engine::input::output_signals::OutputSignal;
use paneward_engine::sending::{shows_draft, shows_no_input_box, shows_paste};
use paneward_engine::{
    Activity, AgentKind, Attention, Millis, PaneState, Process, REMEMBERED_FOR, Report, Time, agents,
};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};

use self::missed_readiness::{MissedReadiness, Readiness};
use self::output_reports::OutputReports;
use super::server::Server;
use super::status_options::StatusOptions;
use crate::pane_link::late_enter::{ENTER, LateEnter};
use crate::pane_link::peer::Peer;
use crate::pane_link::record_saver::RecordSaver;
use crate::pane_link::reports::Reports;
use crate::pane_link::timer::{Timer, earliest};
use crate::pane_link::title_status::TitleStatus;
use crate::pane_link::wire::{self, ToHolder, Typing};
use crate::process::KeyPath;
use crate::saved_screen::{SAVE_AFTER, SAVED_SCROLLBACK_ROWS, ScreenFile};
use crate::sys::{ExitWatch, Interest, Pollable, Poller, RunningProcess, boot_time};

/// How long an agent that was hung up gets to exit.
const KILL_AFTER: Duration = Duration::from_secs(3);
/// A shell starts the next command of a list within this long.
const NEXT_COMMAND_WITHIN: Millis = 80;
/// An agent whose spinner has not moved for this long has stopped working.
const SPINNER_STOPS_AFTER: Millis = 1_000;

/// What the watcher waits for on behalf of each agent.
#[derive(Clone, Copy)]
pub(super) enum AgentSource {
    Exit,
    Listener,
    Daemon,
}

/// What `admission` has set up for an agent.
pub(super) struct Parts {
    pub kind: AgentKind,
    pub process: Process,
    pub group: i32,
    pub key_path: KeyPath,
    pub exit: ExitWatch,
    pub listener: UnixListener,
    pub reports: Reports,
    pub saver: RecordSaver,
    pub screen_file: ScreenFile,
    pub status_options: StatusOptions,
}

pub(super) struct WatchedAgent {
    kind: AgentKind,
    process: Process,
    group: i32,
    key_path: KeyPath,
    exit: ExitWatch,
    listener: Pollable<UnixListener>,
    reports: Reports,
    saver: RecordSaver,
    screen_file: ScreenFile,
    screen_timer: Timer,
    /// `None` once the agent has ended.
    status_options: Option<StatusOptions>,
    is_ready: bool,
    has_interface: bool,
    title: TitleStatus,
    /// Set while the agent may have said that it is ready before there was a watcher.
    missed_readiness: Option<MissedReadiness>,
    /// When the output last showed the agent at work, on the boot clock.
    work_shown_at: Option<Time>,
    output: OutputReports,
    late_enter: LateEnter,
    attention: Attention,
    kill_timer: Timer,
    /// On the boot clock.
    ended_at: Option<Time>,
    /// The agent has ended and its shell has since waited for input, so the next command there is not one that was
    /// queued behind the agent.
    has_shell_waited: bool,
    /// The daemon has shown the agent in a turn.
    has_worked: bool,
    /// There is nothing more to report of the agent.
    is_done: bool,
}

impl WatchedAgent {
    pub(super) fn new(parts: Parts) -> Self {
        Self {
            kind: parts.kind,
            process: parts.process,
            group: parts.group,
            key_path: parts.key_path,
            exit: parts.exit,
            listener: Pollable::new(parts.listener),
            reports: parts.reports,
            saver: parts.saver,
            screen_file: parts.screen_file,
            screen_timer: Timer::default(),
            status_options: Some(parts.status_options),
            is_ready: false,
            has_interface: false,
            title: TitleStatus::new(parts.kind),
            missed_readiness: None,
            work_shown_at: None,
            output: OutputReports::default(),
            late_enter: LateEnter::default(),
            attention: Attention::Away,
            kill_timer: Timer::default(),
            ended_at: None,
            has_shell_waited: false,
            has_worked: false,
            is_done: false,
        }
    }

    pub(super) fn process(&self) -> Process {
        self.process
    }

    pub(super) fn ended_at(&self) -> Option<Time> {
        self.ended_at
    }

    pub(super) fn has_shell_waited(&self) -> bool {
        self.has_shell_waited
    }

    pub(super) fn is_done(&self) -> bool {
        self.is_done
    }

    /// Whether the agent runs, and gets the keys while this process group has the terminal.
    pub(super) fn is_in_front(&self, foreground: i32) -> bool {
        self.ended_at.is_none() && self.key_path.is_open_for(foreground)
    }

    /// Whether the agent has ended, and it is not known yet whether the user quit it or a shutdown has begun.
    pub(super) fn is_awaiting_user(&self) -> bool {
        self.ended_at.is_some() && !self.is_done
    }

    /// When the agent started, if it still runs and has been in a turn.
    pub(super) fn start_if_prompted(&self) -> Option<Time> {
        if !self.has_worked || self.ended_at.is_some() {
            return None;
        }
        Some(RunningProcess::find(self.process)?.started_at())
    }

    /// `to_source` turns each of the agent's sources into the watcher's name for it.
    pub(super) fn watch<Source: Copy>(
        &self,
        poller: &mut Poller<Source>,
        to_source: impl Fn(AgentSource) -> Source,
    ) -> io::Result<()> {
        if self.ended_at.is_none() {
            poller.watch_exit(to_source(AgentSource::Exit), &self.exit)?;
        }
        poller.watch(to_source(AgentSource::Listener), &self.listener, Interest::READ)?;
        self.reports.watch_link(poller, to_source(AgentSource::Daemon))
    }

    /// Takes a connection to the agent's socket, which is the daemon's link or carries one message.
    pub(super) fn accept(&mut self) {
        let Some((stream, message)) = wire::accept(&self.listener) else { return };
        match message {
            ToHolder::Link => match Peer::new(stream) {
                Ok(link) => self.reports.set_link(link),
                Err(error) => tracing::warn!(%error, "cannot take the daemon's link to a tmux pane"),
            },
            ToHolder::HangUp if self.ended_at.is_some() => self.is_done = true,
            ToHolder::HangUp => {
                self.signal(Signal::HUP);
                // A stopped agent acts on the hang-up only once it runs.
                self.signal(Signal::CONT);
                self.kill_timer.start(KILL_AFTER);
            }
            ToHolder::Attention(attention) if self.ended_at.is_none() => self.report_attention(attention),
            _ => {}
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = Pid::from_raw(self.group) {
            // A group that has already gone needs no signal.
            let _ = kill_process_group(group, signal);
        }
    }

    pub(super) fn report_attention(&mut self, attention: Attention) {
        if attention != self.attention {
            self.attention = attention;
            self.reports.add(Report::Attention(attention));
        }
    }

    fn report_ready(&mut self) {
        self.missed_readiness = None;
        if !self.is_ready {
            self.is_ready = true;
            self.reports.add(Report::Ready);
        }
        self.report_title();
    }

    fn report_title(&mut self) {
        if let Some(status) = self.title.take_change(self.is_ready) {
            self.reports.add(Report::Status(status));
        }
    }

    fn report_interface(&mut self) {
        if !self.has_interface {
            self.has_interface = true;
            self.reports.add(Report::InterfaceUp);
        }
    }

    /// Reports only the first frame of a spinner.
    fn report_work(&mut self) {
        let now = boot_time();
        if self.work_shown_at.replace(now).is_none_or(|shown_at| now - shown_at >= SPINNER_STOPS_AFTER) {
            self.reports.add(Report::WorkShown);
        }
    }

    pub(super) fn on_output_signal(&mut self, signal: OutputSignal) {
        match signal {
            OutputSignal::Status(status) => {
                if status == Activity::Idle {
                    self.missed_readiness = None;
                }
                self.reports.add(Report::Status(status));
            }
            OutputSignal::Ready(kind) if kind == self.kind && agents::can_be_ready(kind, self.has_interface) => {
                self.report_ready()
            }
            OutputSignal::Work(kind) if kind == self.kind => self.report_work(),
            OutputSignal::Ready(_) | OutputSignal::Work(_) => {}
            OutputSignal::InterfaceUp => self.report_interface(),
            OutputSignal::Title(first) => {
                self.title.on_title(first);
                self.report_title();
            }
        }
    }

    /// The agent started at this time, before its pane's output came to the watcher.
    pub(super) fn on_output_missed(&mut self, started_at: Time) {
        self.missed_readiness = Some(MissedReadiness::new(self.kind, started_at));
    }

    pub(super) fn on_output(&mut self) {
        self.late_enter.on_output();
        if self.ended_at.is_none() {
            self.output.on_output(&mut self.reports);
        }
        if let Some(missed) = &mut self.missed_readiness {
            missed.on_output();
        }
    }

    /// Makes up for signs that the agent gave before there was a watcher. Call this in each round of the loop.
    pub(super) fn catch_up(&mut self, server: &Server, pane: &str, sees_output: bool) {
        let Some(missed) = &mut self.missed_readiness else { return };
        let readiness = missed.advance(server, pane, sees_output);
        // Without the pane's output, a status that was read once would never change.
        if sees_output && matches!(readiness, Readiness::Ready | Readiness::NoPrompt) && self.title.is_awaited() {
            // If tmux does not answer, the agent's next title makes up for it.
            let title = server.run(&["display-message", "-p", "-t", pane, "#{pane_title}"]).unwrap_or_default();
            if let Some(first) = title.chars().next() {
                self.on_output_signal(OutputSignal::Title(first));
            }
        }
        match readiness {
            Readiness::Ready => self.report_ready(),
            Readiness::SignToCome => self.missed_readiness = None,
            Readiness::InterfaceUp => {
                self.missed_readiness = None;
                self.report_interface();
            }
            Readiness::NoPrompt => self.report_interface(),
            Readiness::NotYet => {}
        }
    }

    /// Carries out the daemon's orders. `pane` is tmux's id of the pane, and `buffer` is scratch space.
    pub(super) fn serve_daemon(&mut self, server: &Server, pane: &str, buffer: &mut [u8]) {
        for message in self.reports.receive(buffer) {
            match message {
                ToHolder::Show(state) => self.show(state),
                ToHolder::Ring => {
                    if let Err(error) = self.ring_bell() {
                        tracing::debug!(%error, "cannot ring the bell of a tmux pane");
                    }
                }
                ToHolder::Type(typing) => self.type_for_daemon(&typing, server, pane),
                _ => {}
            }
        }
    }

    fn show(&mut self, state: PaneState) {
        if state == PaneState::Busy {
            self.has_worked = true;
        } else if self.ended_at.is_none() {
            self.screen_timer.start_unless_running(SAVE_AFTER);
        }
        if let Some(status_options) = &self.status_options {
            status_options.show(state);
        }
    }

    fn ring_bell(&self) -> io::Result<()> {
        let Some(path) = RunningProcess::find(self.process).and_then(|agent| agent.stdout()) else { return Ok(()) };
        let terminal = rustix::fs::open(path, OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK, Mode::empty())?;
        rustix::io::write(terminal, b"\x07")?;
        Ok(())
    }

    fn type_for_daemon(&mut self, typing: &Typing, server: &Server, pane: &str) {
        let is_line_empty = server
            .text_before_cursor(pane)
            .is_some_and(|text| !shows_draft(&text) && !shows_no_input_box(self.kind, &text));
        // Asking a stalled tmux server may have taken until the request expired.
        let is_typed = is_line_empty && self.key_path.is_open() && !typing.has_expired();
        self.reports.add_typed(typing, is_typed);
        if is_typed && server.type_keys(pane, self.late_enter.hold_back(typing)).is_err() {
            // The sender sees a prompt that no record confirms. tmux's complaint may quote the prompt, so it is not
            // logged.
            tracing::warn!("tmux did not type a prompt");
        }
    }

    /// Call this in each round of the loop.
    pub(super) fn type_late_enter(&mut self, server: &Server, pane: &str) {
        if self.late_enter.take_due(|| shows_paste(self.kind, &server.text_before_cursor(pane)?))
            && self.ended_at.is_none()
            && self.key_path.is_open()
            && let Err(error) = server.type_keys(pane, ENTER)
        {
            tracing::warn!(%error, "tmux did not submit a command");
        }
    }

    /// Call this in each round of the loop.
    pub(super) fn save_screen_if_due(&mut self, server: &Server, pane: &str) {
        if self.screen_timer.take_expiry() {
            self.save_screen(server, pane);
        }
    }

    pub(super) fn save_screen(&mut self, server: &Server, pane: &str) {
        self.screen_timer.stop();
        // A pane that has gone keeps the screen that was saved before.
        if let Ok(screen) = server.capture(pane, SAVED_SCROLLBACK_ROWS) {
            self.screen_file.save(screen);
        }
    }

    /// `has_pane` says whether the tmux pane was still there as the agent ended.
    pub(super) fn on_exit(&mut self, has_pane: bool) {
        let now = boot_time();
        self.ended_at = Some(now);
        self.status_options = None;
        self.output = OutputReports::default();
        self.missed_readiness = None;
        self.reports.add_at(now, Report::Departed { has_pane });
        // After `paneward close`, there is no doubt about why the agent ended.
        self.is_done = self.kill_timer.is_running();
        self.kill_timer.stop();
    }

    /// Notes that the pane's shell is waiting for input.
    pub(super) fn on_idle_shell(&mut self) {
        if self.ended_at.is_some_and(|ended_at| boot_time() - ended_at >= NEXT_COMMAND_WITHIN) {
            self.has_shell_waited = true;
        }
    }

    /// Reports that the user has gone on working since the agent ended, which shows that no shutdown ended it.
    pub(super) fn on_user_went_on(&mut self) {
        debug_assert!(self.is_awaiting_user(), "only an agent that has ended can be left behind, and only once");
        self.reports.add(Report::WentOn);
        self.is_done = true;
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let catch_up = self.missed_readiness.as_ref().and_then(MissedReadiness::deadline);
        earliest([
            catch_up,
            self.late_enter.deadline(),
            self.kill_timer.deadline(),
            self.screen_timer.deadline(),
            self.output.deadline(),
            self.saver.deadline(),
            self.reports.deadline(),
        ])
    }

    /// Call this at the end of each round of the loop.
    pub(super) fn advance(&mut self) {
        if self.kill_timer.take_expiry() {
            self.signal(Signal::KILL);
            self.kill_timer.start(KILL_AFTER);
        }
        // The watcher has outlived the agent for longer than a shutdown takes.
        if self.ended_at.is_some_and(|ended_at| boot_time() - ended_at >= REMEMBERED_FOR) {
            self.is_done = true;
        }
        self.output.advance(&mut self.reports);
        self.saver.advance(&mut self.reports);
        self.reports.advance();
    }

    /// Makes the agent's last report. Blocks until its reports are on disk.
    pub(super) fn finish(mut self) {
        let now = boot_time();
        self.saver.finish(&mut self.reports);
        let outlived_by = self.ended_at.map_or(0, |ended_at| now - ended_at);
        self.reports.add_at(now, Report::Left { outlived_by });
        self.reports.finish();
    }
}
