//! The holder's loop: one thread, and no call that can block.

mod client;
mod orders;

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{Attention, Exit, PaneState, Report, Secret, Time, agents};
use pty_process::blocking::Pty;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{Winsize, tcgetpgrp, tcsetwinsize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use self::client::{Client, STALL, Showing};
use super::screen::Screen;
use crate::pane_link::RESET_ALL_MODES;
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::peer::{Peer, is_not_ready, write_some};
use crate::pane_link::reports::Reports;
use crate::pane_link::wire::{Frame, FromHolder, Size, ToHolder};
use crate::sys::{self, boot_time};

const BUFFER_BYTES: usize = 32 * 1024;
/// With this much waiting for the program, the client waits.
const MAX_INPUT_BYTES: usize = 1 << 20;
const MAX_GREETING: usize = 16;
const FIRST_CLIENT: Duration = Duration::from_secs(5);
const KILL_AFTER: Duration = Duration::from_secs(3);
/// How long a program gets to put the terminal back after Ctrl-Z.
const SUSPEND_AFTER: Duration = Duration::from_millis(200);
/// Bytes that far apart are separate keys.
const KEY_GAP: i64 = 50;

pub(super) type Signals = SignalDelivery<UnixStream, SignalOnly>;

/// Catching them also gives the program their default actions, whatever the caller ignored.
pub(super) fn catch_signals() -> io::Result<Signals> {
    let (read, write) = UnixStream::pair()?;
    Signals::with_pipe(read, write, SignalOnly, [SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGXFSZ])
}

/// Fails only once the program has closed the terminal, when size no longer matters.
pub(super) fn set_size(pty: &Pty, Size { rows, columns, pixel_width, pixel_height }: Size) {
    let _ =
        tcsetwinsize(pty, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: pixel_width, ws_ypixel: pixel_height });
}

pub(super) struct Parts {
    pub pty: Pty,
    pub child: Child,
    pub listener: UnixListener,
    pub signals: Signals,
    pub reports: Reports,
    pub agent_detector: AgentDetector,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Client,
    Terminal,
    Pty,
    Link,
    Greeting,
    Listener,
    Signals,
    AgentExit,
    ChildExit,
}

pub(super) struct Relay {
    parts: Parts,
    child_exit: OwnedFd,
    screen: Screen,
    signs: OutputSignals,
    keyboard: Keyboard,
    buffer: Vec<u8>,
    input: Vec<u8>,
    client: Option<Client>,
    /// Connections that have yet to say what they are.
    greeting: Vec<Peer>,
    is_pty_open: bool,
    first_client_by: Option<Instant>,
    kill_at: Option<Instant>,
    suspend_at: Option<Instant>,
    last_input: Time,
    last_key: Option<Time>,
    hung_up: bool,
    state: Option<PaneState>,
    /// A turn has ended that no key has followed.
    has_news: bool,
    ring_at: Option<Instant>,
}

fn is_due(timer: &mut Option<Instant>) -> bool {
    timer.take_if(|time| *time <= Instant::now()).is_some()
}

