//! The holder's loop, which relays between the pane's program, its clients and the daemon. What each client is shown,
//! and whose keys count, is decided by the [`Multiplexer`].
//!
//! Until the program has exited, this thread blocks only in [`Poller::wait`]. It opens no file on a disk, and every
//! descriptor that it uses is non-blocking. `pane_link` runs what needs the disk or a daemon's answer on other threads.
//!
//! This file has the loop. `keys`, `output`, `attachment` and `orders` say what is done for each kind of input,
//! and `parking` what is done in their place once the pane is parked.

mod attachment;
mod connection;
mod keys;
mod listener;
mod orders;
mod output;
mod parking;
mod program;
mod screen_saver;
mod signals;

use std::io;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use paneward_engine::input::keys::Keyboard;
use paneward_engine::input::output_signals::OutputSignals;
use paneward_engine::sending::shows_paste;
use paneward_engine::{PaneState, Report, Secret, Time, agents};
use rustix::process::Signal;

use self::connection::Connection;
use self::listener::Listener;
use self::parking::Parking;
pub(super) use self::program::{Program, set_size};
use self::screen_saver::ScreenSaver;
pub(super) use self::signals::Signals;
use super::multiplexer::{ClientId, ClientOptions, Multiplexer};
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::late_enter::LateEnter;
use crate::pane_link::reports::Reports;
use crate::pane_link::resume_recorder::ResumeRecorder;
use crate::pane_link::timer::{Timer, earliest};
use crate::pane_link::wire::{FromHolder, Size, ToHolder};
use crate::saved_screen::ScreenFile;
use crate::sys::{Interest, Poller, Readiness, boot_time};

const BUFFER_BYTES: usize = 32 * 1024;
/// How long output waits for the first client of a pane that was started attached.
const FIRST_CLIENT_WITHIN: Duration = Duration::from_secs(5);
/// How long a program that was hung up gets to exit.
const KILL_AFTER: Duration = Duration::from_secs(3);
/// Enough reads to empty a PTY. There is a limit because a background job may go on writing after the program's exit.
const MAX_LAST_READS: usize = 64;

/// What the loop waits for.
#[derive(Clone, Copy)]
pub(super) enum Source {
    ClientSocket(ClientId),
    ClientTerminal(ClientId),
    Pty,
    Daemon,
    NewConnection,
    Listener,
    Signals,
    AgentExit,
    ProgramExit,
}

/// What the holder has set up before it relays.
pub(super) struct Parts {
    pub poller: Poller<Source>,
    pub program: Program,
    pub listener: UnixListener,
    pub signals: Signals,
    pub reports: Reports,
    pub agent_detector: AgentDetector,
    pub resume_recorder: Option<ResumeRecorder>,
    pub screen_file: ScreenFile,
}

pub(super) struct Relay {
    poller: Poller<Source>,
    program: Program,
    listener: Listener,
    signals: Signals,
    reports: Reports,
    agent_detector: AgentDetector,
    resume_recorder: Option<ResumeRecorder>,
    multiplexer: Multiplexer,
    /// One for each of the multiplexer's clients, and for those that are closing.
    connections: Vec<Connection>,
    /// `Some` from the moment that the holder obeys an order to park.
    parking: Option<Parking>,

    screen_saver: ScreenSaver,
    output_signals: OutputSignals,
    /// Follows what the program gets, from whichever client.
    keyboard: Keyboard,
    /// Scratch space for reads.
    buffer: Vec<u8>,

    /// While this runs, the program's output and its exit wait for the first client.
    first_client_timer: Timer,
    kill_timer: Timer,
    suspend_timer: Timer,
    bell_timer: Timer,
    late_enter: LateEnter,

    last_input_at: Time,
    last_key_at: Option<Time>,
    /// A signal has told the holder to end, as at a shutdown.
    was_hung_up: bool,
    /// The state that the daemon last gave for the pane.
    pane_state: Option<PaneState>,
    /// A turn has ended, and no key has followed.
    has_unseen_turn: bool,
    /// Since the last line was submitted, a key has been pressed that was no answer to a dialog.
    has_typed_outside_dialog: bool,
}

