//! The thread that stands in for the holder of another host's pane. It turns the host's messages into reports, and the
//! daemon's orders into messages for the host.

use std::io;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use crossbeam_channel::{Receiver, TryRecvError};
use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::input::output_signals::OutputSignals;
use paneward_engine::{AgentKind, Attention, Exit, HolderId, Key, Millis, PaneName, Report, Secret, Time, agents};

use super::messages::{FromHost, ToHost};
use super::outbox::Outbox;
use super::program;
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::late_enter::{ENTER, LateEnter};
use crate::pane_link::peer::Peer;
use crate::pane_link::reports::{HOST_LOST, Reports};
use crate::pane_link::timer::earliest;
use crate::pane_link::wire::{self, ToHolder, Typing};
use crate::process::Invocation;
use crate::state_dir::HolderDir;
use crate::sys::{Interest, Pollable, Poller, RunningProcess, Waker, boot_time};
use crate::{Error, StateDir, wall_time};

const BUFFER_BYTES: usize = 32 * 1024;
/// How often a child that has yet to exec is looked at, besides at each message about its pane.
const LOOK_FOR_EXEC_EVERY: Duration = Duration::from_millis(250);
/// A host that is slower than this drops a late Enter, which might by then submit something else.
const LATE_ENTER_EXPIRES_AFTER: Millis = 1_000;
/// Of the lines that are submitted before the exec, later ones are dropped.
const MAX_EARLY_KEYS: usize = 16;

/// A pane that a host has just reported.
pub(super) struct NewPane {
    pub name: PaneName,
    pub holder: HolderId,
    /// The process that leads the PTY's session.
    pub root: RunningProcess,
    pub cwd: Utf8PathBuf,
    /// The host reports all that is typed.
    pub shows_keys: bool,
    /// The agent that the host says the program runs.
    pub agent: Option<AgentKind>,
}

/// What is kept until the pane's program runs. Until then no command line is recorded, as it would be the host's.
struct PendingLaunch {
    agent: Option<AgentKind>,
    secret: Secret,
    directory: HolderDir,
    early_keys: Vec<Key>,
}

/// What the loop waits for. The host's messages come with a wake-up instead.
#[derive(Clone, Copy)]
enum Source {
    AgentExit,
    Listener,
    Daemon,
}

pub(super) struct PaneWorker {
    name: String,
    root: RunningProcess,
    shows_keys: bool,
    outbox: Outbox,
    messages: Receiver<FromHost>,
    poller: Poller<Source>,
    listener: Pollable<UnixListener>,
    reports: Reports,
    agent_detector: AgentDetector,
    pending_launch: Option<PendingLaunch>,
    keyboard: Keyboard,
    output_signals: OutputSignals,
    late_enter: LateEnter,
    last_key_at: Option<Time>,
}

impl PaneWorker {
    pub(super) fn new(
        state: &StateDir,
        pane: NewPane,
        messages: Receiver<FromHost>,
        outbox: Outbox,
    ) -> Result<Self, Error> {
        let NewPane { name, holder, root, cwd, shows_keys, agent } = pane;
        let secret = state.secret()?;
        let poller = Poller::new().map_err(Error::io("set up the pane"))?;
        let directory = state.holder(&holder);
        let listener = Pollable::new(directory.listen()?);

        let mut reports = Reports::new(state, name.clone(), &holder, &poller.waker())?;
        reports.add_at(root.started_at(), Report::Started { pid: root.id.pid, cwd: cwd.into(), shows_keys });
        let agent_detector =
            AgentDetector::new(root.id, root.stdout(), secret.clone(), directory.clone(), poller.waker());
        Ok(Self {
            name: name.to_string(),
            root,
            shows_keys,
            outbox,
            messages,
            poller,
            listener,
            reports,
            agent_detector,
            keyboard: Keyboard::new(secret.clone(), agents::all_commands()),
            pending_launch: Some(PendingLaunch { agent, secret, directory, early_keys: Vec::new() }),
            output_signals: OutputSignals::new(agents::ready_outputs()),
            late_enter: LateEnter::default(),
            last_key_at: None,
        })
    }

    /// Use this after sending a message, and after closing the channel.
    pub(super) fn waker(&self) -> Waker {
        self.poller.waker()
    }

