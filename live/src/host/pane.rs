//! One pane of another host's.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread::JoinHandle;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
use paneward_engine::keys::{Keyboard, Press};
use paneward_engine::signs::Signs;
use paneward_engine::{AgentKind, Attention, Exit, Report, Time};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Outbox;
use super::messages::{FromHost, ToHost};
use crate::client::{Client, own_program, unexpected};
use crate::holder::lookout::Lookout;
use crate::holder::peer::Peer;
use crate::holder::reports::Reports;
use crate::holder::wire::{self, ToHolder};
use crate::launch::LaunchRecord;
use crate::linux::{Running, boot_time};
use crate::protocol::{Call, Reply};
use crate::sighting::Invocation;
use crate::state_dir::new_holder_id;
use crate::{Error, StateDir};

/// The host waits when this many of its messages are queued for one pane.
const MAX_QUEUED: usize = 256;

/// Dropped without an exit, the pane is down.
pub(super) struct HostedPane {
    messages: Option<Sender<FromHost>>,
    bell: UnixStream,
    thread: Option<JoinHandle<()>>,
}

struct Attendant {
    name: String,
    root: Running,
    shows_keys: bool,
    outbox: Outbox,
    messages: Receiver<FromHost>,
    bell: UnixStream,
    listener: UnixListener,
    reports: Reports,
    lookout: Lookout,
    keyboard: Keyboard,
    signs: Signs,
    last_key: Option<Time>,
}

impl HostedPane {
    pub(super) fn start(
        state: &StateDir,
        name: &str,
        pid: u32,
        shows_keys: bool,
        agent: Option<AgentKind>,
        restored: Option<LaunchRecord>,
        outbox: Outbox,
    ) -> Result<Self, Error> {
        let found =
            Running::new(pid).and_then(|root| Some((Invocation::of(&root).filter(|it| !it.argv.is_empty())?, root)));
        let (command, root) = found.ok_or_else(|| {
            Error::usage(format!("no process of yours has pid {pid}"), "report a pane once its program runs")
        })?;
        let (mut daemon, reserved) =
            match Client::ask(state, &Call::Reserve { name: Some(name.into()), agent: AgentKind::Shell })? {
                (daemon, Reply::Named(name)) => (daemon, name),
                (_, reply) => return Err(unexpected(&reply)),
            };
        let (id, secret, started) = (new_holder_id()?, state.secret()?, root.started_at());
        let listener = state.holder(&id).listen()?;
        let mut reports = Reports::new(state.clone(), own_program()?, reserved, id.clone());
        reports.add(started, Report::Started { pid, cwd: command.cwd.clone().into(), shows_keys });
        let mut lookout = Lookout::new(root.id, root.stdout(), secret.clone(), state.holder(&id));
        lookout.launched(&command, agent, started, &mut reports);
        restored.inspect(|launch| lookout.inherit(launch));

        let ((sender, messages), (own_bell, bell)) =
            (bounded(MAX_QUEUED), UnixStream::pair().map_err(Error::io("create a socket"))?);
        let (name, keyboard, signs) = (name.into(), Keyboard::new(secret), Signs::default());
        let attendant = Attendant {
            name,
            root,
            shows_keys,
            outbox,
            messages,
            bell,
            listener,
            reports,
            lookout,
            keyboard,
            signs,
            last_key: None,
        };
        let thread = std::thread::Builder::new().spawn(move || attendant.run()).map_err(Error::io("start a thread"))?;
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

impl Attendant {
    fn run(mut self) {
        let exited = self.attend().ok().flatten();
        self.reports.add(boot_time(), exited.unwrap_or(Report::Exited { exit: None, key_age: None, hung_up: true }));
        self.reports.finish();
    }

    fn foreground(&self) -> i32 {
        self.root.foreground().unwrap_or(0)
    }

    fn attend(&mut self) -> io::Result<Option<Report>> {
        let mut buffer = vec![0; 32 * 1024];
        loop {
            let mut fds = vec![PollFd::new(&self.bell, PollFlags::IN), PollFd::new(&self.listener, PollFlags::IN)];
            fds.extend(self.lookout.exit_signal().map(|exit| PollFd::new(exit, PollFlags::IN)));
            let has_exit = fds.len() == 3;
            let flags = |link: &Peer| if link.unsent() > 0 { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
            fds.extend(self.reports.link.iter().map(|link| PollFd::new(&link.stream, flags(link))));
            let timer = [self.lookout.look_at, self.reports.retry_at].into_iter().flatten().min();
            let timeout = timer
                .map(|time| Timespec::try_from(time.saturating_duration_since(Instant::now())))
                .transpose()
                .map_err(io::Error::other)?;
            rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;
            let ready: Vec<_> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();

            let has_hung_up = ready[0] && self.bell.read(&mut buffer)? == 0;
            while let Ok(message) = self.messages.try_recv() {
                if let Some(exited) = self.take(message) {
                    return Ok(Some(exited));
                }
            }
            if has_hung_up {
                return Ok(None);
            }
            if has_exit && ready[2] {
                self.lookout.vacated(&mut self.reports);
            }
            let greeting = if ready[1] { self.greet() } else { None };
            greeting.into_iter().chain(self.reports.receive(&mut buffer)).try_for_each(|order| self.obey(order))?;
            if self.lookout.look_at.is_some_and(|time| time <= Instant::now()) {
                self.lookout.look(self.foreground(), &mut self.reports);
            }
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
                let is_typed = self.keyboard.draft().is_none() && self.lookout.has_agent_in_front(self.foreground());
                self.reports.add_typed(&typing, is_typed);
                if is_typed { self.outbox.send(ToHost::Type { pane, text: typing.keys }) } else { Ok(()) }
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
                        self.lookout.pressed(key, foreground, &mut self.reports);
                    }
                }
                self.keyboard.pause();
            }
            FromHost::Output { text, .. } => {
                self.signs
                    .feed(text.as_bytes())
                    .into_iter()
                    .for_each(|sign| self.lookout.saw(sign, foreground, &mut self.reports));
                self.lookout.stirred(foreground);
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
