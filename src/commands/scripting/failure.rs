//! Reporting a `send` or a `wait` that has ended without a turn.

use std::time::Duration;

use paneward_engine::PaneName;
use paneward_engine::sending::Stop;
use paneward_live::scripting::{ScriptError, StopReason, Stopped, TimedOut, Timeout};
use paneward_support::text::quote;
use serde::Serialize;

use crate::cli::Format;
use crate::error::{Problem, Result};
use crate::exit::Exit;
use crate::output;

const SILENT_DAEMON_HINT: &str = "`paneward status` says whether the daemon is stopped, and how to continue it";

#[derive(Serialize)]
struct StoppedJson<'a> {
    pane: &'a PaneName,
    stopped: Stop,
    reason: String,
}

/// Starts `--timeout`. If the command blocks past it, the error is reported and the process exits.
pub(super) fn start_timeout(limit: Option<Duration>, format: Format) -> Result<Timeout> {
    let timeout = Timeout::start(limit, move |error| {
        let exit = report(error, format);
        std::process::exit(exit.code().into());
    })?;
    Ok(timeout)
}

/// Prints the error, and returns how to exit.
pub(super) fn report(error: &ScriptError, format: Format) -> Exit {
    if format.json
        && let ScriptError::Stopped(stopped) = error
    {
        let object = StoppedJson { pane: &stopped.pane, stopped: stopped.reason.stop(), reason: stopped.to_string() };
        // If stdout cannot be written, stderr and the exit code still tell of the error.
        let _ = output::sorted_json(&object);
    }
    problem(error).report()
}

pub(super) fn problem(error: &ScriptError) -> Problem {
    match error {
        ScriptError::TimedOut(timed_out) => Problem::new(Exit::TimedOut, error, timed_out_hint(timed_out)),
        ScriptError::Stopped(stopped) => Problem::new(Exit::Finding, error, stopped_hint(stopped)),
        ScriptError::TurnNotOnRecord { .. } => Problem::new(Exit::Finding, error, "give a later --after"),
        ScriptError::Other(error) => Problem::of_library(error),
    }
}

fn timed_out_hint(timed_out: &TimedOut) -> String {
    match timed_out {
        TimedOut::ReadingPrompt => "nothing was sent".into(),
        TimedOut::BeforeSending => format!("nothing was sent; {SILENT_DAEMON_HINT}"),
        TimedOut::Waking(_) => "nothing was sent; `paneward status` shows whether it has come up since".into(),
        TimedOut::AtDialog(_) => "nothing was sent".into(),
        TimedOut::PromptWithdrawn { .. } => "the prompt was not typed, and is withdrawn".into(),
        TimedOut::InTurn { pane, seq } => {
            format!("`paneward wait {} --after {}` goes on waiting", quote(pane.as_str()), seq.saturating_sub(1))
        }
        TimedOut::ReadingReply { .. } => "read the reply in the pane".into(),
        TimedOut::WaitingForDaemon => SILENT_DAEMON_HINT.into(),
        TimedOut::WaitingForPanes(_) => "`paneward status` shows what they are doing".into(),
    }
}

fn stopped_hint(stopped: &Stopped) -> String {
    let pane = quote(stopped.pane.as_str());
    if matches!(stopped.reason, StopReason::Unconfirmed(_)) {
        return format!("it may have been typed, so see `paneward attach {pane}` before you send it again");
    }
    if let StopReason::NotWoken { hint, .. } = &stopped.reason {
        return format!("nothing was sent; {hint}");
    }
    match stopped.reason.stop() {
        Stop::Blocked | Stop::Unconfirmed => format!("see `paneward attach {pane}`"),
        Stop::Gone | Stop::SignalLost | Stop::NotWoken => format!("see `paneward explain {pane}`"),
    }
}
