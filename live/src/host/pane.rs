//! One pane of another host's.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::input::output_signals::OutputSignals;
use paneward_engine::{AgentKind, Attention, Exit, Key, Report, Secret, Time, agents};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::messages::{FromHost, ToHost};
use super::{Outbox, program};
use crate::client::{Client, unexpected};
use crate::pane_link::agent_detector::AgentDetector;
use crate::pane_link::peer::Peer;
use crate::pane_link::reports::Reports;
use crate::pane_link::wire::{self, ToHolder};
use crate::process::Invocation;
use crate::protocol::{Call, Reply};
use crate::state_dir::{HolderDir, new_holder_id};
use crate::sys::{RunningProcess, boot_time, own_program};
use crate::{Error, StateDir, wall_time};

/// The host waits when this many of its messages are queued for one pane.
const MAX_QUEUED: usize = 256;
/// How often a child that has yet to exec is looked at, besides at each message about its pane.
const LOOK_FOR_EXEC_EVERY: Duration = Duration::from_millis(250);
/// Of the lines that are submitted before the exec, later ones are dropped.
const MAX_EARLY_KEYS: usize = 16;

/// What is kept until the pane's program runs. Until then no command line is recorded, as it would be the host's.
struct PendingLaunch {
    agent: Option<AgentKind>,

    secret: Secret,
    directory: HolderDir,
    early_keys: Vec<Key>,
}

/// Dropped without an exit, the pane is down.
pub(super) struct HostedPane {
    messages: Option<Sender<FromHost>>,
    bell: UnixStream,
    thread: Option<JoinHandle<()>>,
}

struct PaneWorker {
    name: String,
    root: RunningProcess,
    shows_keys: bool,
    outbox: Outbox,
    messages: Receiver<FromHost>,
    bell: UnixStream,
    listener: UnixListener,
    reports: Reports,
    agent_detector: AgentDetector,
    pending_launch: Option<PendingLaunch>,
    keyboard: Keyboard,
    signs: OutputSignals,
    last_key: Option<Time>,
}

impl HostedPane {
    pub(super) fn start(
        state: &StateDir,
        name: &str,
        pid: u32,
        shows_keys: bool,
        agent: Option<AgentKind>,

        outbox: Outbox,
    ) -> Result<Self, Error> {
        let no_process =
            || Error::usage(format!("no process of yours has pid {pid}"), "report a pane once its program runs");
        let root = RunningProcess::new(pid).ok_or_else(no_process)?;
        let command = program::wait_for(&root);
        let cwd = command.as_ref().map(|command| command.cwd.clone()).or_else(|| root.cwd()).ok_or_else(no_process)?;
        let (mut daemon, reserved) =
            match Client::ask(state, &Call::Reserve { name: Some(name.into()), agent: AgentKind::Shell })? {
                (daemon, Reply::Named(name)) => (daemon, name),
                (_, reply) => return Err(unexpected(&reply)),
            };
        let (id, secret, started) = (new_holder_id()?, state.secret()?, root.started_at());
        let listener = state.holder(&id).listen()?;
        let mut reports = Reports::new(state.clone(), own_program()?, reserved, id.clone());
        reports.add(started, Report::Started { pid, cwd: cwd.into(), shows_keys });
        let agent_detector = AgentDetector::new(root.id, root.stdout(), secret.clone(), state.holder(&id));
        let pending_launch =
            Some(PendingLaunch { agent, secret: secret.clone(), directory: state.holder(&id), early_keys: Vec::new() });

        let ((sender, messages), (own_bell, bell)) =
            (bounded(MAX_QUEUED), UnixStream::pair().map_err(Error::io("create a socket"))?);
        let (name, keyboard, signs) =
            (name.into(), Keyboard::new(secret, agents::all_commands()), OutputSignals::new(agents::ready_outputs()));
        let mut worker = PaneWorker {
            name,
            root,
            shows_keys,
            outbox,
            messages,
            bell,
            listener,
            reports,
            agent_detector,
            pending_launch,
            keyboard,
            signs,
            last_key: None,
        };
        if let Some(command) = &command {
            worker.record_launch(command);
        }
        let thread = std::thread::Builder::new().spawn(move || worker.run()).map_err(Error::io("start a thread"))?;
        // If the daemon has just died, the reports call for another.
        let _ = daemon.call(&Call::Adopt(id));
        Ok(Self { messages: Some(sender), bell: own_bell, thread: Some(thread) })
    }

    /// A thread that has ended has reported its pane as down.
    pub(super) fn tell(&self, message: FromHost) {
        let _ = self.messages.as_ref().map(|messages| messages.send(message));
        let _ = (&self.bell).write_all(b"!");
    }
}

