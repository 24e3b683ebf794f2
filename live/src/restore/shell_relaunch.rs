//! Running an agent that was started from a shell, and leaving a shell in its pane when it exits. Nothing is typed.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use paneward_engine::Exit;
use paneward_engine::restore::{Obstacle, READY_WITHIN};
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTSTP};
use signal_hook::iterator::Signals;

use super::calls::hold;
use crate::error::RestoreError;
use crate::launch::{GIVEN_COMMAND, ShellRelaunch, Variables, remove_markers};
use crate::plugins::Prepared;
use crate::{Error, StateDir, own_program, ssh_agent};

/// What a shell reports for a program that it cannot run.
const CANNOT_RUN: Exit = Exit::Code(127);

/// Runs the agent, and then replaces this process with the shell.
///
/// Outside tmux, an agent that fails as it starts leaves no shell. Its exit code is then returned, so that the pane
/// goes down with it.
pub fn run_shell_relaunch(relaunch: &ShellRelaunch, state: &StateDir) -> Result<u8, Error> {
    if relaunch.is_in_tmux {
        take_agents_name(relaunch)?;
    }
    survive_terminal_signals()?;
    // The restore has put every value that it found into this process's environment.
    let variables = Variables::of_this_process(&relaunch.launch);
    let agent_argv = GIVEN_COMMAND.receive().or_else(|| relaunch.launch.argv(&variables.found));
    let agent_argv = agent_argv.ok_or(RestoreError::IncompleteCommand)?;
    let shell_argv = relaunch.shell().ok_or(RestoreError::IncompleteCommand)?;

    let started = Instant::now();
    let mut agent = Prepared::new(Some(state), &agent_argv, &|name| std::env::var(name).ok()).into_command();
    forget_given_command(&mut agent);
    relaunch.launch.apply(&mut agent, &variables, relaunch.is_in_tmux);
    ssh_agent::keep_own_link(&mut agent, state);
    let exit = run_to_exit(&mut agent);

    let is_early = started.elapsed() < Duration::from_millis(READY_WITHIN.cast_unsigned());
    if is_early && matches!(exit, Exit::Code(1..)) {
        if !relaunch.is_in_tmux {
            return Ok(u8::try_from(exit.status()).unwrap_or(1));
        }
        // A restore that is not told of the failure gives up by itself, a little later.
        if let Err(error) = hold(state, &relaunch.pane, Obstacle::Exited(Some(exit))) {
            tracing::debug!(%error, "cannot report that a relaunched agent has failed");
        }
    }

    let mut shell = Command::new(&shell_argv[0]);
    forget_given_command(shell.args(&shell_argv[1..]));
    remove_markers(&mut shell);
    let cause = shell.exec();
    Err(Error::Spawn { program: relaunch.shell[0].clone(), cause: cause.to_string() })
}

/// tmux calls a pane, and its window, after the first word of the program name of the process that leads the
/// terminal's foreground group. That is this process, so it starts anew under a name that begins with the agent's.
fn take_agents_name(relaunch: &ShellRelaunch) -> Result<(), Error> {
    let name = format!("{} (paneward)", relaunch.launch.agent);
    if std::env::args_os().next().is_some_and(|own_name| own_name == *name) {
        return Ok(());
    }
    let error = Command::new(own_program()?).arg0(name).args(std::env::args_os().skip(1)).exec();
    tracing::debug!(%error, "cannot take the agent's name, so tmux shows paneward's");
    Ok(())
}

/// Keeps Ctrl-C and Ctrl-\ from ending this process, and undoes Ctrl-Z.
fn survive_terminal_signals() -> Result<(), Error> {
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTSTP]).map_err(Error::io("catch signals"))?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            // There is no shell yet to suspend to, and an agent that has suspended itself waits for SIGCONT.
            if signal == SIGTSTP {
                // A process can always signal its own group.
                let _ = kill_current_process_group(Signal::CONT);
            }
        }
    });
    Ok(())
}

fn run_to_exit(command: &mut Command) -> Exit {
    let Ok(status) = command.status() else { return CANNOT_RUN };
    if let Some(code) = status.code() {
        return Exit::Code(code);
    }
    status.signal().map_or(CANNOT_RUN, Exit::Signal)
}

/// The command does not inherit the variables in which this process was given the agent's command line.
fn forget_given_command(command: &mut Command) {
    for name in GIVEN_COMMAND.own_names() {
        command.env_remove(name);
    }
}
