//! The `paneward` binary. It parses arguments, calls the libraries, and prints what they return.

mod cli;
mod commands;
mod completion;
mod dispatch;
mod error;
mod exit;
mod output;
mod picker;
mod top;
mod urgency;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::CommandFactory;
use paneward_replay::command::parse_arguments;

use crate::cli::{Cli, Command};
use crate::error::Error;
use crate::exit::Exit;

/// One thread often frees what another allocated, and with glibc's allocator the two then queue for a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // If a shell is asking for completions, this answers it and exits.
    clap_complete::CompleteEnv::with_factory(Cli::command).var(completion::COMPLETE_VARIABLE).complete();

    cli::exit_with_overview_if_asked();
    let command = parse_arguments::<Cli>().command;
    let only_prints = only_prints(&command);
    if only_prints {
        output::fail_when_reader_leaves();
    }
    let exit = match dispatch::run(command) {
        Ok(exit) => exit,
        // A command that was cut short before its finding has not shown that all is well.
        Err(Error::Print(cause)) if cause.kind() == ErrorKind::BrokenPipe => Exit::ok_if(only_prints),
        Err(error) => error.into_problem().report(),
    };
    ExitCode::from(exit.code())
}

/// Such a command has no finding and may print without end, so it stops when its reader leaves.
/// Any other command runs on, and exits as it would have.
fn only_prints(command: &Command) -> bool {
    matches!(
        command,
        Command::Events { .. }
            | Command::Ledger { .. }
            | Command::Find { .. }
            | Command::Show { .. }
            | Command::Serve { .. }
            | Command::Man { .. }
            | Command::Completions { .. }
    )
}
