//! `paneward attach --on`, which is by ssh. No terminal's traffic crosses NATS.

use std::os::unix::process::CommandExt;
use std::process::Command;

use paneward_fleet::membership::Membership;
use paneward_fleet_engine::MachineName;
use paneward_live::{StateDir, own_program};
use paneward_support::text::shell_words;

use crate::cli::Sharing;
use crate::error::{Error, Result};
use crate::exit::Exit;

/// Replaces this process with the attachment. This returns only if that fails.
pub fn attach(state: &StateDir, machine: &MachineName, pane: Option<&str>, sharing: Sharing) -> Result<Exit> {
    let error = attach_command(state, machine, pane, sharing)?.exec();
    Err(Error::failed(format!("cannot start ssh: {error}"), "install an SSH client"))
}

pub fn attach_command(
    state: &StateDir,
    machine: &MachineName,
    pane: Option<&str>,
    sharing: Sharing,
) -> Result<Command> {
    let mut arguments = vec!["attach"];
    arguments.extend(sharing.read_only.then_some("--read-only"));
    arguments.extend(sharing.exclusive.then_some("--exclusive"));
    arguments.push("--");
    arguments.extend(pane);

    if Membership::find(state)?.is_some_and(|own| own.name == *machine) {
        let mut command = Command::new(own_program()?);
        command.args(arguments);
        return Ok(command);
    }
    // ssh hands its words to the other machine's shell.
    let mut command = Command::new("ssh");
    command.args(["-t", "--", machine.as_str()]).arg(format!("paneward {}", shell_words(&arguments)));
    Ok(command)
}
