//! The ways in which a send or a wait can end without a turn.

use paneward_engine::sending::Stop;
use paneward_engine::{DecisionKind, Outcome, PaneName, PaneView};
use paneward_replay::text::{describe, describe_stop};

use super::holdup::Holdup;
use crate::Error;

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    #[error(transparent)]
    Stopped(#[from] Stopped),
    /// The turn has ended, and the journal has since dropped its end.
    #[error("turn {seq} of pane {pane} is no longer on record")]
    TurnNotOnRecord { pane: PaneName, seq: u64 },
    #[error(transparent)]
    Other(#[from] Error),
}

/// What was under way when the time ran out. A time-out that leaves a prompt in doubt is [`Unconfirmed`] instead.
#[derive(Debug, thiserror::Error)]
pub enum TimedOut {
    #[error("timed out reading the text")]
    ReadingPrompt,
    /// The daemon has not been given the prompt.
    #[error("timed out waiting for the daemon")]
    BeforeSending,
    /// The daemon has not been given the prompt.
    #[error("timed out waking pane {0}")]
    Waking(PaneName),
    /// The daemon has not been given the prompt.
    #[error("timed out while pane {0} was at a dialog")]
    AtDialog(PaneName),
    /// The daemon has confirmed that the prompt was not typed, and never will be.
    #[error("timed out on pane {pane}: {holdup}")]
    PromptWithdrawn { pane: PaneName, holdup: Holdup },
    #[error("timed out in turn {seq} of pane {pane}")]
    InTurn { pane: PaneName, seq: u64 },
    #[error("timed out reading the reply, after {} in pane {pane}", describe_turn_end(*.seq, *.outcome))]
    ReadingReply { pane: PaneName, seq: u64, outcome: Outcome },
    #[error("timed out waiting for the daemon")]
    WaitingForDaemon,
    #[error("timed out on {}", list_panes(.0))]
    WaitingForPanes(Vec<PaneName>),
}

/// A pane for which waiting any longer is in vain.
#[derive(Debug, thiserror::Error)]
#[error("pane {pane}: {reason}")]
pub struct Stopped {
    pub pane: PaneName,
    pub reason: StopReason,
}

#[derive(Debug, thiserror::Error)]
pub enum StopReason {
    /// The engine has given this reason. `signal_lost` says why the pane's turns cannot be followed, if they cannot.
    #[error("{}", describe_reported(*.stop, .signal_lost.as_deref(), *.may_be_typed))]
    Reported { stop: Stop, signal_lost: Option<String>, may_be_typed: bool },
    /// The pane has left a turn without ending it, as at a switch of session. The next turn gets that turn's `seq`.
    #[error("its agent left the conversation in mid-turn, so that turn's end will not be seen")]
    AbandonedTurn,
    /// The text completes a sentence whose subject is the pane. `hint` is the next step.
    #[error("it {problem}")]
    NotWoken { problem: String, hint: String },
    #[error("it was closed, and whether the prompt was typed is unknown")]
    ClosedDuringSend,
    #[error("the prompt is unconfirmed: {0}")]
    Unconfirmed(Unconfirmed),
}

/// Why it is unknown whether a prompt was typed.
#[derive(Debug, thiserror::Error)]
pub enum Unconfirmed {
    #[error("timed out waiting for the daemon")]
    DaemonTimedOut,
    #[error("timed out, and the daemon no longer knows of it")]
    Forgotten,
    /// The time ran out when it was too late to withdraw the prompt.
    #[error("timed out, and {0}")]
    TimedOut(Holdup),
    /// The holder was asked to type the prompt, and never answered.
    #[error("{0}")]
    Unanswered(Holdup),
    /// This error came after the daemon may have been given the prompt.
    #[error("{0}")]
    Failed(Box<Error>),
}

impl StopReason {
    /// For a reason of the engine's. `pane` is `None` once the pane is closed.
    pub(super) fn reported(stop: Stop, pane: Option<&PaneView>) -> Self {
        let signal_lost = pane.and_then(|pane| pane.signal_lost.clone());
        Self::Reported { stop, signal_lost, may_be_typed: false }
    }

    /// The class of this reason that scripts are told.
    pub fn stop(&self) -> Stop {
        match self {
            Self::Reported { stop, .. } => *stop,
            Self::AbandonedTurn => Stop::SignalLost,
            Self::ClosedDuringSend => Stop::Gone,
            Self::NotWoken { .. } => Stop::NotWoken,
            Self::Unconfirmed(_) => Stop::Unconfirmed,
        }
    }
}

impl ScriptError {
    pub(super) fn stopped(pane: &PaneName, reason: StopReason) -> Self {
        Self::Stopped(Stopped { pane: pane.clone(), reason })
    }
}

fn describe_reported(stop: Stop, signal_lost: Option<&str>, may_be_typed: bool) -> String {
    let mut text = describe_stop(stop).to_owned();
    if let Some(detail) = signal_lost {
        text.push_str(": ");
        text.push_str(detail);
    }
    // The words for `Unconfirmed` say this already.
    if may_be_typed && stop != Stop::Unconfirmed {
        text.push_str("; the prompt may have been typed");
    }
    text
}

fn describe_turn_end(seq: u64, outcome: Outcome) -> String {
    describe(&DecisionKind::TurnEnded { seq, outcome })
}

fn list_panes(panes: &[PaneName]) -> String {
    let names: Vec<&str> = panes.iter().map(PaneName::as_str).collect();
    names.join(", ")
}
