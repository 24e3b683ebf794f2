//! `paneward send` and `paneward wait`, and the ways in which both can end.

mod send;
mod timeout;
mod wait;

use anyhow::{Result, bail};
use paneward_engine::sending::Stop;
use paneward_engine::{AgentKind, Decision, Outcome, PaneName, PaneView, Time, What};
use paneward_live::{Error, StateDir};
use paneward_replay::journal;
use paneward_replay::text::describe_stop;
use paneward_support::text::quote;
use serde_json::{Value, json};

use crate::exit_code::{FINDING, OK, TIMED_OUT};
use crate::output;

pub use send::send;
pub use wait::wait;

/// The next step when the daemon does not answer.
const DAEMON_HINT: &str = "`paneward status` says whether the daemon is stopped, and how to continue it";

/// An end without a turn, ready to be reported by whichever thread comes to it.
struct Failure {
    problem: String,
    hint: String,
    /// For stdout, with `--json`.
    object: Option<Value>,
    exit_code: u8,
}

impl Failure {
    fn timed_out(what: &str, hint: &str) -> Self {
        Self { problem: format!("timed out {what}"), hint: hint.to_owned(), object: None, exit_code: TIMED_OUT }
    }

    fn stopped(name: &PaneName, stop: Stop, reason: &str, json: bool) -> Self {
        let problem = format!("pane {name}: {reason}");
        let command = if matches!(stop, Stop::Blocked | Stop::Unconfirmed) { "attach" } else { "explain" };
        Self {
            hint: format!("see `paneward {command} {}`", quote(name.as_str())),
            object: json.then(|| json!({"pane": name, "stopped": stop, "reason": problem})),
            problem,
            exit_code: FINDING,
        }
    }

    /// The pane has left a turn without ending it, as at a switch of conversation. The next turn gets its `seq`.
    fn abandoned_turn(name: &PaneName, json: bool) -> Self {
        let reason = "its agent left the conversation in mid-turn, so that turn's end will not be seen";
        Self::stopped(name, Stop::SignalLost, reason, json)
    }

    /// Prints it, and returns the exit code.
    fn report(&self) -> u8 {
        if let Some(object) = &self.object {
            // With stdout closed, stderr and the exit code still tell.
            let _ = output::json(object);
        }
        output::error(&self.problem, &self.hint);
        self.exit_code
    }
}

fn stop_reason(stop: Stop, pane: Option<&PaneView>) -> String {
    match pane.and_then(|pane| pane.signal_lost.as_ref()) {
        Some(detail) => format!("{}: {detail}", describe_stop(stop)),
        None => describe_stop(stop).to_owned(),
    }
}

enum Ending {
    Turn(Decision),
    Stopped(Stop),
}

/// The end of a pane's turn, or why there will be none. `None` while it is to come.
/// `open_at` is a time at which the pane was open, which tells it from others that have had its name.
fn ending(
    state: &StateDir,
    name: &PaneName,
    pane: Option<&PaneView>,
    seq: u64,
    open_at: Time,
) -> Result<Option<Ending>> {
    if let Some(pane) = pane {
        if pane.turns < seq {
            let stop = pane.stop().or((pane.agent == AgentKind::Shell).then_some(Stop::Gone));
            return Ok(stop.map(Ending::Stopped));
        }
        if let Some(end) = pane.last_end.filter(|_| pane.turns == seq) {
            let what = What::TurnEnded { seq, outcome: end.outcome };
            return Ok(Some(Ending::Turn(Decision { n: end.n, at: end.at, pane: Some(name.clone()), what })));
        }
    }
    let (mut found, mut is_closed) = (None, false);
    journal::decisions(&state.journal(), &mut |decision| {
        if decision.pane.as_ref() == Some(name) && !is_closed {
            match decision.what {
                What::PaneClosed if decision.at < open_at => found = None,
                What::PaneClosed => is_closed = true,
                What::TurnEnded { seq: ended, .. } if ended == seq => found = Some(decision),
                _ => {}
            }
        }
        Ok(())
    })?;
    match (found, pane) {
        (Some(decision), _) => Ok(Some(Ending::Turn(decision))),
        (None, None) => Ok(Some(Ending::Stopped(Stop::Gone))),
        (None, Some(_)) => {
            bail!(Error::failed(format!("turn {seq} of pane {name} is no longer on record"), "give a later --after"))
        }
    }
}

fn exit_code(decision: &Decision) -> u8 {
    if matches!(decision.what, What::TurnEnded { outcome: Outcome::Completed, .. }) { OK } else { FINDING }
}
