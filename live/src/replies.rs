//! The reply of a pane's turn. The daemon says where the turn is, and the text is read from the agent's store.

use std::time::Instant;

use paneward_engine::{EndedTurn, Outcome, PaneName, PaneView, TurnPosition};

use crate::client::{Client, unexpected};
use crate::protocol::{Call, Reply};
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

/// Why a turn that has ended has no reply to show.
#[derive(Debug, thiserror::Error)]
pub enum NoReply {
    #[error("the agent has stored no message of the model's in that turn")]
    NoMessage,
    #[error("where that turn is in the agent's store is unknown")]
    UnknownPosition,
    #[error("paneward cannot read the replies of a custom agent")]
    UnknownFormat,
    #[error(transparent)]
    Unreadable(Error),
}

pub struct TurnReply {
    pub text: Result<String, NoReply>,
    /// The agent's reason, if the turn failed and its store has one.
    pub error: Option<String>,
}

impl TurnReply {
    /// A reply that is stored late is waited for a moment, but not past `deadline`.
    pub fn read(
        state: &StateDir,
        position: Option<&TurnPosition>,
        outcome: Outcome,
        deadline: Option<Instant>,
    ) -> Self {
        let Some(position) = position else { return Self::missing(NoReply::UnknownPosition) };
        if position.place.agent.is_custom() {
            return Self::missing(NoReply::UnknownFormat);
        }
        match state.secret().and_then(|secret| Transcript::reply(&secret, position, outcome, deadline)) {
            Ok(stored) => Self { text: stored.text.ok_or(NoReply::NoMessage), error: stored.error },
            Err(error) => Self::missing(NoReply::Unreadable(error)),
        }
    }

    /// `n` is that of the turn's `turn.ended`. It tells the turn from that of a later pane with the same name.
    pub(crate) fn of_turn(state: &StateDir, pane: &PaneName, seq: u64, n: u64, deadline: Option<Instant>) -> Self {
        match ended_turn(state, pane, seq) {
            Ok(Some(turn)) if turn.end.n == n => Self::read(state, turn.position.as_ref(), turn.end.outcome, deadline),
            Ok(_) => Self::missing(NoReply::UnknownPosition),
            Err(error) => Self::missing(NoReply::Unreadable(error)),
        }
    }

    fn missing(reason: NoReply) -> Self {
        Self { text: Err(reason), error: None }
    }
}

/// `None` unless the turn is one of the pane's latest.
pub fn ended_turn(state: &StateDir, pane: &PaneName, seq: u64) -> Result<Option<EndedTurn>, Error> {
    match Client::ask(state, &Call::EndedTurn { pane: pane.clone(), seq })? {
        (_, Reply::EndedTurn(turn)) => Ok(turn),
        (_, reply) => Err(unexpected(&reply)),
    }
}

/// The agent's reason, if the pane's latest turn failed.
pub fn latest_error(state: &StateDir, pane: &PaneView) -> Option<String> {
    let end = pane.last_end.filter(|end| end.outcome == Outcome::Failed)?;
    TurnReply::of_turn(state, &pane.name, pane.turns, end.n, None).error
}
