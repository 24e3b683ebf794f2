//! Watches one tmux pane, whose output is its standard input, and reports each agent there as a holder would.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::agents::wrappers::is_shell;
use paneward_engine::signs::{Sign, Signs};
use paneward_engine::{AgentKind, Attention, Millis, PaneName, Report};
use paneward_support::text::to_json;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Server;
use super::activity::{ASK_EVERY, has_user_gone_on};
use super::badge::{Badge, NAME_OPTION};
use super::layout::{Layout, Seat, Tile};
use super::remembering::remember;
use super::tenant::Tenant;
use crate::client::{Client, own_program, unexpected};
use crate::holder::peer::{Peer, is_not_ready};
use crate::holder::reports::Reports;
use crate::holder::saving::Saver;
use crate::launch::LaunchRecord;
use crate::linux::{self, Running, boot_time};
use crate::protocol::{Call, Reply};
use crate::restore::Revival;
use crate::sighting::Sighted;
use crate::state_dir::new_holder_id;
use crate::{Error, StateDir};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// An agent that has run this long before it is found has given its sign unseen.
const STARTS_WITHIN: Millis = 2_000;
/// A shell starts the next command of a list within this long.
const NEXT_COMMAND_WITHIN: Millis = 80;
/// A process's start is known only this closely.
const CLOCK_TICK: Millis = 10;

struct Watcher<'a> {
    state: &'a StateDir,
    layout: Layout,
    tile: Tile,
    server_exit: OwnedFd,
    signs: Signs,
    has_output: bool,
    look_at: Option<Instant>,
    /// When to look for signs of the user, while an agent that has ended is remembered.
    ask_at: Option<Instant>,
    /// More than one if some are suspended, or have ended.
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
        ask_at: None,
        tenants: Vec::new(),
    };
    watcher.look(true);
    let result = watcher.run();
    watcher.tenants.drain(..).for_each(Tenant::leave);
    let _ = std::fs::remove_file(watcher.layout.file(state, &format!(".{pane}.lock")));
    result.map_err(Error::io("watch the pane"))
}

/// Whether the pane was still there as this tenant ended.
fn has_pane(tile: &Tile, tenant: &Tenant, had_output: bool) -> bool {
    // tmux closes a pane whose own program has ended, and its pipe with it. One that the user kills loses its pipe first.
    if tenant.process.pid == tile.pid {
        return had_output;
    }
    Running::new(tile.pid).is_some_and(|root| root.is_alive() && root.foreground().is_some_and(|group| group > 0))
}

