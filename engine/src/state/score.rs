//! The measure of a match between a pane's lines and a session's turns.

use serde::{Deserialize, Serialize};

/// How well some typed lines match a session's turns. Scores compare field by field, strongest evidence first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Score {
    /// How many turns have the text of a line.
    pub text: u32,
    /// How many turns began just after a line's Enter.
    pub window: u32,
    /// The session was born after a line's Enter, but not just after it.
    pub late: bool,
}
