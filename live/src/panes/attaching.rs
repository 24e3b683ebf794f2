//! Showing a pane on this terminal, whether a holder or tmux has it.

use std::io::{self, IsTerminal};

use paneward_engine::{Exit, PaneName, PaneState};
use paneward_replay::text::describe_exit;
use paneward_support::text::quote;
use rustix::termios::{QueueSelector, tcflush};

use super::unanswered::explain_failure;
use super::visiting::visit;
use crate::attach::{AttachEnd, AttachMode, Wake};
use crate::pane_link::questions::{check_sharing, is_unknown_request};
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir, client, sys};

#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    #[error("pane {pane} is down: it {}", describe_exit(*.exit))]
    Down { pane: PaneName, exit: Option<Exit> },
    #[error("attach needs a terminal")]
    NoTerminal,
    #[error(transparent)]
    Other(#[from] Error),
}

/// How a pane was shown, and how that ended.
pub enum Visit {
    Holder(AttachEnd),
    /// The holder is of a release that keeps no scrollback, and takes one terminal at a time.
    OutdatedHolder(AttachEnd),
    Tmux {
        succeeded: bool,
    },
}

/// Returns when the terminal is given back. `on_waking` is called before a wait with nothing to show.
pub fn attach(
    state: &StateDir,
    name: &PaneName,
    mode: AttachMode,
    wake: Wake,
    on_waking: &dyn Fn(),
) -> Result<Visit, AttachError> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    if pane.state == PaneState::Down {
        return Err(AttachError::Down { pane: name.clone(), exit: pane.exit });
    }
    if !io::stdin().is_terminal() {
        return Err(AttachError::NoTerminal);
    }
    // A holder of an earlier release would pass this terminal's keys on, and a parked pane without one would be woken.
    if mode == AttachMode::ReadOnly && TmuxLocation::of(state, &pane.holder).is_none() {
        match check_sharing(&state.holder(&pane.holder)) {
            Ok(()) => {}
            Err(error) if pane.is_parked && !is_unknown_request(&error) => {
                let hint = format!("`paneward read {}` shows its last screen", quote(name.as_str()));
                return Err(Error::failed(format!("pane {name} is parked"), hint).into());
            }
            Err(error) => return Err(explain_failure(state, pane, "be attached read-only", error).into()),
        }
    }
    // A parked holder shows the last screen, and has this client wake the pane. After a reboot there is none.
    if pane.is_parked && sys::connect(&state.holder(&pane.holder).socket()).is_err() {
        on_waking();
        let holder = wake(state, name);
        // What was typed meanwhile is for neither the agent nor the shell. A terminal that is gone has no such keys.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        return Ok(Visit::Holder(visit(state, name, &holder?, mode, wake)?));
    }
    match TmuxLocation::of(state, &pane.holder) {
        Some(location) => Ok(Visit::Tmux { succeeded: location.visit(mode)? }),
        None => {
            let end = visit(state, name, &pane.holder, mode, wake)?;
            let lives_on = matches!(end, AttachEnd::Detached | AttachEnd::TakenOver);
            let is_outdated =
                lives_on && check_sharing(&state.holder(&pane.holder)).is_err_and(|error| is_unknown_request(&error));
            Ok(if is_outdated { Visit::OutdatedHolder(end) } else { Visit::Holder(end) })
        }
    }
}
