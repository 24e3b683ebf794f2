//! The commands that are paneward's own processes, such as the daemon and a holder, and `paneward stop`.

use std::ffi::OsString;
use std::io;

use paneward_engine::AgentKind;
use paneward_live::client::{self, StartFailure};
use paneward_live::launch::ShellRelaunch;
use paneward_live::{StateDir, daemon, holder, host, plugins, restore};

use crate::error::Result;
use crate::exit::Exit;
use crate::output;

/// A client starts a daemon with `--spawn`, and that process starts the lasting one with `--detached`.
pub fn daemon(spawn: bool, detached: bool) -> Result<Exit> {
    let result = if spawn { spawn_daemon() } else { run_daemon(detached) };
    match result {
        Ok(()) => Ok(Exit::Ok),
        // No person reads this process's stderr. The client that started it does, and reports the error.
        Err(error) if spawn || detached => {
            StartFailure::new(&error).send_to_starter();
            Ok(Exit::Finding)
        }
        Err(error) => Err(error.into()),
    }
}

fn spawn_daemon() -> std::result::Result<(), paneward_live::Error> {
    let complaint = daemon::spawn()?;
    output::note(&complaint);
    Ok(())
}

fn run_daemon(detached: bool) -> std::result::Result<(), paneward_live::Error> {
    daemon::run(&StateDir::from_environment()?, detached)
}

pub fn stop(state: &StateDir) -> Result<Exit> {
    let was_running = client::stop(state)?;
    output::note(if was_running { "The daemon has stopped. Agents keep running." } else { "No daemon is running." });
    Ok(Exit::Ok)
}

/// Is the holder of a new pane.
pub fn hold(state: &StateDir, name: &str, id: &str, agent: Option<AgentKind>, attached: bool) -> Result<Exit> {
    let spec = holder::Spec::of_holder(agent, attached)?;
    holder::run(state, name.into(), &id.into(), &spec)?;
    Ok(Exit::Ok)
}

/// Runs a restored agent, and then the shell that it was once started from.
pub fn revive(state: &StateDir, relaunch: &ShellRelaunch) -> Result<Exit> {
    let code = restore::run_shell_relaunch(relaunch, state)?;
    Ok(Exit::Program(code))
}

/// Replaces this process with an agent that will report its session. This returns only if that fails.
pub fn exec(state: &StateDir, command: &[OsString]) -> Result<Exit> {
    Err(plugins::exec(state, command).into())
}

/// Serves another PTY host on standard input and output.
pub fn serve(state: &StateDir) -> Result<Exit> {
    host::serve(state, io::stdin().lock(), io::stdout())?;
    Ok(Exit::Ok)
}
