//! What an agent implements so that its log can be scanned.

use super::fields::{Fields, Shape};
use crate::formats::title::to_title;
use crate::model::{Fact, Prompt, Secret, SessionId, Time};

/// Turns the records of one agent's log into facts.
pub trait RecordParser: Sync {
    /// The fields that [`Self::read`] and [`Self::timestamp`] look at.
    fn shape(&self) -> &'static Shape;

    /// Emits the facts that one record states.
    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact));

    /// The time that the agent wrote into the record. `None` if it is missing or does not parse.
    fn timestamp(&self, record: &Fields) -> Option<Time>;
}

/// What a parser remembers from one record of a log to the next.
#[derive(Default)]
pub struct Context {
    /// The key for digests. Without it, prompts are not digested.
    pub secret: Option<Secret>,
    /// Whether to note [`Self::prompt_start`]. Only commands that print it do.
    pub keeps_prompts: bool,
    /// The start of the prompt in the latest record, on one line.
    pub prompt_start: Option<String>,
    /// The session that the records name.
    pub session: Option<SessionId>,
    /// Whether this is a sub-agent's own log. `None` lets the first record decide.
    pub child: Option<bool>,
    /// The id of the latest turn, in a format that gives turns ids.
    pub turn: Option<String>,
    /// The latest turn has logged an error.
    pub turn_has_error: bool,
    /// The id of a turn that has handed its work to a sub-agent, whose start is logged in its place.
    pub outer_turn: Option<String>,
    /// The number of the latest turn, in a format that numbers the turns of each branch.
    pub turn_number: Option<i64>,
    /// The number of the latest turn that the model has replied to.
    pub replied_turn_number: Option<i64>,
    /// The records that are being read are a copy of earlier messages.
    pub is_in_copy: bool,
    pub previous: Previous,
    /// The time of the latest tool result, in a format in which only that tells a prompt that steers a turn.
    pub tool_result_at: Option<i64>,
    /// The id of the latest record, in a format in which each record names the one that it follows.
    pub last_record: String,
    /// A call to the model has begun and not ended, in a format that logs both.
    pub is_in_model_call: bool,
    /// How many requests for permission have no answer yet.
    pub open_requests: u32,
}

/// The latest message, as far as it bears on what the next one means.
#[derive(Default, PartialEq)]
pub enum Previous {
    /// A prompt that is marked as the start of a turn, with the id of the record before it.
    Prompt {
        parent: Option<String>,
    },
    ToolResult,
    /// There has been no prompt or reply since the log's header.
    Header,
    /// See [`Fact::Spoke`].
    Text,
    #[default]
    Other,
}

/// How the logged text of a prompt relates to what the user typed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PromptText {
    AsTyped,
    /// The agent may have expanded, wrapped or redacted the text.
    MaybeRewritten,
}

impl Context {
    /// A prompt with the digest of its logged text. Without a text or a secret, the prompt has no digest.
    pub(crate) fn prompt(&mut self, text: Option<&str>, logged: PromptText) -> Prompt {
        self.note_prompt(text);
        let Some(secret) = &self.secret else { return Prompt::default() };
        let Some(text) = text else { return Prompt::default() };
        let digest = secret.digest_text(text.as_bytes());
        Prompt { digest: Some(digest), exact: logged == PromptText::AsTyped, automatic: false }
    }

    pub(crate) fn note_prompt(&mut self, text: Option<&str>) {
        if self.keeps_prompts {
            self.prompt_start = text.map(to_title);
        }
    }
}
