//! What a key press meant, without the text that was typed.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// Enter, on a line that was not empty.
    Submit(Submit),
    /// Ctrl-C.
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Submit {
    pub kind: SubmitKind,
    pub digest: Option<Digest>,
    /// No editing key, paste, `/` or `@`: the agent got exactly the digested text.
    pub plain: bool,
    #[serde(default)]
    pub switch: Option<Switch>,
}

/// A line with which most agents leave their conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// `/new` or `/clear`.
    ToEmpty,
    /// `/fork`, or `/resume` once its choice is made.
    ToEarlier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubmitKind {
    Prompt,
    /// Starts with `/` or `!`, and may never reach the model.
    Command,
    /// Only arrows and the like: a menu's entry, or a recalled prompt.
    Choice,
}
