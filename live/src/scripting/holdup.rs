//! What a prompt that has not been taken yet is waiting for.

use std::fmt;

use paneward_engine::PaneView;
use paneward_engine::sending::Stage;

use crate::StateDir;
use crate::client::StoppedProcess;

#[derive(Clone, Copy, Debug)]
pub enum Holdup {
    HolderStopped(StoppedProcess),
    DaemonRestarting,
    /// The agent's input box is not empty.
    Draft,
    AgentNotReady,
    AgentBusy,
    BackgroundWork,
    HolderHasNotAnswered,
    NotInRecordYet,
}

impl Holdup {
    /// `stage` is the prompt's, or `None` if the daemon does not know of the prompt.
    pub(super) fn find(state: &StateDir, pane: &PaneView, stage: Option<Stage>) -> Self {
        if let Some(holder) = StoppedProcess::of_holder(state, &pane.holder) {
            return Self::HolderStopped(holder);
        }
        match stage {
            None => Self::DaemonRestarting,
            Some(Stage::Waiting { has_draft: true }) => Self::Draft,
            Some(Stage::Waiting { .. }) if !pane.is_ready => Self::AgentNotReady,
            Some(Stage::Waiting { .. }) if pane.background == Some(true) => Self::BackgroundWork,
            Some(Stage::Waiting { .. }) => Self::AgentBusy,
            Some(Stage::Typing) => Self::HolderHasNotAnswered,
            Some(_) => Self::NotInRecordYet,
        }
    }
}

impl fmt::Display for Holdup {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::HolderStopped(holder) => return write!(formatter, "its holder is stopped ({})", holder.hint()),
            Self::DaemonRestarting => "the daemon is starting again",
            Self::Draft => "something is half-written in it, or its agent is suspended",
            Self::AgentNotReady => "its agent is not ready, and may be showing a dialog",
            Self::AgentBusy => "it is busy",
            Self::BackgroundWork => "its agent has work in the background, or an earlier send waits for that",
            Self::HolderHasNotAnswered => "its holder has not answered the request to type",
            Self::NotInRecordYet => "the agent's record does not show what was typed yet",
        };
        formatter.write_str(text)
    }
}
