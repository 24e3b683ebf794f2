//! Adopting a tmux server, and keeping up with it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, Attention, PaneView};
use paneward_support::text::shell_words;

use super::layout::{Layout, TmuxLocation};
use super::layout_saving::{remember, remember_patiently};
use super::server::{Server, line};
use crate::pane_link::wire::{self, ToHolder};
use crate::process::AgentProcess;
use crate::state_dir::HOME_VARIABLE;
use crate::sys::{self, own_program};
use crate::{Error, StateDir, client};

/// Holds the start of every command that tmux runs. tmux does not expand what it reads from an option, so the
/// paths in it stay text.
const COMMAND_OPTION: &str = "@paneward_command";
/// Hooks are arrays, and this entry leaves the user's own alone.
const HOOK_INDEX: u32 = 7501;
const HOOKS: [&str; 12] = [
    "client-attached",
    "client-detached",
    "client-session-changed",
    "session-created",
    "session-closed",
    "session-renamed",
    "session-window-changed",
    "window-linked",
    "window-unlinked",
    "window-renamed",
    "window-layout-changed",
    "window-pane-changed",
];
const FIRST_REPORTS: Duration = Duration::from_secs(3);

pub struct Adopted {
    pub tmux_panes: usize,
    /// The agents that were running there already.
    pub agents: Vec<PaneView>,
}

pub(super) fn install_hooks(state: &StateDir, server: &Server) -> Result<Layout, Error> {
    state.secure()?;
    Layout::read(server)?;
    let (home, program) = (format!("{HOME_VARIABLE}={}", state.path()), own_program()?);
    let command = shell_words(&["env", &home, &program.to_string_lossy(), "tmux", "--socket", server.0.as_str()]);
    let action = format!("run-shell -b '#{{{COMMAND_OPTION}}} sync >/dev/null 2>&1 || true'");
    let hooks = HOOKS.map(|hook| line(&["set-hook", "-g", &format!("{hook}[{HOOK_INDEX}]"), &action]));
    server.script(&(line(&["set-option", "-g", COMMAND_OPTION, &command]) + &hooks.concat()))?;
    sync(state, server)?;
    Layout::read(server)
}

pub fn adopt(state: &StateDir, server: &Server) -> Result<Adopted, Error> {
    let layout = install_hooks(state, server)?;
    let pids: Vec<_> =
        layout.pane_layouts.iter().filter_map(|pane_layout| Some(pane_layout.agent()?.process.id.pid)).collect();
    let deadline = Instant::now() + FIRST_REPORTS;
    loop {
        let mut agents = client::status(state)?.panes;
        agents.retain(|pane| pane.agent != AgentKind::Shell && pane.pid.is_some_and(|pid| pids.contains(&pid)));
        if agents.len() == pids.len() || Instant::now() > deadline {
            return Ok(Adopted { tmux_panes: layout.pane_layouts.len(), agents });
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// For tmux's hooks, which do not wait for it.
pub fn layout_changed(state: &StateDir, server: &Server) -> Result<(), Error> {
    update_watchers(state, server)?;
    remember_patiently(state, server)
}

/// Gives each pane its watcher, and saves the layout.
pub(super) fn sync(state: &StateDir, server: &Server) -> Result<(), Error> {
    update_watchers(state, server)?;
    remember(state, server).map(drop)
}

fn update_watchers(state: &StateDir, server: &Server) -> Result<(), Error> {
    let layout = Layout::read(server)?;
    let pipe = |pane: &str| {
        let pipe = line(&["pipe-pane", "-t", pane, &format!("exec #{{{COMMAND_OPTION}}} watch #{{pane_id}}")]);
        // Checked by tmux itself, since a second pipe would close the first.
        line(&["if-shell", "-F", "-t", pane, "#{pane_pipe}", "", &pipe])
    };
    let script: String = layout
        .pane_layouts
        .iter()
        .filter(|pane_layout| !pane_layout.is_piped)
        .map(|pane_layout| pipe(&pane_layout.pane))
        .collect();
    if !script.is_empty() {
        // A pane may have gone since it was listed.
        let _ = server.script(&script);
    }
    // Where the pipe is the user's own, an agent gets a watcher that sees no output.
    for pane_layout in layout.pane_layouts.iter().filter(|pane_layout| pane_layout.is_piped) {
        if layout.lock_file(state, &format!(".{}", pane_layout.pane))?.try_lock().is_ok()
            && pane_layout.agent().is_some()
        {
            let mut watcher = Command::new(own_program()?);
            watcher
                .args(["tmux", "--socket", server.0.as_str(), "watch", &pane_layout.pane])
                .env(HOME_VARIABLE, state.path());
            watcher
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .map_err(Error::io("start a watcher"))?;
        }
    }
    for holder in state.holder_ids() {
        if let Some(tmux_location) =
            TmuxLocation::of(state, &holder).filter(|tmux_location| tmux_location.server == layout.server)
        {
            let is_in_view = layout
                .pane_layouts
                .iter()
                .any(|pane_layout| pane_layout.pane == tmux_location.pane && pane_layout.is_in_view);
            let message = ToHolder::Attention(if is_in_view { Attention::Focused } else { Attention::Away });
            // An agent that has ended has no watcher to tell.
            let _ =
                sys::connect(&state.holder(&holder).socket()).and_then(|mut stream| wire::send(&mut stream, &message));
        }
    }
    Ok(())
}

/// The agents that paneward does not track in the current tmux server or an adopted one, each with its `session:window`.
pub fn unseen_agents(state: &StateDir, panes: &[PaneView]) -> Vec<(AgentKind, String)> {
    let mut servers = adopted_servers(state);
    if !servers.contains(&Server::current()) {
        servers.push(Server::current());
    }
    let running = servers.iter().filter(|server| server.process().is_some());
    let pane_layouts: Vec<_> =
        running.filter_map(|server| Layout::read(server).ok()).flat_map(|layout| layout.pane_layouts).collect();
    let found = pane_layouts.iter().flat_map(|pane_layout| {
        AgentProcess::on_terminal_of(pane_layout.pid).into_iter().map(move |agent| (agent, pane_layout))
    });
    let unseen = found.filter(|(agent, _)| panes.iter().all(|pane| pane.pid != Some(agent.process.id.pid)));
    unseen
        .map(|(agent, pane_layout)| {
            (agent.agent, format!("{}:{} ({})", pane_layout.session, pane_layout.window_index, pane_layout.pane))
        })
        .collect()
}

/// The adopted servers that are running.
pub fn adopted_servers(state: &StateDir) -> Vec<Server> {
    Layout::all_saved(state).into_iter().filter(Layout::is_alive).map(|layout| layout.socket).collect()
}
