//! A watcher: the process that follows one tmux pane, and reports each agent there as a holder would.
//!
//! tmux pipes the pane's output to the watcher's standard input. This file has the loop, and finds the agents.

use std::fs::File;
use std::io::{self, Stdin};
use std::time::Duration;

use camino::Utf8PathBuf;
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{Process, agents};
use paneward_support::text::safe;

use super::activity::ASK_EVERY;
use super::admission::Admission;
use super::layout::{Layout, PaneLayout};
use super::server::Server;
use super::watched_agent::{AgentSource, WatchedAgent};
use super::{ended_agents, layout_files, layout_saving};
use crate::client::Client;
use crate::pane_link::peer::is_not_ready;
use crate::pane_link::timer::{Timer, earliest};
use crate::process::AgentProcess;
use crate::protocol::Call;
use crate::sys::{ExitWatch, Interest, Pollable, Poller, RunningProcess};
use crate::{Error, StateDir};

const BUFFER_BYTES: usize = 32 * 1024;
/// Output prompts a look at the processes, no more often than this.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const RETRY_ADMISSION_EVERY: Duration = Duration::from_secs(2);
const LOCK_ATTEMPTS: usize = 20;
const LOCK_RETRY_AFTER: Duration = Duration::from_millis(10);

/// What the loop waits for.
#[derive(Clone, Copy)]
enum Source {
    ServerExit,
    /// A source of the agent with this index.
    Agent(usize, AgentSource),
    Output,
}

struct Watcher<'a> {
    state: &'a StateDir,
    /// The server as it was when the watcher started.
    layout: Layout,
    pane_layout: PaneLayout,
    poller: Poller<Source>,
    server_exit: ExitWatch,
    /// `None` once tmux has closed the pipe.
    output: Option<Pollable<Stdin>>,
    output_signals: OutputSignals,
    /// Expires when the pane's processes are to be looked at.
    look_timer: Timer,
    /// Expires when tmux is to be asked for signs of the user, while an agent that has ended is awaiting them.
    activity_timer: Timer,
    /// Expires when an agent that could not be tracked is to be tried again.
    retry_timer: Timer,
    /// The latest such agent.
    untracked: Option<Process>,
    /// More than one if some are suspended, or have ended.
    agents: Vec<WatchedAgent>,
}

/// The watcher's main function. `pane` is tmux's id of the pane. Returns at once if the pane is gone or has a watcher.
pub fn watch(state: &StateDir, server: &Server, pane: &str) -> Result<(), Error> {
    let layout = Layout::read(server)?;
    let Some(mut pane_layout) = layout.pane_layout(pane).cloned() else { return Ok(()) };
    // Starting from the saved directory makes the first look save the present one, if that differs.
    pane_layout.cwd = layout_files::load(state, &layout).and_then(|saved| saved.pane_layout(pane)?.cwd.clone());

    let lock_path = layout_files::watcher_lock_path(state, &layout, pane);
    let lock = layout_files::open_lock(state, &lock_path)?;
    if !take_lock(&lock) {
        return Ok(());
    }
    // Staying in the directory would only keep its file system from being unmounted, so a failure does not matter.
    let _ = std::env::set_current_dir("/");

    let mut watcher = Watcher {
        state,
        server_exit: ExitWatch::new(layout.server.pid).map_err(Error::io("watch the tmux server"))?,
        layout,
        pane_layout,
        poller: Poller::new().map_err(Error::io("watch the pane"))?,
        output: Some(Pollable::new(io::stdin())),
        output_signals: OutputSignals::new([agents::ready_outputs(), agents::work_outputs()].concat()),
        look_timer: Timer::default(),
        activity_timer: Timer::default(),
        retry_timer: Timer::default(),
        untracked: None,
        agents: Vec::new(),
    };
    watcher.look(true);
    let result = watcher.run();
    for agent in watcher.agents {
        agent.finish();
    }
    // A lock file that stays behind is removed once its server has ended.
    let _ = std::fs::remove_file(lock_path);
    result.map_err(Error::io("watch the pane"))
}

