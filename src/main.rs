//! The `paneward` binary: arguments and presentation. It decides nothing.

mod cli;
mod commands;
mod output;
mod top;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use paneward_live::Error;

/// One thread often frees what another allocated, and with glibc's allocator the two then queue for a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(cli::Cli::command).var(commands::COMPLETE_VARIABLE).complete();
    match commands::run(cli::Cli::parse().command) {
        Ok(code) => ExitCode::from(code),
        Err(error) => report(error),
    }
}

fn report(error: anyhow::Error) -> ExitCode {
    // Every other I/O error has been given its context by now.
    let error = error.downcast::<io::Error>().map_or_else(|error| error, |e| paneward_replay::Error::Print(e).into());
    let error = match error.downcast::<paneward_replay::Error>() {
        Ok(paneward_replay::Error::Print(cause)) if cause.kind() == ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Ok(error) => Error::Record(error),
        Err(error) => {
            error.downcast().unwrap_or_else(|error| Error::failed(error.to_string(), "see `paneward --help`"))
        }
    };
    output::error(&error.to_string(), error.hint());
    ExitCode::from(error.exit_code())
}