impl Watcher<'_> {
    fn run(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; 32 * 1024];
        while self.has_output || !self.tenants.is_empty() {
            let ready = self.wait()?;
            if ready[0] {
                break;
            }
            let had_output = self.has_output;
            for (tenant, ready) in self.tenants.iter_mut().zip(ready[2..].chunks(3)) {
                if ready[0] {
                    tenant.ended(has_pane(&self.tile, tenant, had_output));
                    self.ask_at = Some(Instant::now() + ASK_EVERY);
                    self.look_at = Some(Instant::now() + LOOK_EVERY);
                }
                if ready[1] {
                    tenant.greet();
                }
                for message in if ready[2] { tenant.reports.receive(&mut buffer) } else { Vec::new() } {
                    tenant.obey(&message, &self.layout.socket, &self.tile.pane);
                }
                tenant.run_timers();
            }
            if ready[1] {
                self.read_output(&mut buffer);
            }
            if self.look_at.is_some_and(|time| time <= Instant::now()) {
                self.look(false);
            }
            if self.ask_at.is_some_and(|time| time <= Instant::now()) {
                self.look_for_the_user();
            }
            // A loop may start an agent anew during a shutdown, but nobody prompts it.
            let working = self.tenants.iter().filter(|tenant| tenant.has_worked && tenant.ended_at.is_none());
            if let Some(started) =
                working.filter_map(|tenant| Running::find(tenant.process)).map(|it| it.started_at()).max()
            {
                self.close_ended(|tenant| tenant.ended_at.is_some_and(|ended| ended <= started + CLOCK_TICK));
            }
            self.release_tenants();
        }
        Ok(())
    }

    fn release_tenants(&mut self) {
        self.tenants.extract_if(.., |tenant| tenant.is_done).for_each(Tenant::leave);
    }

    fn look_for_the_user(&mut self) {
        let layout = Layout::read(&self.layout.socket).ok().filter(|layout| layout.server == self.layout.server);
        for tenant in self.tenants.iter_mut().filter(|tenant| !tenant.is_done) {
            if layout.as_ref().zip(tenant.ended_at).is_some_and(|(layout, ended)| has_user_gone_on(layout, ended)) {
                tenant.user_went_on();
            }
        }
        let is_waiting = self.tenants.iter().any(|tenant| tenant.ended_at.is_some() && !tenant.is_done);
        self.ask_at = is_waiting.then(|| Instant::now() + ASK_EVERY);
    }

    /// The user has gone on without those of the agents that have ended for which `is_left` holds.
    fn close_ended(&mut self, is_left: impl Fn(&Tenant) -> bool) {
        for tenant in self.tenants.iter_mut().filter(|tenant| tenant.ended_at.is_some() && !tenant.is_done) {
            if is_left(tenant) {
                tenant.user_went_on();
            }
        }
    }

    /// A command counts as the user's only if the shell has waited for it, unlike the rest of `claude; make`.
    fn note_foreground(&mut self, leader: Running) {
        if !leader.argv().first().is_some_and(|program| is_shell(program)) {
            return self.close_ended(|tenant| tenant.has_shell_waited);
        }
        if leader.tree().count() == 1 {
            for tenant in &mut self.tenants {
                tenant.has_shell_waited |=
                    tenant.ended_at.is_some_and(|ended| boot_time() - ended >= NEXT_COMMAND_WITHIN);
            }
        }
    }

    /// Whether there is news of the server, of the output, and of each tenant's exit, listener and link.
    fn wait(&self) -> io::Result<Vec<bool>> {
        let stdin = io::stdin();
        let mut sources: Vec<Option<(BorrowedFd, PollFlags)>> = vec![
            Some((self.server_exit.as_fd(), PollFlags::IN)),
            self.has_output.then(|| (stdin.as_fd(), PollFlags::IN)),
        ];
        for Tenant { exit, listener, reports, ended_at, .. } in &self.tenants {
            let flags = |link: &Peer| if link.unsent() > 0 { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
            sources.push(ended_at.is_none().then(|| (exit.as_fd(), PollFlags::IN)));
            sources.push(Some((listener.as_fd(), PollFlags::IN)));
            sources.push(reports.link.as_ref().map(|link| (link.stream.as_fd(), flags(link))));
        }
        let timers = self
            .tenants
            .iter()
            .flat_map(|it| [it.kill_at, it.saver.retry_at, it.reports.wake_at()])
            .chain([self.look_at, self.ask_at]);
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
        if let Some(index) = self.tenants.iter().position(|it| it.group == foreground && it.ended_at.is_none()) {
            return Some(index);
        }
        let has_ended_tenant = self.tenants.iter().any(|tenant| tenant.ended_at.is_some());
        if let Some(leader) = has_ended_tenant.then(|| Running::new(foreground.cast_unsigned())).flatten() {
            self.note_foreground(leader);
        }
        self.note_directory(root.shell_cwd());
        let found = self.tile.agent().filter(|found| self.tenants.iter().all(|it| it.process != found.process.id))?;
        // One that resumes a conversation takes the place, and the name, of those that have ended here.
        self.close_ended(|tenant| found.launch.resumes || tenant.has_shell_waited);
        self.release_tenants();
        // The next output brings another try.
        self.tenants.push(self.admit(found, is_first).ok()?);
        Some(self.tenants.len() - 1)
    }

    fn note_directory(&mut self, cwd: Option<Utf8PathBuf>) {
        if cwd.is_some() && std::mem::replace(&mut self.tile.cwd, cwd) != self.tile.cwd {
            let (state, server) = (self.state.clone(), self.layout.socket.clone());
            let _ = std::thread::Builder::new().spawn(move || remember(&state, &server));
        }
    }

    /// A restore, or a watcher that was killed, has left the name that the agent is to have.
    fn reserve(&self, agent: AgentKind, may_inherit: bool) -> Result<(Client, PaneName), Error> {
        let left = self.layout.socket.run(&["show-options", "-pqv", "-t", &self.tile.pane, NAME_OPTION]).ok();
        let left = left.filter(|name| may_inherit && !name.is_empty()).map(|name| name.as_str().into());
        let ask = |name| Client::ask(self.state, &Call::Reserve { name, agent });
        match ask(left).or_else(|_| ask(None))? {
            (daemon, Reply::Named(name)) => Ok((daemon, name)),
            (_, reply) => Err(unexpected(&reply)),
        }
    }

    fn admit(&self, found: Sighted, is_first: bool) -> Result<Tenant, Error> {
        let exit = linux::exit_signal(found.process.id.pid).map_err(Error::io("watch the agent"))?;
        let (record, occupancy) = (LaunchRecord::of_agent(&found, self.tile.pid, None), found.occupancy());
        // After a restore that failed, the user's next agent must not pass for the one that is still down.
        let is_restored = found.process.ancestors_up_to(self.tile.pid).any(|it| Revival::of(&it.argv()).is_some());
        let ((mut daemon, name), id) = (self.reserve(found.agent, is_restored || is_first)?, new_holder_id()?);
        let directory = self.state.holder(&id);
        let listener = directory.listen()?;

        // What it did before it was found is history.
        let was_running = is_first && boot_time() - found.process.started_at() > STARTS_WITHIN;
        let since = if was_running { boot_time() } else { found.process.started_at() };
        let mut reports = Reports::new(self.state.clone(), own_program()?, name.clone(), id.clone());
        reports
            .add(since, Report::Started { pid: found.process.id.pid, cwd: occupancy.cwd.clone(), shows_keys: false });
        reports.add(since, Report::Occupied(occupancy));
        let present = Layout::read(&self.layout.socket).ok().and_then(|layout| layout.tile(&self.tile.pane).cloned());
        let tile = present.unwrap_or_else(|| self.tile.clone());
        let mut saver = Saver::default();
        saver.save(directory.seat(), to_json(&Seat::new(&self.layout, &tile)).into_bytes(), &mut reports);
        saver.save(directory.agent(), record.to_bytes(), &mut reports);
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
            saver,
            badge: Some(badge),
            is_ready,
            kill_at: None,
            ended_at: None,
            has_shell_waited: false,
            has_worked: false,
            is_done: false,
        };
        if tile.is_in_view {
            tenant.attend(Attention::Focused);
        }
        Ok(tenant)
    }
}
