//! Positions in a session's log.

use serde::{Deserialize, Serialize};

use super::{Digest, SessionFolder, SessionId};

/// How far a log has been read, and enough to notice if it is no longer the same file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Cursor {
    pub offset: u64,
    pub inode: Option<u64>,
    /// A digest of the bytes just before `offset`, which changes if the log is rewritten.
    pub mark: Option<Digest>,
}

/// Where a turn is in its session's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct TurnPosition {
    pub place: SessionFolder,
    pub session: SessionId,
    /// How far the log had been read when the turn was announced.
    pub cursor: Cursor,
    /// How many turns began after this one and before the cursor.
    pub later_turns: u32,
    /// The digest that the turn's logged prompt must have, if that is known.
    pub digest: Option<Digest>,
}
