//! Watches one tmux pane, whose output is its standard input, and reports each agent there as a holder would.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_engine::agents::wrappers::is_shell;
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{AgentKind, Attention, Millis, PaneName, Report, agents};
use paneward_support::text::to_json;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Server;
use super::activity::{ASK_EVERY, has_user_gone_on};
use super::layout::{Layout, PaneLayout, TmuxLocation};
use super::layout_saving::remember;
use super::status_options::{NAME_OPTION, StatusOptions};
use super::watched_agent::WatchedAgent;
use crate::client::{Client, unexpected};
use crate::launch::{LaunchRecord, ShellRelaunch};
use crate::pane_link::peer::{Peer, is_not_ready};
use crate::pane_link::reports::Reports;
use crate::pane_link::saving::Saver;
use crate::process::AgentProcess;
use crate::protocol::{Call, Reply};
use crate::state_dir::new_holder_id;
use crate::sys::{self, RunningProcess, boot_time, own_program};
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
    pane_layout: PaneLayout,
    server_exit: OwnedFd,
    signs: OutputSignals,
    has_output: bool,
    look_at: Option<Instant>,
    /// When to look for signs of the user, while an agent that has ended is remembered.
    ask_at: Option<Instant>,
    /// More than one if some are suspended, or have ended.
    watched_agents: Vec<WatchedAgent>,
}

pub fn watch(state: &StateDir, server: &Server, pane: &str) -> Result<(), Error> {
    let layout = Layout::read(server)?;
    let Some(mut pane_layout) = layout.pane_layout(pane).cloned() else { return Ok(()) };
    pane_layout.cwd = layout.saved(state).and_then(|saved| saved.pane_layout(pane)?.cwd.clone());
    let lock = layout.lock_file(state, &format!(".{pane}"))?;
    // `sync` holds it for a moment, to see whether there is a watcher.
    if !(0..20).any(|_| lock.try_lock().map_err(|_| std::thread::sleep(Duration::from_millis(10))).is_ok()) {
        return Ok(());
    }
    let _ = std::env::set_current_dir("/");
    let server_exit = sys::watch_exit(layout.server.pid).map_err(Error::io("watch the tmux server"))?;
    let mut watcher = Watcher {
        state,
        layout,
        pane_layout,
        server_exit,
        signs: OutputSignals::new(agents::ready_outputs()),
        has_output: true,
        look_at: None,
        ask_at: None,
        watched_agents: Vec::new(),
    };
    watcher.look(true);
    let result = watcher.run();
    watcher.watched_agents.drain(..).for_each(WatchedAgent::leave);
    let _ = std::fs::remove_file(watcher.layout.file(state, &format!(".{pane}.lock")));
    result.map_err(Error::io("watch the pane"))
}

/// Whether the pane was still there as this agent ended.
fn has_pane(pane_layout: &PaneLayout, watched_agent: &WatchedAgent, had_output: bool) -> bool {
    // tmux closes a pane whose own program has ended, and its pipe with it. One that the user kills loses its pipe first.
    if watched_agent.process.pid == pane_layout.pid {
        return had_output;
    }
    RunningProcess::new(pane_layout.pid)
        .is_some_and(|root| root.is_alive() && root.foreground().is_some_and(|group| group > 0))
}

