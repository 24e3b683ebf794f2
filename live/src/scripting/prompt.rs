//! The text of a prompt, checked before anything is sent.

use std::io::{self, Read};

use paneward_engine::sending::{MAX_TEXT_BYTES, check_text, is_command};

/// Twice the limit on a prompt leaves room for CRLF line ends, which are shortened later.
const MAX_INPUT_BYTES: usize = 2 * MAX_TEXT_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum PromptError {
    #[error("cannot read the text: {0}")]
    Unreadable(io::Error),
    #[error("the text is longer than 128 KiB")]
    InputTooLong,
    /// The engine would not type the text, for this reason.
    #[error("the text {0}")]
    Refused(&'static str),
}

/// A text that may be typed into an agent.
pub struct Prompt(String);

impl Prompt {
    /// `allows_command` lets a text through that the agent would take as a command, such as `/clear`.
    pub fn new(text: &str, allows_command: bool) -> Result<Self, PromptError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let text = text.trim_end_matches('\n');
        check_text(text, allows_command).map_err(PromptError::Refused)?;
        Ok(Self(text.to_owned()))
    }

    /// Like [`Self::new`], for all of `input`.
    pub fn read(input: impl Read, allows_command: bool) -> Result<Self, PromptError> {
        // One more byte shows that the input was cut. It must then be refused, and not sent in part.
        let text = io::read_to_string(input.take(MAX_INPUT_BYTES as u64 + 1)).map_err(PromptError::Unreadable)?;
        if text.len() > MAX_INPUT_BYTES {
            return Err(PromptError::InputTooLong);
        }
        Self::new(&text, allows_command)
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub(super) fn is_command(&self) -> bool {
        is_command(&self.0)
    }
}
