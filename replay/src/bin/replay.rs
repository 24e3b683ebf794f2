//! Replays a corpus without the rest of paneward.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use camino::Utf8Path;
use clap::Parser;
use paneward_replay::command::{self, DiscardWhenClosed, Options, parse_arguments};
use paneward_support::text::safe;

/// The engine's thread frees what the parser's thread allocated. With glibc's allocator the two would contend for a
/// lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Feeds a recorded run to a fresh engine, and tells the story
#[derive(Parser)]
#[command(name = "replay", version, mut_arg("dir", |dir| dir.required(true).help("The corpus")))]
struct Cli {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let options = parse_arguments::<Cli>().options;
    let mut out = BufWriter::new(io::stdout());
    let mut notes = DiscardWhenClosed::new(io::stderr());
    match command::run(&options, Utf8Path::new(""), &mut out, &mut notes) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            // If stderr cannot be written, the exit code is all that is left to report with.
            let _ = writeln!(notes, "Error: {}\nHint: {}", safe(&error.to_string()), error.hint());
            ExitCode::from(error.exit_code())
        }
    }
}
