//! The `paneward` binary: arguments and presentation. It decides nothing.

mod cli;
mod commands;
mod output;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use paneward_live::Error;
use paneward_replay::words::safe;

fn main() -> ExitCode {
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
    let (bad, hint) = (output::BAD, output::BOLD);
    output::note(format_args!(
        "{bad}Error:{bad:#} {}\n{hint}Hint:{hint:#} {}",
        safe(&error.to_string()),
        safe(error.hint())
    ));
    ExitCode::from(error.exit_code())
}
