//! Running an agent that was started from a shell, and leaving a shell when it exits. Nothing is typed.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Instant;

use paneward_engine::restore::{Obstacle, READY_WITHIN};
use paneward_engine::{Exit, PaneName};
use paneward_support::text::to_json;
use rustix::process::{Signal, kill_current_process_group};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTSTP};
use signal_hook::iterator::Signals;

use crate::client::{Client, own_program};
use crate::launch::{GIVEN_COMMAND, LaunchRecord, Variables, decode, encode, remove_markers};
use crate::protocol::Call;
use crate::{Error, StateDir};

const SUBCOMMAND: &str = "revive";

/// It is passed on a command line, so it holds no secret and no prompt.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revival {
    pane: PaneName,
    pub(crate) launch: LaunchRecord,
    /// In STFU-8.
    shell: Vec<String>,
    is_in_tmux: bool,
}

impl Revival {
    pub(crate) fn new(pane: &PaneName, launch: &LaunchRecord, shell: &[impl AsRef<OsStr>], is_in_tmux: bool) -> Self {
        Self { pane: pane.clone(), launch: launch.clone(), shell: shell.iter().map(encode).collect(), is_in_tmux }
    }

    /// `None` if it is empty or damaged.
    pub(crate) fn shell(&self) -> Option<Vec<OsString>> {
        self.shell.iter().map(|word| decode(word)).collect::<Option<Vec<_>>>().filter(|shell| !shell.is_empty())
    }
    pub(crate) fn argv(&self) -> Result<Vec<String>, Error> {
        Ok(vec![own_program()?.to_string_lossy().into(), SUBCOMMAND.into(), to_json(self)])
    }

    pub(crate) fn of(argv: &[String]) -> Option<Self> {
        let [_, subcommand, json] = argv else { return None };
        (subcommand == SUBCOMMAND).then(|| Self::parse(json).ok())?
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        serde_json::from_str(json).map_err(|error| error.to_string())
    }

    /// Returns only with an exit code, or an error.
    pub fn run(&self, state: &StateDir) -> Result<u8, Error> {
        let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTSTP]).map_err(Error::io("catch signals"))?;
        // There is no shell yet to suspend to, and an agent that thinks it has done so waits for SIGCONT.
        std::thread::spawn(move || {
            for _ in signals.forever().filter(|&signal| signal == SIGTSTP) {
                let _ = kill_current_process_group(Signal::CONT);
            }
        });
        // The restore has put every value that it found into this process's environment.
        let variables = Variables::of_this_process(&self.launch);
        let damaged = || Error::failed("the command to resume is incomplete", "run `paneward restore` again");
        let argv = GIVEN_COMMAND.receive().or_else(|| self.launch.argv(&variables.found));
        let (argv, shell_argv) = argv.zip(self.shell()).ok_or_else(damaged)?;
        let started = Instant::now();
        let mut agent = command_without_carriers(&argv[0]);
        self.launch.apply(agent.args(&argv[1..]), &variables, self.is_in_tmux);
        let status = agent.status().ok();
        let exit = status
            .and_then(|it| it.code().map(Exit::Code).or(it.signal().map(Exit::Signal)))
            .unwrap_or(Exit::Code(127));
        if matches!(exit, Exit::Code(1..)) && started.elapsed().as_millis() < READY_WITHIN.cast_unsigned().into() {
            if !self.is_in_tmux {
                return Ok(u8::try_from(exit.status()).unwrap_or(1));
            }
            let hold =
                paneward_engine::Command::Hold { pane: self.pane.clone(), obstacle: Obstacle::Exited(Some(exit)) };
            // Without the word, the restore gives up a little later.
            let _ = Client::ask(state, &Call::Command(hold));
        }
        let mut shell = command_without_carriers(&shell_argv[0]);
        remove_markers(shell.args(&shell_argv[1..]));
        Err(Error::Spawn { program: self.shell[0].clone(), cause: shell.exec().to_string() })
    }
}

fn command_without_carriers(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    for name in GIVEN_COMMAND.own_names() {
        command.env_remove(name);
    }
    command
}