    pub(super) fn run(mut self) {
        let exited = self.serve().unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot serve a host's pane any longer");
            HOST_LOST
        });
        let exited_at = boot_time();
        self.agent_detector.wait_for_disk(&mut self.reports);
        self.reports.add_at(exited_at, exited);
        self.reports.finish();
    }

    /// Serves the pane until it ends, and returns the report of that.
    fn serve(&mut self) -> io::Result<Report> {
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            if let Some(exit) = self.agent_detector.agent_exit() {
                self.poller.watch_exit(Source::AgentExit, exit)?;
            }
            self.poller.watch(Source::Listener, &self.listener, Interest::READ)?;
            self.reports.watch_link(&mut self.poller, Source::Daemon)?;
            self.poller.wait(self.deadline())?;

            // The host's messages come first, since they hold the keys that may have ended the agent.
            if let Some(exited) = self.take_messages() {
                return Ok(exited);
            }
            while let Some((source, _)) = self.poller.next_ready() {
                match source {
                    Source::AgentExit => self.agent_detector.on_agent_exit(self.last_key_at, &mut self.reports),
                    Source::Listener => self.accept()?,
                    Source::Daemon => {
                        for order in self.reports.receive(&mut buffer) {
                            self.obey(order)?;
                        }
                    }
                }
            }
            if self.late_enter.take_due(|| None) && self.agent_detector.has_agent_in_front(foreground_of(&self.root)) {
                self.outbox.send(ToHost::Type {
                    pane: self.name.clone(),
                    text: ENTER.into(),
                    expires_at: Some(wall_time() + LATE_ENTER_EXPIRES_AFTER),
                })?;
            }
            self.agent_detector.advance(|| foreground_of(&self.root), &mut self.reports);
            self.reports.advance();
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let next_look_for_exec =
            if self.pending_launch.is_some() { Some(Instant::now() + LOOK_FOR_EXEC_EVERY) } else { None };
        earliest([
            self.agent_detector.deadline(),
            self.reports.deadline(),
            self.late_enter.deadline(),
            next_look_for_exec,
        ])
    }

    fn look_for_exec(&mut self) {
        if self.pending_launch.is_some()
            && let Some(command) = program::find(&self.root)
        {
            self.record_launch(&command);
        }
    }

    /// Saves the command of the pane's program, and reports any agent that runs there already. Blocks.
    pub(super) fn record_launch(&mut self, command: &Invocation) {
        let Some(launch) = self.pending_launch.take() else { return };
        // A new detector, because the child may have taken its terminal only just before the exec.
        self.agent_detector =
            AgentDetector::new(self.root.id, self.root.stdout(), launch.secret, launch.directory, self.poller.waker());
        self.agent_detector.on_launch(command, launch.agent, self.root.started_at(), &mut self.reports);

        // A host that comes back reports a shell whose agent may stay silent for long.
        self.agent_detector.look(foreground_of(&self.root), &mut self.reports);
        self.agent_detector.wait_for_disk(&mut self.reports);
        for key in launch.early_keys {
            self.agent_detector.on_key(key, foreground_of(&self.root), &mut self.reports);
        }
    }

    /// Takes all that the host has sent. Returns the report of the pane's end, if that has come.
    fn take_messages(&mut self) -> Option<Report> {
        loop {
            let message = self.messages.try_recv();
            self.look_for_exec();
            match message {
                Ok(FromHost::Input { text, .. }) => self.take_input(text.as_bytes()),
                Ok(FromHost::Output { text, .. }) => self.take_output(text.as_bytes()),
                Ok(FromHost::Focus { focused, .. }) => {
                    self.reports.add(Report::Attention(if focused { Attention::Focused } else { Attention::Away }));
                }
                Ok(FromHost::Exited { code, signal, hung_up, .. }) => {
                    let exit = signal.map(Exit::Signal).or(code.map(Exit::Code));
                    let key_age = self.last_key_at.map(|pressed_at| boot_time() - pressed_at);
                    return Some(Report::Exited { exit, key_age, hung_up });
                }
                // The connection answers these itself.
                Ok(
                    FromHost::Started { .. }
                    | FromHost::Subscribe { .. }
                    | FromHost::Restore { .. }
                    | FromHost::Status
                    | FromHost::Bind { .. },
                ) => {}
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => return Some(HOST_LOST),
            }
        }
    }

    fn take_input(&mut self, bytes: &[u8]) {
        let foreground = foreground_of(&self.root);
        for &byte in bytes {
            let Some(press) = self.keyboard.push(byte) else { continue };
            self.last_key_at = Some(boot_time());
            if self.shows_keys
                && let Press::Key(key) = press
            {
                match &mut self.pending_launch {
                    Some(launch) if launch.early_keys.len() < MAX_EARLY_KEYS => launch.early_keys.push(key),
                    Some(_) => {}
                    None => self.agent_detector.on_key(key, foreground, &mut self.reports),
                }
            }
        }
        // A message ends with a whole key.
        self.keyboard.pause();
    }

    fn take_output(&mut self, output: &[u8]) {
        if self.pending_launch.is_some() {
            return;
        }
        let foreground = foreground_of(&self.root);
        for signal in self.output_signals.feed(output) {
            self.agent_detector.on_output_signal(signal, foreground, &mut self.reports);
        }
        self.agent_detector.on_output(foreground);
        self.late_enter.on_output();
    }

    /// Takes a connection to the pane's socket, which is the daemon's link or carries one order.
    fn accept(&mut self) -> io::Result<()> {
        match wire::accept(&self.listener) {
            Some((stream, ToHolder::Link)) => match Peer::new(stream) {
                Ok(link) => self.reports.set_link(link),
                Err(error) => tracing::warn!(%error, "cannot take the daemon's link to a host's pane"),
            },
            Some((_, order)) => self.obey(order)?,
            None => {}
        }
        Ok(())
    }

    fn obey(&mut self, order: ToHolder) -> io::Result<()> {
        match order {
            ToHolder::HangUp => self.outbox.send(ToHost::Close { pane: self.name.clone() }),
            ToHolder::Ring => self.outbox.send(ToHost::Bell { pane: self.name.clone() }),
            ToHolder::Type(typing) => self.type_for_daemon(typing),
            _ => Ok(()),
        }
    }

    fn type_for_daemon(&mut self, typing: Typing) -> io::Result<()> {
        // An earlier order may have blocked on a stalled host until this one expired.
        let is_typed = !typing.has_expired()
            && self.keyboard.draft().is_none()
            && self.agent_detector.has_agent_in_front(foreground_of(&self.root));
        self.reports.add_typed(&typing, is_typed);
        if !is_typed {
            return Ok(());
        }
        let expires_at = typing.expires.map(|expires| wall_time() + (expires - boot_time()));
        let text = self.late_enter.hold_back(&typing).to_owned();
        self.outbox.send(ToHost::Type { pane: self.name.clone(), text, expires_at })
    }
}

/// The process group that has the pane's terminal, or 0 if the pane's program has gone.
fn foreground_of(root: &RunningProcess) -> i32 {
    root.foreground().unwrap_or(0)
}