/// Tries for a while, because a hook takes the lock for a moment to see whether the pane has a watcher.
fn take_lock(lock: &File) -> bool {
    for _ in 0..LOCK_ATTEMPTS {
        if lock.try_lock().is_ok() {
            return true;
        }
        std::thread::sleep(LOCK_RETRY_AFTER);
    }
    false
}

impl Watcher<'_> {
    /// Runs until the server exits, or until the pipe is closed and no agent is left.
    fn run(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; BUFFER_BYTES];
        while self.output.is_some() || !self.agents.is_empty() {
            self.wait()?;
            while let Some((source, _)) = self.poller.next_ready() {
                match source {
                    Source::ServerExit => return Ok(()),
                    Source::Agent(index, AgentSource::Exit) => self.on_agent_exit(index),
                    Source::Agent(index, AgentSource::Listener) => self.agents[index].accept(),
                    Source::Agent(index, AgentSource::Daemon) => {
                        self.agents[index].serve_daemon(&self.layout.socket, &self.pane_layout.pane, &mut buffer);
                    }
                    Source::Output => self.read_output(&mut buffer),
                }
            }
            if self.look_timer.take_expiry() || self.retry_timer.take_expiry() {
                self.look(false);
            }
            if self.activity_timer.take_expiry() {
                self.ask_tmux_for_activity();
            }
            ended_agents::check_later_prompts(&mut self.agents);
            for agent in &mut self.agents {
                agent.catch_up(&self.layout.socket, &self.pane_layout.pane, self.output.is_some());
                agent.type_late_enter(&self.layout.socket, &self.pane_layout.pane);
                agent.save_screen_if_due(&self.layout.socket, &self.pane_layout.pane);
                agent.advance();
            }
            self.finish_done_agents();
        }
        Ok(())
    }

    fn wait(&mut self) -> io::Result<()> {
        self.poller.watch_exit(Source::ServerExit, &self.server_exit)?;
        for (index, agent) in self.agents.iter().enumerate() {
            agent.watch(&mut self.poller, |source| Source::Agent(index, source))?;
        }
        // Output is served last, since it may add or remove agents and so change their indices.
        if let Some(output) = &self.output {
            self.poller.watch(Source::Output, output, Interest::READ)?;
        }
        let agents_deadline = earliest(self.agents.iter().map(WatchedAgent::deadline));
        self.poller.wait(earliest([
            agents_deadline,
            self.look_timer.deadline(),
            self.retry_timer.deadline(),
            self.activity_timer.deadline(),
        ]))
    }

    fn on_agent_exit(&mut self, index: usize) {
        let has_pane = if self.agents[index].process().pid == self.pane_layout.pid {
            // tmux closes a pane whose own program has ended, and its pipe with it. A pane that the user kills loses
            // its pipe first.
            self.output.is_some()
        } else {
            RunningProcess::new(self.pane_layout.pid)
                .is_some_and(|root| root.is_alive() && root.foreground().is_some_and(|group| group > 0))
        };
        self.agents[index].on_exit(has_pane);
        self.agents[index].save_screen(&self.layout.socket, &self.pane_layout.pane);
        self.activity_timer.start(ASK_EVERY);
        self.look_timer.start(LOOK_EVERY);
    }

    fn finish_done_agents(&mut self) {
        for agent in self.agents.extract_if(.., |agent| agent.is_done()) {
            agent.finish();
        }
    }

    fn ask_tmux_for_activity(&mut self) {
        // A server that does not answer, or another one at the same socket, shows no sign of the user.
        if let Ok(layout) = Layout::read(&self.layout.socket)
            && layout.server == self.layout.server
        {
            ended_agents::check_server(&mut self.agents, &layout);
        }
        if self.agents.iter().any(WatchedAgent::is_awaiting_user) {
            self.activity_timer.start(ASK_EVERY);
        }
    }

    fn read_output(&mut self, buffer: &mut [u8]) {
        // The standard library's buffer would hide unread output from the poller.
        let length = match rustix::io::read(io::stdin(), &mut *buffer) {
            Err(error) if is_not_ready(&error.into()) => return,
            Ok(0) | Err(_) => {
                self.output = None;
                return;
            }
            Ok(length) => length,
        };
        for signal in self.output_signals.feed(&buffer[..length]) {
            // Shells and many other programs set titles all the time, so a title alone is no reason to look.
            let has_running_agent = self.agents.iter().any(|agent| agent.ended_at().is_none());
            if matches!(signal, OutputSignal::Title(_)) && !has_running_agent {
                continue;
            }
            if let Some(index) = self.look(false) {
                self.agents[index].on_output_signal(signal);
            }
        }
        for agent in &mut self.agents {
            agent.on_output();
        }
        self.look_timer.start_unless_running(LOOK_EVERY);
    }

    /// Looks at the pane's processes, and returns the index of the agent that has the terminal, which may be a new one.
    fn look(&mut self, is_first_look: bool) -> Option<usize> {
        self.look_timer.stop();
        let root = self.root_process()?;
        let foreground = root.foreground()?;
        if let Some(index) = self.agents.iter().position(|agent| agent.is_in_front(foreground)) {
            return Some(index);
        }
        ended_agents::check_foreground(&mut self.agents, foreground);
        if let Some(cwd) = root.shell_cwd() {
            self.note_directory(cwd);
        }

        let found = self.pane_layout.agent_in_front()?;
        if self.agents.iter().any(|agent| agent.process() == found.process.id) {
            return None;
        }
        // Agents that have ended give up their names before the new one asks for its own.
        ended_agents::check_new_agent(&mut self.agents, &found);
        self.finish_done_agents();

        let admission = Admission {
            state: self.state,
            layout: &self.layout,
            pane_layout: &self.pane_layout,
            waker: self.poller.waker(),
            is_first_look,
        };
        match admission.admit(&found) {
            Ok(agent) => {
                self.agents.push(agent);
                Some(self.agents.len() - 1)
            }
            Err(error) => {
                self.warn_of_untracked(&found, &error);
                self.retry_timer.start(RETRY_ADMISSION_EVERY);
                None
            }
        }
    }

    /// Warns once for each agent. The disk may be what has failed, so the warning goes to tmux and to the daemon.
    fn warn_of_untracked(&mut self, found: &AgentProcess, error: &Error) {
        if self.untracked.replace(found.process.id) == Some(found.process.id) {
            return;
        }
        let warning = format!(
            "{} in tmux pane {} could not be tracked: {error}; `paneward capture` shows whether it is by now",
            found.agent, self.pane_layout.pane
        );
        let shown = self.layout.socket.announce(&format!("paneward: {}", safe(&warning)));
        let journaled = Client::ask(self.state, &Call::Warn(warning));
        tracing::warn!(%error, is_shown = shown.is_ok(), is_journaled = journaled.is_ok(), "cannot track an agent");
    }

    /// The pane's own process. `respawn-pane` replaces that and keeps the pipe, so tmux is asked if it has gone.
    fn root_process(&mut self) -> Option<RunningProcess> {
        if let Some(root) = RunningProcess::new(self.pane_layout.pid)
            && root.is_alive()
        {
            return Some(root);
        }
        // A server that cannot be read has no such pane.
        let layout = Layout::read(&self.layout.socket).ok()?;
        self.pane_layout = layout.pane_layout(&self.pane_layout.pane)?.clone();
        RunningProcess::new(self.pane_layout.pid)
    }

    /// Saves the layout if the pane's shell has moved, since tmux has no hook for that.
    fn note_directory(&mut self, cwd: Utf8PathBuf) {
        if self.pane_layout.cwd.as_ref() == Some(&cwd) {
            return;
        }
        self.pane_layout.cwd = Some(cwd);

        let state = self.state.clone();
        let server = self.layout.socket.clone();
        let save = move || {
            if let Err(error) = layout_saving::save_unless_shrunk(&state, &server) {
                tracing::warn!(%error, "cannot save a tmux layout");
            }
        };
        if let Err(error) = std::thread::Builder::new().spawn(save) {
            tracing::warn!(%error, "cannot start a thread to save a tmux layout");
        }
    }
}