impl Relay {
    pub(super) fn new(parts: Parts, size: Size, secret: Secret, attached: bool) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&parts.pty, true)?;
        parts.listener.set_nonblocking(true)?;
        Ok(Self {
            child_exit: sys::watch_exit(parts.child.id())?,
            parts,
            screen: Screen::new(size),
            signs: OutputSignals::new(agents::ready_outputs()),
            keyboard: Keyboard::new(secret, agents::all_commands()),
            buffer: vec![0; BUFFER_BYTES],
            input: Vec::new(),
            client: None,
            greeting: Vec::new(),
            is_pty_open: true,
            first_client_by: attached.then(|| Instant::now() + FIRST_CLIENT),
            kill_at: None,
            suspend_at: None,
            last_input: Time::default(),
            last_key: None,
            hung_up: false,
            state: None,
            has_news: false,
            ring_at: None,
        })
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        loop {
            for source in self.wait()? {
                match source {
                    Source::Client => self.serve_client(),
                    Source::Terminal => self.serve_terminal(),
                    Source::Pty => drop(self.read_output()),
                    Source::Link => self.serve_daemon(),
                    Source::Greeting => self.greet(),
                    Source::Listener => self.accept(),
                    Source::Signals => self.signalled(),
                    Source::AgentExit => {
                        self.signalled();
                        let last_key = self.last_key.filter(|_| !self.hung_up);
                        self.parts.agent_detector.agent_exited(last_key, &mut self.parts.reports);
                        self.keyboard.clear_line();
                    }
                    Source::ChildExit => return self.finish(),
                }
            }
            if write_some(&mut self.parts.pty, &mut self.input).is_err() {
                self.input.clear();
            }
            self.run_timers();
        }
    }

    fn wait(&self) -> io::Result<Vec<Source>> {
        let flags = |read: bool, write: bool| {
            let pick = |wanted, flag| if wanted { flag } else { PollFlags::empty() };
            pick(read, PollFlags::IN) | pick(write, PollFlags::OUT)
        };
        let Parts { pty, listener, signals, reports, agent_detector, .. } = &self.parts;
        let is_shown = self.first_client_by.is_none();
        let reads_pty = is_shown && !self.client.as_ref().is_some_and(Client::is_full);
        let mut sources: Vec<(Source, BorrowedFd, PollFlags)> = Vec::new();
        sources.extend(self.client.iter().map(|Client { peer, .. }| {
            (Source::Client, peer.stream.as_fd(), flags(self.input.len() < MAX_INPUT_BYTES, peer.unsent() > 0))
        }));
        if let Some(client) = self.client.as_ref().filter(|client| client.showing != Showing::Suspended) {
            let flags = flags(self.input.len() < MAX_INPUT_BYTES, client.unshown() > 0);
            sources.extend(client.terminal.iter().map(|terminal| (Source::Terminal, terminal.as_fd(), flags)));
        }
        if self.is_pty_open && (reads_pty || !self.input.is_empty()) {
            sources.push((Source::Pty, pty.as_fd(), flags(reads_pty, !self.input.is_empty())));
        }
        sources.extend(
            reports.link.iter().map(|link| (Source::Link, link.stream.as_fd(), flags(true, link.unsent() > 0))),
        );
        sources.extend(self.greeting.iter().map(|peer| (Source::Greeting, peer.stream.as_fd(), PollFlags::IN)));
        sources.push((Source::Listener, listener.as_fd(), PollFlags::IN));
        sources.push((Source::Signals, signals.get_read().as_fd(), PollFlags::IN));
        sources.extend(agent_detector.exit_watch().map(|exit| (Source::AgentExit, exit.as_fd(), PollFlags::IN)));
        sources.extend(is_shown.then(|| (Source::ChildExit, self.child_exit.as_fd(), PollFlags::IN)));

        let stall = self.client.as_ref().and_then(Client::stalls_at);
        let timers = [
            self.first_client_by,
            self.kill_at,
            self.suspend_at,
            self.ring_at,
            agent_detector.look_at,
            agent_detector.saver.retry_at,
            reports.wake_at(),
            stall,
        ];
        let timeout = timers.into_iter().flatten().min().map(|time| time.saturating_duration_since(Instant::now()));
        let timeout = timeout.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
        let mut fds: Vec<_> = sources.iter().map(|&(_, fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
        rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;
        // Room in the PTY is used after every round, and is no reason to read from it.
        let is_ready =
            |source, fd: &PollFd| !fd.revents().is_empty() && (source, fd.revents()) != (Source::Pty, PollFlags::OUT);
        Ok(sources.iter().zip(&fds).filter(|((source, ..), fd)| is_ready(*source, fd)).map(|(it, _)| it.0).collect())
    }

    fn run_timers(&mut self) {
        is_due(&mut self.first_client_by);
        if is_due(&mut self.kill_at) {
            self.signal_program(Signal::KILL);
        }
        if is_due(&mut self.ring_at) {
            self.ring();
        }
        if is_due(&mut self.suspend_at) {
            self.suspend();
        }
        if is_due(&mut self.parts.agent_detector.look_at) {
            self.parts.agent_detector.look(self.foreground(), &mut self.parts.reports);
        }
        if self.client.take_if(|client| client.peer.is_closed).is_some() {
            self.attend(Attention::Away);
        }
        if let Some(client) = self.client.as_mut().filter(|client| is_due(&mut client.stalls_at())) {
            client.showing = Showing::Stalled;
        }
        self.parts.agent_detector.saver.retry_if_due(&mut self.parts.reports);
        self.parts.reports.keep_linked();
    }

    fn foreground(&self) -> i32 {
        tcgetpgrp(&self.parts.pty).map_or(0, |group| group.as_raw_nonzero().get())
    }

    fn signal_program(&self, signal: Signal) {
        let own = self.parts.child.id().cast_signed();
        let groups = [Some(own), Some(self.foreground()).filter(|&group| group != own)];
        // A group that has already gone needs no signal.
        for group in groups.into_iter().flatten().filter_map(Pid::from_raw) {
            let _ = kill_process_group(group, signal);
        }
    }

    fn hang_up(&mut self) {
        self.signal_program(Signal::HUP);
        self.signal_program(Signal::CONT);
        self.kill_at.get_or_insert_with(|| Instant::now() + KILL_AFTER);
    }

    fn signalled(&mut self) {
        if self.parts.signals.pending().filter(|&signal| signal != SIGXFSZ).count() > 0 {
            self.hung_up = true;
            self.hang_up();
        }
    }

    /// Says whether there was any.
    fn read_output(&mut self) -> bool {
        let length = match self.parts.pty.read(&mut self.buffer) {
            Ok(length @ 1..) => length,
            ended => {
                self.is_pty_open = ended.is_err_and(|error| is_not_ready(&error));
                return false;
            }
        };
        let mut showing = self.client.as_mut().filter(|client| client.showing == Showing::Live);
        showing.iter_mut().for_each(|client| client.show(&self.buffer[..length]));
        let terminal_answers = showing.is_some_and(|client| client.to_terminal);
        self.ring_at.iter_mut().for_each(|time| *time = Instant::now() + orders::RING_AFTER);
        self.screen.write(&self.buffer[..length]);
        let replies = self.screen.take_replies();
        if !terminal_answers && self.input.len() < MAX_INPUT_BYTES {
            self.input.extend(replies);
        }
        for sign in self.signs.feed(&self.buffer[..length]) {
            self.parts.agent_detector.saw(sign, self.foreground(), &mut self.parts.reports);
            if matches!(sign, OutputSignal::Status(_)) {
                self.keyboard.doubt_line();
            }
        }
        self.parts.agent_detector.schedule_look(self.foreground());
        true
    }

    fn accept(&mut self) {
        let stream = self.parts.listener.accept().ok().map(|(stream, _)| stream).filter(sys::is_own_user);
        self.greeting.drain(..self.greeting.len().saturating_sub(MAX_GREETING));
        self.greeting.extend(stream.and_then(|stream| Peer::new(stream).ok()));
    }

    fn greet(&mut self) {
        for mut peer in std::mem::take(&mut self.greeting) {
            peer.fill(&mut self.buffer);
            match peer.next_frame() {
                Some(Frame::Message(ToHolder::Link)) => self.parts.reports.linked(peer),
                Some(Frame::Message(ToHolder::HangUp)) => self.hang_up(),
                Some(Frame::Message(ToHolder::Attach { size, detach_key, to_terminal })) => {
                    self.release_client(&FromHolder::Detached { taken_over: true }, Some(Duration::from_millis(100)));
                    self.client = Some(Client::new(peer, to_terminal));
                    (self.keyboard.detach, self.first_client_by) = (detach_key, None);
                    size.into_iter().for_each(|size| self.resize(size));
                    self.redraw();
                    self.show_state();
                    self.attend(Attention::Visited);
                    self.serve_client();
                }
                None if !peer.is_closed => self.greeting.push(peer),
                _ => {}
            }
        }
    }

    fn resize(&mut self, size: Size) {
        set_size(&self.parts.pty, size);
        self.screen.resize(size);
    }

    fn redraw(&mut self) {
        if let Some(client) = &mut self.client {
            client.showing = Showing::Live;
            client.show(&self.screen.redraw());
        }
    }

    fn end_stall(&mut self) {
        if let Some(client) =
            self.client.as_mut().filter(|client| client.showing == Showing::Stalled && client.unshown() == 0)
        {
            client.show(RESET_ALL_MODES.as_bytes());
            self.redraw();
        }
    }

    fn serve_terminal(&mut self) {
        let Some(client) = &mut self.client else { return };
        client.flush();
        let mut keys = [0; 4096];
        let length = if self.input.len() < MAX_INPUT_BYTES { client.read_keys(&mut keys) } else { 0 };
        self.end_stall();
        if length > 0 {
            self.take_input(&keys[..length]);
        }
    }

    fn serve_client(&mut self) {
        let Some(client) = &mut self.client else { return };
        client.peer.flush();
        client.peer.fill(&mut self.buffer);
        self.end_stall();
        while let Some(frame) = self.client.as_mut().and_then(|client| client.peer.next_frame()) {
            match frame {
                Frame::Bytes(bytes) => self.take_input(&bytes),
                Frame::Message(ToHolder::Resize(size)) => self.resize(size),
                Frame::Message(ToHolder::Detach) => self.detach(),
                Frame::Message(ToHolder::Resume) => {
                    self.redraw();
                    self.signal_program(Signal::CONT);
                }
                _ => {}
            }
        }
    }

    /// A key is reported before the program gets it, so that it precedes the turn that it starts.
    fn take_input(&mut self, bytes: &[u8]) {
        let now = boot_time();
        if now - std::mem::replace(&mut self.last_input, now) > KEY_GAP {
            self.keyboard.pause();
        }
        for (index, &byte) in bytes.iter().enumerate() {
            match self.keyboard.push(byte) {
                None => continue,
                Some(Press::Focus(has_focus)) => {
                    self.attend(if has_focus { Attention::Focused } else { Attention::Away });
                    continue;
                }
                Some(Press::Detach(length)) => {
                    self.input.extend_from_slice(&bytes[..(index + 1).saturating_sub(length)]);
                    return self.detach();
                }
                Some(Press::Key(key)) => {
                    self.parts.agent_detector.pressed(key, self.foreground(), &mut self.parts.reports)
                }
                Some(Press::Suspend) if self.parts.agent_detector.has_no_job_control(self.foreground()) => {
                    self.suspend_at = Some(Instant::now() + SUSPEND_AFTER);
                }
                Some(Press::Suspend | Press::Other) => {}
            }
            self.last_key = Some(now);
            if self.has_news {
                self.attend(Attention::Visited);
            }
        }
        self.input.extend_from_slice(bytes);
    }

    /// An agent that has left raw mode after Ctrl-Z awaits SIGCONT, so `paneward run` suspends in its place.
    fn suspend(&mut self) {
        let modes = rustix::termios::tcgetattr(&self.parts.pty);
        if !modes.is_ok_and(|modes| modes.local_modes.contains(rustix::termios::LocalModes::ICANON)) {
            return;
        }
        match self.client.as_mut().filter(|client| client.to_terminal) {
            Some(client) => {
                client.showing = Showing::Suspended;
                client.show(&self.screen.reset());
                client.send_after_output(&FromHolder::Suspended, Some(STALL));
            }
            None => self.signal_program(Signal::CONT),
        }
    }

    fn detach(&mut self) {
        self.release_client(&FromHolder::Detached { taken_over: false }, Some(STALL));
    }

    fn release_client(&mut self, why: &FromHolder, patience: Option<Duration>) {
        let Some(mut client) = self.client.take() else { return };
        if !matches!(why, FromHolder::Exited(_)) {
            self.attend(Attention::Away);
        }
        match client.showing {
            Showing::Live if client.to_terminal => client.show(&self.screen.reset()),
            Showing::Stalled => client.show(RESET_ALL_MODES.as_bytes()),
            Showing::Live => {}
            Showing::Suspended => self.signal_program(Signal::CONT),
        }
        client.send_after_output(why, patience);
        client.peer.finish(patience);
    }

    fn finish(mut self) -> io::Result<()> {
        // A background job may go on writing, so take only what a PTY can have held.
        (0..64).take_while(|_| self.read_output()).count();
        self.signalled();
        let status = self.parts.child.wait()?;
        let exit = status.signal().map_or(Exit::Code(status.code().unwrap_or(0)), Exit::Signal);
        let (now, hung_up) = (boot_time(), self.hung_up);
        let key_age = self.last_key.map(|key| now - key);
        self.parts.reports.add(now, Report::Exited { exit: Some(exit), key_age, hung_up });
        self.parts.reports.finish();
        self.release_client(&FromHolder::Exited(exit), None);
        Ok(())
    }
}
