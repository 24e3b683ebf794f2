//! Passing long output through the user's pager.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::process::{Command, Stdio};

use anstream::{AutoStream, ColorChoice};

use super::streams::stdout;

/// Runs `write` on `$PAGER`, or else on `less`. Without a terminal or a pager, it writes to standard output.
pub fn paged(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (mut command, colours) = match std::env::var_os("PAGER").filter(|pager| !pager.is_empty()) {
        Some(pager) => {
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(pager);
            (shell, ColorChoice::Never)
        }
        None => {
            // These pass colours on, quit at Ctrl-C as paneward does, and do not page what fits the screen.
            let mut less = Command::new("less");
            less.arg("-RKFX");
            (less, AutoStream::choice(&io::stdout()))
        }
    };
    let pager = if io::stdout().is_terminal() { command.stdin(Stdio::piped()).spawn().ok() } else { None };
    let Some(mut pager) = pager else { return buffered(stdout(), write) };

    let pipe: Box<dyn Write> = Box::new(pager.stdin.take().ok_or(ErrorKind::BrokenPipe)?);
    let written = buffered(AutoStream::new(pipe, colours), write);
    let status = pager.wait()?;
    // The shell exits with these if it cannot run a command.
    if matches!(status.code(), Some(126 | 127)) {
        return Err(io::Error::other("the command in PAGER cannot be run"));
    }
    written
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    out.flush()
}
