//! Replays a corpus without the rest of paneward.

use std::io::{self, BufWriter, ErrorKind};
use std::process::ExitCode;

use camino::Utf8Path;
use clap::Parser;
use paneward_replay::Error;
use paneward_replay::command::{self, Options};
use paneward_replay::words::safe;

/// The engine's thread frees what the parser's allocated, and with glibc's allocator the two queue for a lock.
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
    let options = Cli::parse().options;
    match command::run(&options, Utf8Path::new(""), &mut BufWriter::new(io::stdout()), &mut io::stderr()) {
        Ok(ok) => ExitCode::from(u8::from(!ok)),
        Err(Error::Print(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {}\nHint: {}", safe(&error.to_string()), error.hint());
            ExitCode::from(error.exit_code())
        }
    }
}
