//! Watches one tmux pane, whose output is its standard input, and reports each agent there as a holder would.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::sending::shows_draft;
use paneward_engine::signs::{Sign, Signs};
use paneward_engine::{AgentKind, Attention, Millis, PaneName, Process, Report, SHELL_OUTLIVES};
use paneward_replay::files::write_atomically;
use paneward_replay::words::to_json;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};

use super::badge::{Badge, NAME_OPTION};
use super::layout::{Layout, Seat, Tile};
use super::{Server, adoption};
use crate::client::{Client, own_program, unexpected};
use crate::holder::peer::{Peer, is_not_ready};
use crate::holder::reports::Reports;
use crate::holder::wire::{self, ToHolder};
use crate::launch::LaunchRecord;
use crate::linux::{self, Running, boot_time};
use crate::protocol::{Call, Reply};
use crate::sighting::Sighted;
use crate::state_dir::new_holder_id;
use crate::{Error, StateDir};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const KILL_AFTER: Duration = Duration::from_secs(3);
/// An agent that has run this long before it is found has given its sign unseen.
const STARTS_WITHIN: Millis = 2_000;

struct Tenant {
    agent: AgentKind,
    process: Process,
    group: i32,
    exit: OwnedFd,
    listener: UnixListener,
    reports: Reports,
    badge: Badge,
    is_ready: bool,
    attention: Attention,
    kill_at: Option<Instant>,
    /// It has exited, and its host has yet to outlive it.
    left_at: Option<Instant>,
}

struct Watcher<'a> {
    state: &'a StateDir,
    layout: Layout,
    tile: Tile,
    server_exit: OwnedFd,
    signs: Signs,
    has_output: bool,
    look_at: Option<Instant>,
    /// More than one if some are suspended.
    tenants: Vec<Tenant>,
}

pub fn watch(state: &StateDir, server: &Server, pane: &str) -> Result<(), Error> {
    let layout = Layout::read(server)?;
    let Some(mut tile) = layout.tile(pane).cloned() else { return Ok(()) };
    tile.cwd = layout.saved(state).and_then(|saved| saved.tile(pane)?.cwd.clone());
    let lock = layout.lock_file(state, &format!(".{pane}"))?;
    // `sync` holds it for a moment, to see whether there is a watcher.
    if !(0..20).any(|_| lock.try_lock().map_err(|_| std::thread::sleep(Duration::from_millis(10))).is_ok()) {
        return Ok(());
    }
    let _ = std::env::set_current_dir("/");
    let server_exit = linux::exit_signal(layout.server.pid).map_err(Error::io("watch the tmux server"))?;
    let mut watcher = Watcher {
        state,
        layout,
        tile,
        server_exit,
        signs: Signs::default(),
        has_output: true,
        look_at: None,
        tenants: Vec::new(),
    };
    watcher.look(true);
    let result = watcher.run();
    watcher.tenants.drain(..).for_each(|tenant| tenant.leave(0));
    let _ = std::fs::remove_file(watcher.layout.file(state, &format!(".{pane}.lock")));
    result.map_err(Error::io("watch the pane"))
}

impl Tenant {
    fn signal(&self, signal: Signal) {
        // A group that has already gone needs no signal.
        let _ = Pid::from_raw(self.group).map(|group| kill_process_group(group, signal));
    }

    fn greet(&mut self) -> Option<()> {
        let (stream, message) = wire::accept(&self.listener)?;
        match message {
            ToHolder::Link => self.reports.linked(Peer::new(stream).ok()?),
            ToHolder::HangUp if self.left_at.is_none() => {
                [Signal::HUP, Signal::CONT].into_iter().for_each(|signal| self.signal(signal));
                self.kill_at = Some(Instant::now() + KILL_AFTER);
            }
            ToHolder::Attention(attention) => self.attend(attention),
            _ => {}
        }
        Some(())
    }

    fn attend(&mut self, attention: Attention) {
        if std::mem::replace(&mut self.attention, attention) != attention {
            self.reports.add(boot_time(), Report::Attention(attention));
        }
    }

