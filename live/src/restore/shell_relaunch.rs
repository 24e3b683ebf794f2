//! Running an agent that was started from a shell, and leaving a shell when it exits. Nothing is typed.

use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Instant;

use paneward_engine::Exit;
use paneward_engine::restore::{Obstacle, READY_WITHIN};
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTSTP};
use signal_hook::iterator::Signals;

use crate::client::Client;
use crate::launch::{GIVEN_COMMAND, ShellRelaunch, Variables, remove_markers};
use crate::protocol::Call;
use crate::{Error, StateDir};

/// Returns only with an exit code, or an error.
pub fn run_shell_relaunch(relaunch: &ShellRelaunch, state: &StateDir) -> Result<u8, Error> {
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTSTP]).map_err(Error::io("catch signals"))?;
    // There is no shell yet to suspend to, and an agent that thinks it has done so waits for SIGCONT.
    std::thread::spawn(move || {
        for _ in signals.forever().filter(|&signal| signal == SIGTSTP) {
            let _ = kill_current_process_group(Signal::CONT);
        }
    });
    // The restore has put every value that it found into this process's environment.
    let variables = Variables::of_this_process(&relaunch.launch);
    let damaged = || Error::failed("the command to resume is incomplete", "run `paneward restore` again");
    let argv = GIVEN_COMMAND.receive().or_else(|| relaunch.launch.argv(&variables.found));
    let (argv, shell_argv) = argv.zip(relaunch.shell()).ok_or_else(damaged)?;
    let started = Instant::now();
    let mut agent = command_without_given_variables(&argv[0]);
    relaunch.launch.apply(agent.args(&argv[1..]), &variables, relaunch.is_in_tmux);
    let status = agent.status().ok();
    let exit =
        status.and_then(|it| it.code().map(Exit::Code).or(it.signal().map(Exit::Signal))).unwrap_or(Exit::Code(127));
    if matches!(exit, Exit::Code(1..)) && started.elapsed().as_millis() < READY_WITHIN.cast_unsigned().into() {
        if !relaunch.is_in_tmux {
            return Ok(u8::try_from(exit.status()).unwrap_or(1));
        }
        let hold =
            paneward_engine::Command::Hold { pane: relaunch.pane.clone(), obstacle: Obstacle::Exited(Some(exit)) };
        // Without the word, the restore gives up a little later.
        let _ = Client::ask(state, &Call::Command(hold));
    }
    let mut shell = command_without_given_variables(&shell_argv[0]);
    remove_markers(shell.args(&shell_argv[1..]));
    Err(Error::Spawn { program: relaunch.shell[0].clone(), cause: shell.exec().to_string() })
}

fn command_without_given_variables(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    for name in GIVEN_COMMAND.own_names() {
        command.env_remove(name);
    }
    command
}
