//! What a key press meant, without the text that was typed.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use serde::{Deserialize, Serialize};

use super::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// Enter, on a line that was not empty.
    Submit(Submit),
    /// Ctrl-C.
    Interrupt,
}

/// A line that the user submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Submit {
    pub kind: SubmitKind,
    /// `None` if no text was typed.
    pub digest: Option<Digest>,
    /// The line had no editing key, paste, `/` or `@`, so the agent got exactly the digested text.
    pub plain: bool,
    #[serde(default)]
    pub switch: Option<Switch>,
}

impl Submit {
    pub(crate) fn is_prompt(&self) -> bool {
        self.kind == SubmitKind::Prompt
    }
}

/// A command with which most agents leave their session for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// To a new session, as with `/new`.
    ToEmpty,
    /// To a session that has history, as with `/fork`, or with `/resume` once its choice is made.
    ToEarlier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubmitKind {
    Prompt,
    /// A line that starts with `/` or `!`, or that quits. It may never reach the model.
    Command,
    /// Enter after only arrows and the like, which picks a menu's entry or recalls a prompt.
    Choice,
}