impl Relay {
    pub(super) fn new(
        parts: Parts,
        size: Size,
        scrollback_rows: usize,
        secret: Secret,
        attached: bool,
    ) -> io::Result<Self> {
        Ok(Self {
            screen_saver: ScreenSaver::new(parts.screen_file, parts.poller.waker()),
            poller: parts.poller,
            program: parts.program,
            listener: Listener::new(parts.listener)?,
            signals: parts.signals,
            reports: parts.reports,
            agent_detector: parts.agent_detector,
            resume_recorder: parts.resume_recorder,
            multiplexer: Multiplexer::new(size, scrollback_rows, secret.clone()),
            connections: Vec::new(),
            parking: None,
            output_signals: OutputSignals::new(agents::ready_outputs()),
            keyboard: Keyboard::new(secret, agents::all_commands()),
            buffer: vec![0; BUFFER_BYTES],
            first_client_timer: if attached { Timer::started(FIRST_CLIENT_WITHIN) } else { Timer::default() },
            kill_timer: Timer::default(),
            suspend_timer: Timer::default(),
            bell_timer: Timer::default(),
            late_enter: LateEnter::default(),
            last_input_at: Time::default(),
            last_key_at: None,
            was_hung_up: false,
            pane_state: None,
            has_unseen_turn: false,
            has_typed_outside_dialog: false,
        })
    }

    /// Relays until the program has exited, or in a parked pane until the holder is no longer needed.
    pub(super) fn run(mut self) -> io::Result<()> {
        loop {
            self.watch_sources()?;
            self.poller.wait(self.deadline())?;
            while let Some((source, readiness)) = self.poller.next_ready() {
                match source {
                    Source::ClientSocket(id) => self.serve_client_socket(id),
                    Source::ClientTerminal(id) => self.serve_client_terminal(id),
                    Source::Pty if readiness == Readiness::Readable => {
                        self.relay_output();
                    }
                    // Room there is used at the end of every round.
                    Source::Pty => {}
                    Source::Daemon => self.serve_daemon(),
                    Source::NewConnection => self.serve_new_connections(),
                    Source::Listener => self.listener.accept(),
                    Source::Signals => self.take_signals(),
                    Source::AgentExit => self.on_agent_exit(),
                    Source::ProgramExit if self.parking.is_some() => self.on_program_exit_while_parking()?,
                    Source::ProgramExit => return self.finish(),
                }
            }
            self.program.flush_input();
            self.advance();
            if let Some(exit) = self.end_of_parking() {
                return self.release_all_clients(exit);
            }
        }
    }

    /// Sources are served in this order, so keys come first, and an exit comes after all that led to it.
    fn watch_sources(&mut self) -> io::Result<()> {
        self.watch_clients()?;
        let poller = &mut self.poller;
        let is_awaiting_client = self.first_client_timer.is_running();

        let wants_output = !is_awaiting_client && self.multiplexer.wants_output();
        self.program.watch_pty(poller, Source::Pty, wants_output)?;
        self.reports.watch_link(poller, Source::Daemon)?;
        self.listener.watch(poller, Source::NewConnection, Source::Listener)?;
        poller.watch(Source::Signals, self.signals.descriptor(), Interest::READ)?;
        if let Some(exit) = self.agent_detector.agent_exit().filter(|_| self.parking.is_none()) {
            poller.watch_exit(Source::AgentExit, exit)?;
        }
        if !is_awaiting_client && !self.parking.as_ref().is_some_and(Parking::has_program_exited) {
            poller.watch_exit(Source::ProgramExit, self.program.exit())?;
        }
        Ok(())
    }

    /// `None` in an idle pane, which therefore never wakes.
    fn deadline(&self) -> Option<Instant> {
        earliest([
            self.first_client_timer.deadline(),
            self.kill_timer.deadline(),
            self.suspend_timer.deadline(),
            self.bell_timer.deadline(),
            self.parking.as_ref().map_or_else(|| self.agent_detector.deadline(), Parking::deadline),
            self.late_enter.deadline(),
            self.reports.deadline(),
            self.screen_saver.deadline(),
            self.multiplexer.deadline(),
        ])
    }

