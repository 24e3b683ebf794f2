//! The `paneward` binary: arguments and presentation. It decides nothing.

mod cli;
mod commands;
mod completion;
mod exit_code;
mod output;
mod top;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::CommandFactory;
use paneward_live::Error;
use paneward_replay::command::parse_arguments;

use crate::cli::Command;

/// One thread often frees what another allocated, and with glibc's allocator the two then queue for a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(cli::Cli::command).var(completion::COMPLETE_VARIABLE).complete();
    let command = parse_arguments::<cli::Cli>().command;
    let only_prints = only_prints(&command);
    if only_prints {
        output::fail_when_reader_leaves();
    }
    match commands::run(command) {
        Ok(code) => ExitCode::from(code),
        Err(error) => report(error, only_prints),
    }
}

/// Such a command has no finding and may print without end, so it stops when its reader leaves.
/// Any other runs on, and exits as it would have.
fn only_prints(command: &Command) -> bool {
    matches!(
        command,
        Command::Events { .. }
            | Command::Ledger { .. }
            | Command::Find { .. }
            | Command::Serve { .. }
            | Command::Man { .. }
            | Command::Completions { .. }
    )
}

fn report(error: anyhow::Error, only_prints: bool) -> ExitCode {
    // Every other I/O error has been given its context by now.
    let error = error.downcast::<io::Error>().map_or_else(|error| error, |e| paneward_replay::Error::Print(e).into());
    let error = match error.downcast::<paneward_replay::Error>() {
        Ok(paneward_replay::Error::Print(cause)) if cause.kind() == ErrorKind::BrokenPipe => {
            // A command that was cut short before its finding has not shown that all is well.
            return ExitCode::from(if only_prints { exit_code::OK } else { exit_code::FINDING });
        }
        Ok(error) => Error::Record(error),
        Err(error) => {
            error.downcast().unwrap_or_else(|error| Error::failed(error.to_string(), "see `paneward --help`"))
        }
    };
    output::error(&error.to_string(), &error.hint());
    ExitCode::from(if error.is_usage_error() { 2 } else { exit_code::FINDING })
}