impl Watcher<'_> {
    fn run(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; 32 * 1024];
        while self.has_output || !self.watched_agents.is_empty() {
            let ready = self.wait()?;
            if ready[0] {
                break;
            }
            let had_output = self.has_output;
            for (watched_agent, ready) in self.watched_agents.iter_mut().zip(ready[2..].chunks(3)) {
                if ready[0] {
                    watched_agent.ended(has_pane(&self.pane_layout, watched_agent, had_output));
                    self.ask_at = Some(Instant::now() + ASK_EVERY);
                    self.look_at = Some(Instant::now() + LOOK_EVERY);
                }
                if ready[1] {
                    watched_agent.greet();
                }
                for message in if ready[2] { watched_agent.reports.receive(&mut buffer) } else { Vec::new() } {
                    watched_agent.obey(&message, &self.layout.socket, &self.pane_layout.pane);
                }
                watched_agent.run_timers();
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
            let working = self
                .watched_agents
                .iter()
                .filter(|watched_agent| watched_agent.has_worked && watched_agent.ended_at.is_none());
            if let Some(started) = working
                .filter_map(|watched_agent| RunningProcess::find(watched_agent.process))
                .map(|it| it.started_at())
                .max()
            {
                self.close_ended(|watched_agent| {
                    watched_agent.ended_at.is_some_and(|ended| ended <= started + CLOCK_TICK)
                });
            }
            self.release_agents();
        }
        Ok(())
    }

    fn release_agents(&mut self) {
        self.watched_agents.extract_if(.., |watched_agent| watched_agent.is_done).for_each(WatchedAgent::leave);
    }

    fn look_for_the_user(&mut self) {
        let layout = Layout::read(&self.layout.socket).ok().filter(|layout| layout.server == self.layout.server);
        for watched_agent in self.watched_agents.iter_mut().filter(|watched_agent| !watched_agent.is_done) {
            if layout
                .as_ref()
                .zip(watched_agent.ended_at)
                .is_some_and(|(layout, ended)| has_user_gone_on(layout, ended))
            {
                watched_agent.user_went_on();
            }
        }
        let is_waiting =
            self.watched_agents.iter().any(|watched_agent| watched_agent.ended_at.is_some() && !watched_agent.is_done);
        self.ask_at = is_waiting.then(|| Instant::now() + ASK_EVERY);
    }

    /// The user has gone on without those of the agents that have ended for which `is_left` holds.
    fn close_ended(&mut self, is_left: impl Fn(&WatchedAgent) -> bool) {
        for watched_agent in self
            .watched_agents
            .iter_mut()
            .filter(|watched_agent| watched_agent.ended_at.is_some() && !watched_agent.is_done)
        {
            if is_left(watched_agent) {
                watched_agent.user_went_on();
            }
        }
    }

    /// A command counts as the user's only if the shell has waited for it, unlike the rest of `claude; make`.
    fn note_foreground(&mut self, leader: RunningProcess) {
        if !leader.argv().first().is_some_and(|program| is_shell(program)) {
            return self.close_ended(|watched_agent| watched_agent.has_shell_waited);
        }
        if leader.tree().count() == 1 {
            for watched_agent in &mut self.watched_agents {
                watched_agent.has_shell_waited |=
                    watched_agent.ended_at.is_some_and(|ended| boot_time() - ended >= NEXT_COMMAND_WITHIN);
            }
        }
    }

    /// Whether there is news of the server, of the output, and of each agent's exit, listener and link.
    fn wait(&self) -> io::Result<Vec<bool>> {
        let stdin = io::stdin();
        let mut sources: Vec<Option<(BorrowedFd, PollFlags)>> = vec![
            Some((self.server_exit.as_fd(), PollFlags::IN)),
            self.has_output.then(|| (stdin.as_fd(), PollFlags::IN)),
        ];
        for WatchedAgent { exit, listener, reports, ended_at, .. } in &self.watched_agents {
            let flags = |link: &Peer| if link.unsent() > 0 { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
            sources.push(ended_at.is_none().then(|| (exit.as_fd(), PollFlags::IN)));
            sources.push(Some((listener.as_fd(), PollFlags::IN)));
            sources.push(reports.link.as_ref().map(|link| (link.stream.as_fd(), flags(link))));
        }
        let timers = self
            .watched_agents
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
            match (sign, self.look(false).map(|index| &mut self.watched_agents[index])) {
                (OutputSignal::Status(status), Some(watched_agent)) => {
                    watched_agent.reports.add(boot_time(), Report::Status(status))
                }
                (OutputSignal::Ready(agent), Some(watched_agent))
                    if agent == watched_agent.agent && !watched_agent.is_ready =>
                {
                    watched_agent.is_ready = true;
                    watched_agent.reports.add(boot_time(), Report::Ready);
                }
                _ => {}
            }
        }
        self.look_at.get_or_insert_with(|| Instant::now() + LOOK_EVERY);
    }

    /// The agent that has the terminal, which may be a new one.
    fn look(&mut self, is_first: bool) -> Option<usize> {
        self.look_at = None;
        let pid = self.pane_layout.pid;
        // `respawn-pane` keeps the pipe.
        let respawned = || {
            self.pane_layout = Layout::read(&self.layout.socket).ok()?.pane_layout(&self.pane_layout.pane)?.clone();
            RunningProcess::new(self.pane_layout.pid)
        };
        let root = RunningProcess::new(pid).filter(|root| root.is_alive()).or_else(respawned)?;
        let foreground = root.foreground()?;
        if let Some(index) = self.watched_agents.iter().position(|it| it.group == foreground && it.ended_at.is_none()) {
            return Some(index);
        }
        let has_ended_agent = self.watched_agents.iter().any(|watched_agent| watched_agent.ended_at.is_some());
        if let Some(leader) = has_ended_agent.then(|| RunningProcess::new(foreground.cast_unsigned())).flatten() {
            self.note_foreground(leader);
        }
        self.note_directory(root.shell_cwd());
        let found = self
            .pane_layout
            .agent()
            .filter(|found| self.watched_agents.iter().all(|it| it.process != found.process.id))?;
        // One that resumes a conversation takes the place, and the name, of those that have ended here.
        self.close_ended(|watched_agent| found.launch.resumes || watched_agent.has_shell_waited);
        self.release_agents();
        // The next output brings another try.
        self.watched_agents.push(self.admit(found, is_first).ok()?);
        Some(self.watched_agents.len() - 1)
    }

    fn note_directory(&mut self, cwd: Option<Utf8PathBuf>) {
        if cwd.is_some() && std::mem::replace(&mut self.pane_layout.cwd, cwd) != self.pane_layout.cwd {
            let (state, server) = (self.state.clone(), self.layout.socket.clone());
            let _ = std::thread::Builder::new().spawn(move || remember(&state, &server));
        }
    }

    /// A restore, or a watcher that was killed, has left the name that the agent is to have.
    fn reserve(&self, agent: AgentKind, may_inherit: bool) -> Result<(Client, PaneName), Error> {
        let left = self.layout.socket.run(&["show-options", "-pqv", "-t", &self.pane_layout.pane, NAME_OPTION]).ok();
        let left = left.filter(|name| may_inherit && !name.is_empty()).map(|name| name.as_str().into());
        let ask = |name| Client::ask(self.state, &Call::Reserve { name, agent });
        match ask(left).or_else(|_| ask(None))? {
            (daemon, Reply::Named(name)) => Ok((daemon, name)),
            (_, reply) => Err(unexpected(&reply)),
        }
    }

    fn admit(&self, found: AgentProcess, is_first: bool) -> Result<WatchedAgent, Error> {
        let exit = sys::watch_exit(found.process.id.pid).map_err(Error::io("watch the agent"))?;
        let (record, occupancy) = (LaunchRecord::of_agent(&found, self.pane_layout.pid, None), found.occupancy());
        // After a restore that failed, the user's next agent must not pass for the one that is still down.
        let is_restored =
            found.process.ancestors_up_to(self.pane_layout.pid).any(|it| ShellRelaunch::of(&it.argv()).is_some());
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
        let present = Layout::read(&self.layout.socket)
            .ok()
            .and_then(|layout| layout.pane_layout(&self.pane_layout.pane).cloned());
        let pane_layout = present.unwrap_or_else(|| self.pane_layout.clone());
        let mut saver = Saver::default();
        saver.save(
            directory.tmux_location(),
            to_json(&TmuxLocation::new(&self.layout, &pane_layout)).into_bytes(),
            &mut reports,
        );
        saver.save(directory.agent(), record.to_bytes(), &mut reports);
        let is_ready =
            was_running || is_first && agents::profile(found.agent).is_some_and(|it| it.ready_output().is_some());
        if is_ready {
            reports.add(boot_time(), Report::Ready);
        }
        // If this fails, the reports call for a daemon by themselves.
        let _ = std::thread::Builder::new().spawn(move || drop(daemon.call(&Call::Adopt(id))));
        let status_options = StatusOptions::new(self.layout.socket.clone(), self.pane_layout.pane.clone(), name);
        let (agent, process, group) = (found.agent, found.process.id, found.process.group);
        let attention = Attention::Away;
        let mut watched_agent = WatchedAgent {
            attention,
            agent,
            process,
            group,
            exit,
            listener,
            reports,
            saver,
            status_options: Some(status_options),
            is_ready,
            kill_at: None,
            ended_at: None,
            has_shell_waited: false,
            has_worked: false,
            is_done: false,
        };
        if pane_layout.is_in_view {
            watched_agent.attend(Attention::Focused);
        }
        Ok(watched_agent)
    }
}
