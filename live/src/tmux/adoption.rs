//! Adopting a tmux server, and keeping up with it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, Attention, PaneView};
use paneward_support::text::shell_words;

use super::layout::{Layout, Seat};
use super::remembering::{remember, remember_patiently};
use super::server::{Server, line};
use crate::client::{self, own_program};
use crate::holder::wire::{self, ToHolder};
use crate::sighting::Sighted;
use crate::state_dir::HOME_VARIABLE;
use crate::{Error, StateDir, linux};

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
    let pids: Vec<_> = layout.tiles.iter().filter_map(|tile| Some(tile.agent()?.process.id.pid)).collect();
    let deadline = Instant::now() + FIRST_REPORTS;
    loop {
        let mut agents = client::status(state)?.panes;
        agents.retain(|pane| pane.agent != AgentKind::Shell && pane.pid.is_some_and(|pid| pids.contains(&pid)));
        if agents.len() == pids.len() || Instant::now() > deadline {
            return Ok(Adopted { tmux_panes: layout.tiles.len(), agents });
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
    let script: String = layout.tiles.iter().filter(|tile| !tile.is_piped).map(|tile| pipe(&tile.pane)).collect();
    if !script.is_empty() {
        // A pane may have gone since it was listed.
        let _ = server.script(&script);
    }
    // Where the pipe is the user's own, an agent gets a watcher that sees no output.
    for tile in layout.tiles.iter().filter(|tile| tile.is_piped) {
        if layout.lock_file(state, &format!(".{}", tile.pane))?.try_lock().is_ok() && tile.agent().is_some() {
            let mut watcher = Command::new(own_program()?);
            watcher.args(["tmux", "--socket", server.0.as_str(), "watch", &tile.pane]).env(HOME_VARIABLE, state.path());
            watcher
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .map_err(Error::io("start a watcher"))?;
        }
    }
    for holder in state.holder_ids() {
        if let Some(seat) = Seat::of(state, &holder).filter(|seat| seat.server == layout.server) {
            let is_in_view = layout.tiles.iter().any(|tile| tile.pane == seat.pane && tile.is_in_view);
            let message = ToHolder::Attention(if is_in_view { Attention::Focused } else { Attention::Away });
            // An agent that has ended has no watcher to tell.
            let _ = linux::connect(&state.holder(&holder).socket())
                .and_then(|mut stream| wire::send(&mut stream, &message));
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
    let tiles: Vec<_> =
        running.filter_map(|server| Layout::read(server).ok()).flat_map(|layout| layout.tiles).collect();
    let found =
        tiles.iter().flat_map(|tile| Sighted::on_terminal_of(tile.pid).into_iter().map(move |agent| (agent, tile)));
    let unseen = found.filter(|(agent, _)| panes.iter().all(|pane| pane.pid != Some(agent.process.id.pid)));
    unseen
        .map(|(agent, tile)| (agent.agent, format!("{}:{} ({})", tile.session, tile.window_index, tile.pane)))
        .collect()
}

/// The adopted servers that are running.
pub fn adopted_servers(state: &StateDir) -> Vec<Server> {
    Layout::all_saved(state).into_iter().filter(Layout::is_alive).map(|layout| layout.socket).collect()
}
