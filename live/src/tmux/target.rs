//! Starting an agent in the tmux pane that a restore has found or made for it.

use std::ffi::{OsStr, OsString};

use paneward_engine::PaneName;

use super::layout::{Layout, PaneLayout};
use super::names::literal;
use super::server::{Server, script_line};
use super::status_options::NAME_OPTION;
use super::{hooks, ssh_links};
use crate::launch::{LaunchRecord, ShellRelaunch, Variables};
use crate::ssh_agent::SOCKET_VARIABLE;
use crate::state_dir::HOME_VARIABLE;
use crate::{Error, StateDir};

/// A tmux pane that is ready for an agent.
pub(crate) struct TmuxTarget {
    pub(super) server: Server,
    pub(super) pane: String,
    /// The restore made the pane, so whatever runs there is only a shell that is starting.
    pub(super) is_new: bool,
}

impl TmuxTarget {
    /// Replaces the pane's idle shell with the agent, and a new shell to return to. Nothing is typed.
    pub(crate) fn launch(
        &self,
        state: &StateDir,
        name: &PaneName,
        launch: &LaunchRecord,
        variables: &Variables,
    ) -> Result<(), Error> {
        let layout = Layout::read(&self.server)?;
        let pane_layout = layout.pane_layout(&self.pane);
        if !self.is_new && !pane_layout.is_some_and(PaneLayout::is_idle_shell) {
            return Err(Error::failed("its tmux pane has just come into use", "try again"));
        }
        let shell = self.default_shell()?;

        // The script goes to tmux's standard input, so no value shows in a command line.
        let mut respawn: Vec<OsString> = ["respawn-pane", "-k", "-t", &self.pane, "-c"].map(OsString::from).into();
        respawn.push(literal(&launch.cwd().to_string_lossy()).into());
        let mut environment = variables.found.clone();
        environment.insert(HOME_VARIABLE.into(), state.path().into());
        // A restore at login has no SSH agent yet, so the session may lack the variable until somebody attaches.
        if let Some(link) = ssh_links::link_of(state, &layout, &self.server.session_id(&self.pane)?) {
            environment.insert(SOCKET_VARIABLE.into(), link.path().into());
        }
        for (variable, value) in environment {
            respawn.push("-e".into());
            respawn.push([variable.into(), value].join(OsStr::new("=")));
        }
        for word in ShellRelaunch::new(name, launch, &shell, true).argv()? {
            respawn.push(word.into());
        }
        // The pane's watcher reads the agent's name from this option.
        let leave_name = script_line(&["set-option", "-p", "-t", &self.pane, NAME_OPTION, name.as_str()]);
        self.server.run_script(&(leave_name + &script_line(&respawn)))?;

        if pane_layout.is_some_and(|pane_layout| !pane_layout.is_piped) {
            hooks::sync(state, &self.server)?;
        }
        Ok(())
    }

    /// The command that tmux runs in a new pane.
    fn default_shell(&self) -> Result<Vec<String>, Error> {
        let shell = self.server.run(&["show-options", "-gv", "default-shell"])?;
        let command = self.server.run(&["show-options", "-gv", "default-command"])?;
        Ok(if command.is_empty() { vec![shell, "-l".into()] } else { vec![shell, "-c".into(), command] })
    }
}