    /// Runs the timers that have expired, and takes the results of work on other threads.
    fn advance(&mut self) {
        // The expiry itself is what lets the output flow.
        self.first_client_timer.take_expiry();
        if self.kill_timer.take_expiry() {
            self.program.signal(Signal::KILL);
            if let Some(parking) = &self.parking {
                parking.kill_processes();
            }
        }
        if self.bell_timer.take_expiry() {
            self.multiplexer.ring_bell(Instant::now());
        }
        let is_drawn = || shows_paste(self.agent_detector.agent()?, &self.multiplexer.screen().around_cursor().before);
        if self.late_enter.take_due(is_drawn) {
            self.type_late_enter();
        }
        if self.suspend_timer.take_expiry() && self.program.is_in_line_mode() {
            self.multiplexer.on_suspended(Instant::now());
        }
        if self.parking.is_none() {
            self.agent_detector.advance(|| self.program.foreground(), &mut self.reports);
        }
        self.advance_clients();
        self.reports.advance();
        self.screen_saver.advance(self.multiplexer.screen());
        self.advance_parking();
    }

    fn serve_new_connections(&mut self) {
        self.listener.send_answers();
        for (mut peer, message) in self.listener.read_first_messages(&mut self.buffer) {
            match message {
                ToHolder::Link => self.reports.set_link(peer),
                ToHolder::HangUp => self.hang_up_program(),
                ToHolder::Attach { size, detach_key, to_terminal, mode } => {
                    self.attach(peer, ClientOptions { size, detach_key, to_terminal, mode });
                }
                ToHolder::Resize(size) => self.multiplexer.resize_unattended(size, Instant::now()),
                ToHolder::CanShare => peer.send(&FromHolder::CanShare),
                ToHolder::CanPark => peer.send(&FromHolder::CanPark),
                ToHolder::DescribeParkedLaunch { names } => self.describe_parked_launch(peer, names),
                ToHolder::Read { scrollback_rows } => {
                    let screen = self.multiplexer.screen().text(scrollback_rows);
                    peer.send_bytes(screen.text.as_bytes());
                    peer.send(&FromHolder::Read {
                        scrollback_rows: screen.scrollback_rows,
                        last_key_at: self.last_key_at,
                    });
                    self.listener.finish_answer(peer);
                }
                ToHolder::Press(names) => peer.send(&FromHolder::Pressed(self.press_keys(&names))),
                _ => {}
            }
        }
    }

    fn take_signals(&mut self) {
        if self.signals.take_request_to_end() {
            self.was_hung_up = true;
            self.hang_up_program();
        }
    }

    fn hang_up_program(&mut self) {
        self.program.signal(Signal::HUP);
        // A stopped program acts on the hang-up only once it runs.
        self.program.signal(Signal::CONT);
        self.kill_timer.start_unless_running(KILL_AFTER);
    }

    fn on_agent_exit(&mut self) {
        // The order to park may have come in this very round.
        if self.parking.is_some() {
            return;
        }
        // A shutdown signals the agent and the holder together, and the holder's signal may not have been read yet.
        self.take_signals();
        let last_key_at = if self.was_hung_up { None } else { self.last_key_at };
        self.agent_detector.on_agent_exit(last_key_at, &mut self.reports);
        self.keyboard.clear_line();
    }

    /// Ends the pane. With the program gone there is nothing to type into, so this may block: the reports are on disk
    /// before a client is told of the exit, and the clients have all output before the holder exits.
    fn finish(mut self) -> io::Result<()> {
        for _ in 0..MAX_LAST_READS {
            if !self.relay_output() {
                break;
            }
        }
        self.take_signals();
        let exit = self.program.wait()?;
        let now = boot_time();
        let key_age = self.last_key_at.map(|pressed_at| now - pressed_at);

        self.screen_saver.save_now(self.multiplexer.screen());
        self.agent_detector.wait_for_disk(&mut self.reports);
        self.reports.add_at(now, Report::Exited { exit: Some(exit), key_age, hung_up: self.was_hung_up });
        self.reports.finish();
        self.release_all_clients(exit)
    }
}
