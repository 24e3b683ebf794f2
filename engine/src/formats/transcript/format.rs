//! What an agent implements so that the messages and the description of its sessions can be read.

use super::message::{Message, Role, text_of};
use super::passage::{Passage, emit_message};
use crate::formats::title::to_title;
use crate::json::Json;
use crate::model::{Location, SessionId, Time};

/// Reads what an agent's records say, beyond where its turns begin and end.
pub trait Format: Sync {
    /// Whether this is a whole record of this agent's transcript, and neither another agent's nor a fragment.
    fn owns(&self, record: Json) -> bool;

    /// The message in a record, if it has one.
    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>>;

    /// Splits a record into what the user, the model and its tools have said.
    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        if let Some(message) = self.message(record) {
            emit_message(&message, emit);
        }
    }

    /// The id of a record's message, in a format that logs a message again as it changes.
    fn repeated_id(&self, _record: Json) -> Option<String> {
        None
    }

    /// Whether each record of the model's has its whole message, which a later record may repeat. Otherwise
    /// consecutive records are the parts of one message.
    fn logs_replies_whole(&self) -> bool {
        false
    }

    /// The agent's own words for an error of the model's provider, if the record has them.
    fn error(&self, _record: Json) -> Option<String> {
        None
    }

    /// Adds to `about` what a record, or the session's metadata, says about the session.
    fn describe(&self, record: Json, about: &mut About);

    /// Whether the agent reads `NaN` and `Infinity` as JSON, as Python does.
    fn allows_nan(&self) -> bool {
        false
    }
}

/// Stores the text of `value` in `known`, unless an earlier record has already filled that.
pub(crate) fn keep_first(known: &mut Option<String>, value: Json) {
    if known.is_none() {
        *known = value.non_empty_text();
    }
}

/// The description of a session, gathered from its records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    /// The id in the session's records, which has not been checked.
    pub session: Option<String>,
    /// When the session was created, in whatever form the agent wrote.
    pub created: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    /// The named configuration that the session runs with, if its agent has such a thing.
    pub bundle: Option<String>,
    pub branch: Option<String>,
    /// A name that the user or the agent gave the session.
    pub name: Option<String>,
    /// The start of the first prompt, on one line.
    pub first_prompt: Option<String>,
    /// The session is a sub-agent's.
    pub is_child: bool,
    /// The id of the session that started that sub-agent, for an agent that keeps it as a session of its own.
    pub parent: Option<String>,
    /// The latest directory that the session has been moved to. `cwd` is where it began.
    pub moved_to: Option<String>,
}

impl About {
    /// Adds what one more record says.
    pub fn take(&mut self, format: &dyn Format, record: Json) {
        format.describe(record, self);
        if self.first_prompt.is_none()
            && let Some(message) = format.message(record)
            && message.role == Role::User
        {
            self.first_prompt = text_of(message.content).as_deref().map(to_title);
        }
    }

    /// Whether further records would add little.
    pub fn is_complete(&self) -> bool {
        self.first_prompt.is_some() && self.model.is_some()
    }

    /// The session's name, or else the start of its first prompt.
    pub fn title(&self) -> Option<String> {
        match &self.name {
            Some(name) => Some(to_title(name)),
            None => self.first_prompt.clone(),
        }
    }

    /// `None` if the time is missing or does not parse.
    pub fn created_at(&self) -> Option<Time> {
        Time::parse_loosely(self.created.as_deref()?).ok()
    }

    pub fn id(&self) -> Option<SessionId> {
        SessionId::parse(self.session.as_deref()?)
    }

    pub fn directory(&self) -> Option<Location> {
        self.cwd.as_deref().map(Location::from)
    }
}
