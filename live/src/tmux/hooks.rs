//! The hooks that paneward installs in a tmux server, and what they do: give each pane a watcher, tell the watchers
//! which pane is in view, follow the SSH agent of each login, and save the layout.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use paneward_engine::Attention;
use paneward_support::text::shell_words;

use super::layout::Layout;
use super::location::TmuxLocation;
use super::server::{Server, script_line};
use super::{layout_files, layout_saving, seats, ssh_links};
use crate::pane_link::wire::{self, ToHolder};
use crate::state_dir::HOME_VARIABLE;
use crate::sys::{self, own_program};
use crate::{Error, StateDir, plugins};

/// The option that holds the start of every command that tmux runs for paneward. tmux does not expand what it reads
/// from an option, so the paths in it stay text.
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

/// Installs the hooks, does their work once, and returns the server's layout.
pub(super) fn install(state: &StateDir, server: &Server) -> Result<Layout, Error> {
    state.secure()?;
    // Where no server runs, this gives a clearer error than tmux would.
    Layout::without_panes(server)?;

    let home = format!("{HOME_VARIABLE}={}", state.path());
    let program = own_program()?;
    let command = shell_words(&["env", &home, &program.to_string_lossy(), "tmux", "--socket", server.0.as_str()]);
    let action = format!("run-shell -b '#{{{COMMAND_OPTION}}} sync >/dev/null 2>&1 || true'");
    let mut script = script_line(&["set-option", "-g", COMMAND_OPTION, &command]);
    for hook in HOOKS {
        script += &script_line(&["set-hook", "-g", &format!("{hook}[{HOOK_INDEX}]"), &action]);
    }
    script += &plugin_script(state, server)?;
    server.run_script(&script)?;

    sync(state, server)?;
    Layout::read(server)
}

/// The commands that make the server's later panes load paneward's plugins, as the panes of a holder do.
fn plugin_script(state: &StateDir, server: &Server) -> Result<String, Error> {
    let listing = server.run(&["show-environment", "-g"])?;
    let environment: BTreeMap<&str, &str> = listing.lines().filter_map(|line| line.split_once('=')).collect();
    let mut script = String::new();
    for (name, path) in plugins::variables(state, &|name| environment.get(name).map(|value| value.to_string())) {
        script += &script_line(&["set-environment", "-g", name, path.as_str()]);
    }
    Ok(script)
}

/// What every hook runs. It may wait for long before it saves the layout, and tmux does not wait for it.
pub fn layout_changed(state: &StateDir, server: &Server) -> Result<(), Error> {
    update_panes(state, server)?;
    layout_saving::save_eventually(state, server)
}

/// Like [`layout_changed`], but does not wait to save a layout that has lost a pane.
pub(super) fn sync(state: &StateDir, server: &Server) -> Result<(), Error> {
    update_panes(state, server)?;
    layout_saving::save_unless_shrunk(state, server)?;
    Ok(())
}

fn update_panes(state: &StateDir, server: &Server) -> Result<(), Error> {
    let layout = Layout::read(server)?;
    pipe_panes_to_watchers(&layout);
    start_watchers_without_pipes(state, &layout)?;
    tell_of_attention(state, &layout);
    // A session may have gone since it was listed, which runs the hooks again.
    if let Err(error) = ssh_links::follow_logins(state, &layout) {
        tracing::debug!(%error, "cannot link tmux sessions to their SSH agents");
    }
    Ok(())
}

fn pipe_panes_to_watchers(layout: &Layout) {
    let watch_command = format!("exec #{{{COMMAND_OPTION}}} watch #{{pane_id}}");
    let mut script = String::new();
    for pane_layout in &layout.pane_layouts {
        if !pane_layout.is_piped {
            let pipe = script_line(&["pipe-pane", "-t", &pane_layout.pane, &watch_command]);
            // Another hook may have been quicker, and a second pipe would close the first. So tmux checks again itself.
            script += &script_line(&["if-shell", "-F", "-t", &pane_layout.pane, "#{pane_pipe}", "", &pipe]);
        }
    }
    if !script.is_empty() {
        // A pane may have gone since it was listed, which runs the hooks again.
        let _ = layout.socket.run_script(&script);
    }
}

/// Where a pane's pipe is the user's own, an agent there gets a watcher that sees no output.
fn start_watchers_without_pipes(state: &StateDir, layout: &Layout) -> Result<(), Error> {
    for pane_layout in &layout.pane_layouts {
        if !pane_layout.is_piped {
            continue;
        }
        let lock_path = layout_files::watcher_lock_path(state, layout, &pane_layout.pane);
        let has_watcher = layout_files::open_lock(state, &lock_path)?.try_lock().is_err();
        if has_watcher || pane_layout.agent_in_front().is_none() {
            continue;
        }
        Command::new(own_program()?)
            .args(["tmux", "--socket", layout.socket.0.as_str(), "watch", &pane_layout.pane])
            .env(HOME_VARIABLE, state.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(Error::io("start a watcher"))?;
    }
    Ok(())
}

fn tell_of_attention(state: &StateDir, layout: &Layout) {
    for holder in state.holder_ids() {
        let Some(location) = TmuxLocation::present(state, &holder) else { continue };
        if location.server != layout.server {
            continue;
        }
        // A pane is listed once for each session that its window is linked into.
        let is_in_view =
            layout.pane_layouts.iter().any(|pane_layout| pane_layout.pane == location.pane && pane_layout.is_in_view);
        if location.is_seat() {
            seats::tell_focus(state, &holder, is_in_view);
            continue;
        }
        let message = ToHolder::Attention(if is_in_view { Attention::Focused } else { Attention::Away });
        // An agent that has ended has no watcher to tell.
        let _ = sys::connect(&state.holder(&holder).socket()).and_then(|mut stream| wire::send(&mut stream, &message));
    }
}
