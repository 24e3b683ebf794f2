//! `paneward report`: finding the custom agent that a hook speaks for, and recording what it says.

use paneward_engine::Process;
use paneward_engine::agents::custom::{Definition, State};
use paneward_support::files::entries;

use crate::config::Config;
use crate::custom_agents::{self, Report, recognize_process};
use crate::process::{is_holder, words};
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const MAX_ID_BYTES: usize = 4096;

/// Does nothing outside a pane, or in one whose agent is built in.
pub fn report(id: Option<&str>, state: Option<State>) -> Result<(), Error> {
    let Ok(state_dir) = StateDir::from_environment() else { return Ok(()) };
    let Some(ancestors) = ancestors_in_pane(&state_dir) else { return Ok(()) };
    // A subshell has the command line of the script that it is a part of.
    for process in ancestors.iter().filter(|process| process.has_finished_exec()) {
        if let Some(definition) = custom_agents::earlier_definition(&state_dir, process.id) {
            return record(&state_dir, &definition, process.id, id, state);
        }
        if let Some((kind, _launch)) = recognize_process(&words(&process.argv())) {
            let definition = custom_agents::definitions().iter().find(|definition| definition.kind == kind);
            return definition.map_or(Ok(()), |definition| record(&state_dir, definition, process.id, id, state));
        }
    }
    Config::load()?;
    Err(Error::failed(
        "no agent of the settings runs this command",
        "add a table [agents.NAME] whose `program` is the agent's, and start its pane again",
    ))
}

fn record(
    state_dir: &StateDir,
    definition: &Definition,
    process: Process,
    id: Option<&str>,
    state: Option<State>,
) -> Result<(), Error> {
    if let Some(id) = id {
        check_id(id)?;
    }
    custom_agents::record(state_dir, definition, process, Report::Hook { id, state })
        .map_err(Error::io(format!("write to {}", state_dir.reports(definition.kind))))
}

/// An id becomes an argument of the agent's, which must not take it for an option.
fn check_id(id: &str) -> Result<(), Error> {
    if id.is_empty() || id.starts_with('-') || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        let problem = "that id is empty, starts with -, is longer than 4096 bytes or has a control character";
        return Err(Error::usage(problem, "report the id as the agent's resume option takes it"));
    }
    Ok(())
}

/// The processes between this one and its pane's host, innermost first. `None` outside a pane.
fn ancestors_in_pane(state: &StateDir) -> Option<Vec<RunningProcess>> {
    let tmux_files: Vec<_> = entries(&state.tmux()).collect();
    let is_adopted_server = |process: &RunningProcess| {
        let prefix = format!("{}-{}.", process.id.pid, process.id.start);
        tmux_files.iter().any(|file| file.file_name().is_some_and(|name| name.starts_with(&prefix)))
    };
    let mut ancestors = Vec::new();
    let mut process = RunningProcess::new(std::process::id())?.parent()?;
    while !is_holder(&process) && !is_adopted_server(&process) {
        let parent = process.parent()?;
        ancestors.push(std::mem::replace(&mut process, parent));
    }
    Some(ancestors)
}
