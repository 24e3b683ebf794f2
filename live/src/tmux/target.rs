//! Starting an agent in the tmux pane that a restore has found or made for it.

use std::ffi::{OsStr, OsString};

use camino::Utf8Path;
use paneward_engine::PaneName;

use super::layout::{Layout, PaneLayout};
use super::names::literal;
use super::server::{Server, script_line};
use super::status_options::NAME_OPTION;
use super::{hooks, ssh_links};
use crate::launch::{LaunchRecord, ShellRelaunch, Variables};
use crate::ssh_agent::SOCKET_VARIABLE;
use crate::state_dir::HOME_VARIABLE;
use crate::sys::own_program;
use crate::{Error, StateDir};

/// The script's arguments are paneward, the pane's name, and the shell's command.
const ATTACH_THEN_SHELL: &str = r#""$0" attach "$1"; shift; exec "$@""#;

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
        let layout = self.layout_if_free()?;
        let pane_layout = layout.pane_layout(&self.pane);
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

    /// Replaces the pane's idle shell with `paneward attach`, and a new shell to return to.
    pub(crate) fn attach(&self, state: &StateDir, name: &PaneName, cwd: &Utf8Path) -> Result<(), Error> {
        self.layout_if_free()?;
        let (cwd, home) = (literal(cwd.as_str()), format!("{HOME_VARIABLE}={}", state.path()));
        let (program, shell) = (own_program()?, self.default_shell()?);
        let program = program.to_string_lossy();
        let mut respawn = vec!["respawn-pane", "-k", "-t", &self.pane, "-c", &cwd, "-e", &home];
        respawn.extend(["/bin/sh", "-c", ATTACH_THEN_SHELL, &program, name.as_str()]);
        respawn.extend(shell.iter().map(String::as_str));
        self.server.run(&respawn)?;
        Ok(())
    }

    /// The server's layout, unless something has been started in the pane since it was chosen.
    fn layout_if_free(&self) -> Result<Layout, Error> {
        let layout = Layout::read(&self.server)?;
        if !self.is_new && !layout.pane_layout(&self.pane).is_some_and(PaneLayout::is_idle_shell) {
            return Err(Error::failed("its tmux pane has just come into use", "try again"));
        }
        Ok(layout)
    }

    /// The command that tmux runs in a new pane.
    fn default_shell(&self) -> Result<Vec<String>, Error> {
        let shell = self.server.run(&["show-options", "-gv", "default-shell"])?;
        let command = self.server.run(&["show-options", "-gv", "default-command"])?;
        Ok(if command.is_empty() { vec![shell, "-l".into()] } else { vec![shell, "-c".into(), command] })
    }
}