    fn obey(&mut self, message: &ToHolder, server: &Server, pane: &str) {
        match message {
            ToHolder::Show(state) => self.badge.show(*state),
            ToHolder::Ring => {
                let terminal = Running::find(self.process).and_then(|agent| agent.stdout());
                let _ = terminal.map(|it| {
                    rustix::fs::open(it, OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK, Mode::empty())
                        .map(|it| rustix::io::write(it, b"\x07"))
                });
            }
            ToHolder::Type(typing) => {
                let is_in_front = || {
                    Running::find(self.process).is_some_and(|it| it.is_alive() && it.foreground() == Some(self.group))
                };
                let is_typed = server.before_cursor(pane).is_some_and(|text| !shows_draft(&text)) && is_in_front();
                self.reports.add_typed(typing, is_typed);
                // A failure shows as a prompt that no record confirms.
                let _ = is_typed.then(|| server.type_keys(pane, &typing.keys));
            }
            _ => {}
        }
    }

    fn leave(mut self, outlived_by: Millis) {
        self.reports.add(boot_time(), Report::Left { outlived_by });
        self.reports.finish();
    }
}

impl Watcher<'_> {
    fn run(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; 32 * 1024];
        while self.has_output || !self.tenants.is_empty() {
            let ready = self.wait()?;
            if ready[0] {
                break;
            }
            for (tenant, ready) in self.tenants.iter_mut().zip(ready[2..].chunks(3)) {
                if ready[0] {
                    // One that was hung up on purpose need not be outlived.
                    let span = if tenant.kill_at.take().is_some() { 0 } else { SHELL_OUTLIVES.cast_unsigned() };
                    tenant.left_at = Some(Instant::now() + Duration::from_millis(span));
                }
                ready[1].then(|| tenant.greet());
                for message in if ready[2] { tenant.reports.receive(&mut buffer) } else { Vec::new() } {
                    tenant.obey(&message, &self.layout.socket, &self.tile.pane);
                }
                if tenant.kill_at.is_some_and(|time| time <= Instant::now()) {
                    tenant.signal(Signal::KILL);
                    tenant.kill_at = Some(Instant::now() + KILL_AFTER);
                }
                tenant.reports.keep_linked();
            }
            self.tenants
                .extract_if(.., |it| it.left_at.is_some_and(|time| time <= Instant::now()))
                .for_each(|it| it.leave(SHELL_OUTLIVES));
            if ready[1] {
                self.read_output(&mut buffer);
            }
            if self.look_at.is_some_and(|time| time <= Instant::now()) {
                self.look(false);
            }
        }
        Ok(())
    }

    /// Whether there is news of the server, of the output, and of each tenant's exit, listener and link.
    fn wait(&self) -> io::Result<Vec<bool>> {
        let stdin = io::stdin();
        let mut sources: Vec<Option<(BorrowedFd, PollFlags)>> = vec![
            Some((self.server_exit.as_fd(), PollFlags::IN)),
            self.has_output.then(|| (stdin.as_fd(), PollFlags::IN)),
        ];
        for Tenant { exit, listener, reports, left_at, .. } in &self.tenants {
            let flags = |link: &Peer| if link.unsent() > 0 { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
            sources.push(left_at.is_none().then(|| (exit.as_fd(), PollFlags::IN)));
            sources.push(Some((listener.as_fd(), PollFlags::IN)));
            sources.push(reports.link.as_ref().map(|link| (link.stream.as_fd(), flags(link))));
        }
        let timers =
            self.tenants.iter().flat_map(|it| [it.kill_at, it.left_at, it.reports.retry_at]).chain([self.look_at]);
        let timeout =
            timers.flatten().min().map(|time| Timespec::try_from(time.saturating_duration_since(Instant::now())));
        let timeout = timeout.transpose().map_err(io::Error::other)?;
        let mut fds: Vec<_> =
            sources.iter().flatten().map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
        rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;
        let mut fds = fds.iter();
        Ok(sources
            .iter()
            .map(|source| source.and_then(|_| fds.next()).is_some_and(|fd| !fd.revents().is_empty()))
            .collect())
    }

    fn read_output(&mut self, buffer: &mut [u8]) {
        let length = match rustix::io::read(io::stdin(), &mut *buffer) {
            Ok(length @ 1..) => length,
            ended => return self.has_output = ended.is_err_and(|error| is_not_ready(&error.into())),
        };
        for sign in self.signs.feed(&buffer[..length]) {
            match (sign, self.look(false).map(|index| &mut self.tenants[index])) {
                (Sign::Status(status), Some(tenant)) => tenant.reports.add(boot_time(), Report::Status(status)),
                (Sign::Ready(agent), Some(tenant)) if agent == tenant.agent && !tenant.is_ready => {
                    tenant.is_ready = true;
                    tenant.reports.add(boot_time(), Report::Ready);
                }
                _ => {}
            }
        }
        self.look_at.get_or_insert_with(|| Instant::now() + LOOK_EVERY);
    }

    /// The tenant that has the terminal, which may be a new one.
    fn look(&mut self, is_first: bool) -> Option<usize> {
        self.look_at = None;
        let pid = self.tile.pid;
        // `respawn-pane` keeps the pipe.
        let respawned = || {
            self.tile = Layout::read(&self.layout.socket).ok()?.tile(&self.tile.pane)?.clone();
            Running::new(self.tile.pid)
        };
        let root = Running::new(pid).filter(|root| root.is_alive()).or_else(respawned)?;
        let foreground = root.foreground()?;
        if let Some(index) = self.tenants.iter().position(|it| it.group == foreground && it.left_at.is_none()) {
            return Some(index);
        }
        self.note_directory(root.shell_cwd());
        let found = self.tile.agent().filter(|found| self.tenants.iter().all(|it| it.process != found.process.id))?;
        self.tenants.extract_if(.., |it| it.left_at.is_some()).for_each(|it| it.leave(SHELL_OUTLIVES));
        // The next output brings another try.
        self.tenants.push(self.admit(found, is_first).ok()?);
        Some(self.tenants.len() - 1)
    }

    fn note_directory(&mut self, cwd: Option<Utf8PathBuf>) {
        if cwd.is_some() && std::mem::replace(&mut self.tile.cwd, cwd) != self.tile.cwd {
            let (state, server) = (self.state.clone(), self.layout.socket.clone());
            let _ = std::thread::Builder::new()
                .spawn(move || Layout::read(&server).and_then(|it| adoption::remember(&state, it)));
        }
    }

    /// A restore, or a watcher that was killed, has left the name that the agent is to have.
    fn reserve(&self, agent: AgentKind) -> Result<(Client, PaneName), Error> {
        let left = self.layout.socket.run(&["show-options", "-pqv", "-t", &self.tile.pane, NAME_OPTION]).ok();
        let left = left.filter(|name| !name.is_empty()).map(|name| name.as_str().into());
        let ask = |name| Client::ask(self.state, &Call::Reserve { name, agent });
        match ask(left).or_else(|_| ask(None))? {
            (daemon, Reply::Named(name)) => Ok((daemon, name)),
            (_, reply) => Err(unexpected(&reply)),
        }
    }

    fn admit(&self, found: Sighted, is_first: bool) -> Result<Tenant, Error> {
        let exit = linux::exit_signal(found.process.id.pid).map_err(Error::io("watch the agent"))?;
        let (record, occupancy) = (LaunchRecord::of_agent(&found, self.tile.pid, None), found.occupancy());
        let ((mut daemon, name), id) = (self.reserve(found.agent)?, new_holder_id()?);
        let directory = self.state.holder(&id);
        let listener = directory.listen()?;
        record.save(&directory.agent());
        let _ = write_atomically(&directory.seat(), to_json(&Seat::new(&self.layout, &self.tile.pane)).as_bytes());

        // What it did before it was found is history.
        let was_running = is_first && boot_time() - found.process.started_at() > STARTS_WITHIN;
        let since = if was_running { boot_time() } else { found.process.started_at() };
        let mut reports = Reports::new(self.state.clone(), own_program()?, name.clone(), id.clone());
        reports
            .add(since, Report::Started { pid: found.process.id.pid, cwd: occupancy.cwd.clone(), shows_keys: false });
        reports.add(since, Report::Occupied(occupancy));
        let is_ready = was_running || is_first && found.agent.profile().is_some_and(|it| it.ready_sign().is_some());
        if is_ready {
            reports.add(boot_time(), Report::Ready);
        }
        // If this fails, the reports call for a daemon by themselves.
        let _ = std::thread::Builder::new().spawn(move || drop(daemon.call(&Call::Adopt(id))));
        let badge = Badge::new(self.layout.socket.clone(), self.tile.pane.clone(), name);
        let (agent, process, group) = (found.agent, found.process.id, found.process.group);
        let attention = Attention::Away;
        let mut tenant = Tenant {
            attention,
            agent,
            process,
            group,
            exit,
            listener,
            reports,
            badge,
            is_ready,
            kill_at: None,
            left_at: None,
        };
        if Layout::read(&self.layout.socket)
            .is_ok_and(|layout| layout.tile(&self.tile.pane).is_some_and(|tile| tile.is_in_view))
        {
            tenant.attend(Attention::Focused);
        }
        Ok(tenant)
    }
}
