//! Starting a holder, from the process that wants a pane.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{ChildStdout, Command, Stdio};

use camino::Utf8Path;
use paneward_engine::{AgentKind, HolderId, PaneName};

use super::spec::{Spec, StartFailure};
use crate::custom_agents::recognize_command;
use crate::launch::{LaunchRecord, PANE_COMMAND, Variables};
use crate::pane_link::registration::Reservation;
use crate::process::words;
use crate::state_dir::{HOME_VARIABLE, new_holder_id};
use crate::sys::own_program;
use crate::{Error, StateDir};

/// Starts a pane, and returns once its program runs and the daemon knows of it.
pub fn start(state: &StateDir, name: Option<PaneName>, spec: &Spec) -> Result<(PaneName, HolderId), Error> {
    start_with(state, name, spec, |_command| {})
}

/// Like [`start`], in another directory than this process's own.
pub(crate) fn start_in(
    state: &StateDir,
    name: Option<PaneName>,
    spec: &Spec,
    directory: &Utf8Path,
) -> Result<(PaneName, HolderId), Error> {
    start_with(state, name, spec, |command| {
        command.current_dir(directory).env("PWD", directory).env(HOME_VARIABLE, state.path());
    })
}

/// Starts a pane in the directory and the environment of an earlier launch.
/// The holder keeps `lock` open until its socket is there to be found.
pub(crate) fn start_again(
    state: &StateDir,
    name: Option<PaneName>,
    spec: &Spec,
    launch: &LaunchRecord,
    variables: &Variables,
    lock: Option<File>,
) -> Result<(PaneName, HolderId), Error> {
    start_with(state, name, spec, |command| {
        launch.apply(command, variables, spec.attached);
        command.env(HOME_VARIABLE, state.path());
        if !spec.attached {
            command.env_remove("TMUX").env_remove("TMUX_PANE");
        }
        if let Some(lock) = lock {
            command.stdin(lock);
        }
    })
}

fn start_with(
    state: &StateDir,
    name: Option<PaneName>,
    spec: &Spec,
    configure: impl FnOnce(&mut Command),
) -> Result<(PaneName, HolderId), Error> {
    let reservation = Reservation::new(state, name, expected_agent(spec))?;
    let name = reservation.name().clone();
    let id = new_holder_id()?;

    let mut command = Command::new(own_program()?);
    command.args(["hold", name.as_str(), id.as_str()]);
    if spec.attached {
        command.arg("--attached");
    }
    // A custom agent is always told by its command.
    if let Some(agent) = spec.agent.filter(|agent| !agent.is_custom()) {
        command.arg(format!("--agent={agent}"));
    }
    configure(&mut command);
    command.envs(PANE_COMMAND.variables(&spec.command));
    let holder = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(Error::io("start a holder"))?;

    match holder.stdout.and_then(read_answer) {
        Some(None) => {}
        Some(Some((problem, hint))) => return Err(Error::failed(problem, hint)),
        None => return Err(Error::failed("the pane's holder died as it started", "try again")),
    }
    reservation.ask_for_link(id.clone());
    Ok((name, id))
}

/// The agent after which a pane without a name is named.
fn expected_agent(spec: &Spec) -> AgentKind {
    if let Some(agent) = spec.agent {
        return agent;
    }
    let argv: Vec<String> = spec.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    match recognize_command(&words(&argv)) {
        Some((agent, _launch)) => agent,
        None => AgentKind::Shell,
    }
}

/// `None` if the holder gave no whole answer, which happens only if it has died.
fn read_answer(stdout: ChildStdout) -> Option<StartFailure> {
    let mut line = String::new();
    BufReader::new(stdout).read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}