impl Drop for HostedPane {
    fn drop(&mut self) {
        self.messages = None;
        let _ = self.bell.shutdown(std::net::Shutdown::Both);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl PaneWorker {
    fn run(mut self) {
        let exited = self.attend().ok().flatten();
        self.reports.add(boot_time(), exited.unwrap_or(Report::Exited { exit: None, key_age: None, hung_up: true }));
        self.reports.finish();
    }

    fn foreground(&self) -> i32 {
        self.root.foreground().unwrap_or(0)
    }

    fn look_for_exec(&mut self) {
        if self.pending_launch.is_some()
            && let Some(command) = program::find(&self.root)
        {
            self.record_launch(&command);
        }
    }

    fn record_launch(&mut self, command: &Invocation) {
        let Some(launch) = self.pending_launch.take() else { return };
        // A new detector, because the child may have taken its terminal only just before the exec.
        self.agent_detector = AgentDetector::new(self.root.id, self.root.stdout(), launch.secret, launch.directory);
        self.agent_detector.launched(command, launch.agent, self.root.started_at(), &mut self.reports);
        // A host that comes back reports a shell whose agent may stay silent for long.
        self.agent_detector.look(self.foreground(), &mut self.reports);
        for key in launch.early_keys {
            self.agent_detector.pressed(key, self.foreground(), &mut self.reports);
        }
    }

    fn attend(&mut self) -> io::Result<Option<Report>> {
        let mut buffer = vec![0; 32 * 1024];
        loop {
            let mut fds = vec![PollFd::new(&self.bell, PollFlags::IN), PollFd::new(&self.listener, PollFlags::IN)];
            fds.extend(self.agent_detector.exit_watch().map(|exit| PollFd::new(exit, PollFlags::IN)));
            let has_exit = fds.len() == 3;
            let flags = |link: &Peer| if link.unsent() > 0 { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
            fds.extend(self.reports.link.iter().map(|link| PollFd::new(&link.stream, flags(link))));
            let look_for_exec_at = self.pending_launch.as_ref().map(|_| Instant::now() + LOOK_FOR_EXEC_EVERY);
            let timer = [
                self.agent_detector.look_at,
                self.agent_detector.saver.retry_at,
                self.reports.wake_at(),
                look_for_exec_at,
            ]
            .into_iter()
            .flatten()
            .min();
            let timeout = timer
                .map(|time| Timespec::try_from(time.saturating_duration_since(Instant::now())))
                .transpose()
                .map_err(io::Error::other)?;
            rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;
            let ready: Vec<_> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();

            let has_hung_up = ready[0] && self.bell.read(&mut buffer)? == 0;
            self.look_for_exec();
            while let Ok(message) = self.messages.try_recv() {
                self.look_for_exec();
                if let Some(exited) = self.take(message) {
                    return Ok(Some(exited));
                }
            }
            if has_hung_up {
                return Ok(None);
            }
            if has_exit && ready[2] {
                self.agent_detector.agent_exited(self.last_key, &mut self.reports);
            }
            let greeting = if ready[1] { self.greet() } else { None };
            greeting.into_iter().chain(self.reports.receive(&mut buffer)).try_for_each(|order| self.obey(order))?;
            if self.agent_detector.look_at.is_some_and(|time| time <= Instant::now()) {
                self.agent_detector.look(self.foreground(), &mut self.reports);
            }
            self.agent_detector.saver.retry_if_due(&mut self.reports);
            self.reports.keep_linked();
        }
    }

    fn greet(&mut self) -> Option<ToHolder> {
        let (stream, message) = wire::accept(&self.listener)?;
        if !matches!(message, ToHolder::Link) {
            return Some(message);
        }
        self.reports.linked(Peer::new(stream).ok()?);
        None
    }

    fn obey(&mut self, order: ToHolder) -> io::Result<()> {
        let pane = self.name.clone();
        match order {
            ToHolder::HangUp => self.outbox.send(ToHost::Close { pane }),
            ToHolder::Ring => self.outbox.send(ToHost::Bell { pane }),
            ToHolder::Type(typing) => {
                // An earlier order may have blocked on a stalled host until this one expired.
                let is_typed = !typing.has_expired()
                    && self.keyboard.draft().is_none()
                    && self.agent_detector.has_agent_in_front(self.foreground());
                self.reports.add_typed(&typing, is_typed);
                if !is_typed {
                    return Ok(());
                }
                let expires_at = typing.expires.map(|time| wall_time() + (time - boot_time()));
                self.outbox.send(ToHost::Type { pane, text: typing.keys, expires_at })
            }
            _ => Ok(()),
        }
    }

    /// Returns the report of an exit.
    fn take(&mut self, message: FromHost) -> Option<Report> {
        let foreground = self.foreground();
        match message {
            FromHost::Input { text, .. } => {
                for press in text.bytes().filter_map(|byte| self.keyboard.push(byte)) {
                    self.last_key = Some(boot_time());
                    if let (Press::Key(key), true) = (press, self.shows_keys) {
                        match &mut self.pending_launch {
                            Some(launch) if launch.early_keys.len() < MAX_EARLY_KEYS => launch.early_keys.push(key),
                            Some(_) => {}
                            None => self.agent_detector.pressed(key, foreground, &mut self.reports),
                        }
                    }
                }
                self.keyboard.pause();
            }
            FromHost::Output { .. } if self.pending_launch.is_some() => {}
            FromHost::Output { text, .. } => {
                self.signs
                    .feed(text.as_bytes())
                    .into_iter()
                    .for_each(|sign| self.agent_detector.saw(sign, foreground, &mut self.reports));
                self.agent_detector.schedule_look(foreground);
            }
            FromHost::Focus { focused, .. } => self
                .reports
                .add(boot_time(), Report::Attention(if focused { Attention::Focused } else { Attention::Away })),
            FromHost::Exited { code, signal, hung_up, .. } => {
                let exit = signal.map(Exit::Signal).or(code.map(Exit::Code));
                return Some(Report::Exited { exit, key_age: self.last_key.map(|key| boot_time() - key), hung_up });
            }
            _ => {}
        }
        None
    }
}
