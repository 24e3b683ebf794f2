//! What an agent implements so that its log can be scanned.

use super::fields::{Fields, Shape};
use crate::model::{Fact, Prompt, Secret, SessionId, Time};

/// Turns the records of one agent's log into facts.
pub trait RecordParser: Sync {
    /// The fields that [`Self::read`] and [`Self::timestamp`] look at.
    fn shape(&self) -> &'static Shape;

    /// Emits the facts that one record states.
    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact));

    /// The time that the agent wrote into the record.
    fn timestamp(&self, record: &Fields) -> Option<Time>;
}

/// What a parser remembers from one record of a log to the next.
#[derive(Default)]
pub struct Context {
    /// The key for digests. Without it, prompts are not digested.
    pub secret: Option<Secret>,
    /// The session that the records name.
    pub session: Option<SessionId>,
    /// Whether this is a sub-agent's own log. `None` lets the first record decide.
    pub child: Option<bool>,
    /// The id of the latest turn, in a format that gives turns ids.
    pub turn: Option<String>,
    /// The latest turn has logged an error.
    pub turn_has_error: bool,
}

impl Context {
    /// A prompt with this logged text. `is_as_typed` says that the agent has not rewritten the text.
    pub(crate) fn prompt(&self, text: Option<&str>, is_as_typed: bool) -> Prompt {
        match (&self.secret, text) {
            (Some(secret), Some(text)) => {
                Prompt { digest: Some(secret.digest_text(text.as_bytes())), exact: is_as_typed, automatic: false }
            }
            _ => Prompt::default(),
        }
    }
}
