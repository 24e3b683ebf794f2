//! The reply to a prompt that was sent.

use std::time::Instant;

use paneward_engine::{Outcome, TurnPosition};

use crate::transcripts::Transcript;
use crate::{Error, StateDir};

/// Why a turn that has ended has no reply to show.
#[derive(Debug, thiserror::Error)]
pub enum NoReply {
    #[error("the agent has stored no message of the model's in that turn")]
    NoMessage,
    #[error("where that turn is in the agent's store is unknown")]
    UnknownPosition,
    #[error(transparent)]
    Unreadable(Error),
}

pub(super) fn read_reply(
    state: &StateDir,
    position: Option<&TurnPosition>,
    outcome: Outcome,
    deadline: Option<Instant>,
) -> Result<String, NoReply> {
    let position = position.ok_or(NoReply::UnknownPosition)?;
    match Transcript::sent_reply(state, position, outcome, deadline) {
        Ok(Some(reply)) => Ok(reply),
        Ok(None) => Err(NoReply::NoMessage),
        Err(error) => Err(NoReply::Unreadable(error)),
    }
}
