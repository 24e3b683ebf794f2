//! The programs that alerts start. Nothing waits for them, and both their number and their time are limited.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::sys::{self, desktop};

/// With this many commands still running, the next is skipped.
const MAX_RUNNING: usize = 64;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const REAP_EVERY: Duration = Duration::from_secs(1);

struct RunningCommand {
    child: Child,
    started_at: Instant,
}

#[derive(Default)]
pub(super) struct RunningCommands(Vec<RunningCommand>);

impl RunningCommands {
    /// Starts a program with `input` on its standard input. An empty `argv` starts nothing. An error is a warning for
    /// the user.
    pub(super) fn start(&mut self, argv: &[String], input: &str) -> Result<(), String> {
        let Some((program, arguments)) = argv.split_first() else { return Ok(()) };
        if self.0.len() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} alert commands are still running, so some alerts are skipped"));
        }
        let mut command = sys::command_with_original_limit(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) if program == desktop::NOTIFIER => return Err(format!("cannot start {program}: {error}")),
            // The user's command may hold a token in any of its words, and a warning is journaled.
            Err(error) => return Err(format!("cannot start the program of `[alerts] command`: {error}")),
        };
        if let Some(mut stdin) = child.stdin.take() {
            // The input fits in the pipe, and the command may exit without reading it.
            let _ = stdin.write_all(input.as_bytes());
        }
        self.0.push(RunningCommand { child, started_at: Instant::now() });
        Ok(())
    }

    /// `None` while nothing runs, so that an idle daemon does not wake.
    pub(super) fn next_reap_at(&self) -> Option<Instant> {
        if self.0.is_empty() { None } else { Some(Instant::now() + REAP_EVERY) }
    }

    /// Forgets the commands that have exited, and kills those that have run too long. Returns a warning if it killed
    /// one.
    pub(super) fn reap(&mut self) -> Option<String> {
        // A child that cannot be waited for is no longer this process's to end.
        self.0.retain_mut(|command| matches!(command.child.try_wait(), Ok(None)));

        let mut warning = None;
        for command in &mut self.0 {
            if command.started_at.elapsed() <= COMMAND_TIMEOUT {
                continue;
            }
            match command.child.kill() {
                Ok(()) => {
                    let seconds = COMMAND_TIMEOUT.as_secs();
                    warning = Some(format!("an alert command was ended, as it ran for over {seconds} s"));
                }
                Err(error) => tracing::debug!(%error, "cannot end an alert command"),
            }
        }
        warning
    }
}
