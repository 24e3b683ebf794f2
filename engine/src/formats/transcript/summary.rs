//! What a conversation is about, and what was said in it.

use super::Format;
use crate::json::Json;
use crate::model::{Location, SessionId, Time};

const MAX_TITLE_CHARS: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    Assistant,
    /// A tool's call or output, or what the agent adds by itself.
    Other,
}

pub struct Said<'a> {
    pub role: Role,
    /// A string, a block or a list of blocks.
    pub content: Json<'a>,
    /// All that a search looks through.
    pub whole: Json<'a>,
}

/// The text of a string, a block or a list of blocks.
pub(crate) fn text_of(content: Json) -> Option<String> {
    let is_text = |block: &Json| block.get("type").text().is_none_or(|kind| kind.to_lowercase().ends_with("text"));
    let texts: Vec<_> =
        content.items().chain([content]).filter(is_text).filter_map(|it| it.get("text").word()).collect();
    content.word().or_else(|| (!texts.is_empty()).then(|| texts.join("\n")))
}

/// Keeps the first value that is seen.
pub(crate) fn first_of(known: &mut Option<String>, value: Json) {
    *known = known.take().or_else(|| value.word());
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    /// As its records give it.
    pub session: Option<String>,
    /// As it is spelt there.
    pub created: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub bundle: Option<String>,
    pub branch: Option<String>,
    /// A name that the user or the agent gave it.
    pub name: Option<String>,
    pub first_prompt: Option<String>,
    pub is_child: bool,
}

impl About {
    pub fn take(&mut self, format: &dyn Format, record: Json) {
        format.describe(record, self);
        if self.first_prompt.is_none() {
            let prompt = format.said(record).filter(|said| said.role == Role::User).and_then(|it| text_of(it.content));
            self.first_prompt = prompt.as_deref().map(one_line);
        }
    }

    /// Reading on would add little.
    pub fn is_complete(&self) -> bool {
        self.first_prompt.is_some() && self.model.is_some()
    }

    pub fn title(&self) -> Option<String> {
        self.name.as_deref().map(one_line).or(self.first_prompt.clone())
    }

    pub fn created_at(&self) -> Option<Time> {
        Time::parse_loosely(self.created.as_deref()?).ok()
    }

    pub fn id(&self) -> Option<SessionId> {
        SessionId::parse(self.session.as_deref()?)
    }

    pub fn directory(&self) -> Option<Location> {
        self.cwd.as_deref().map(Into::into)
    }
}

fn one_line(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    words.skip(1).take(MAX_TITLE_CHARS).collect()
}

/// Text that is sought in decoded string values, in any case.
pub struct Keyword(String);

impl Keyword {
    pub fn new(text: &str) -> Self {
        Self(text.to_lowercase())
    }

    pub fn is_in(&self, format: &dyn Format, record: Json) -> bool {
        format.said(record).is_some_and(|said| said.whole.any_text(&|text| text.to_lowercase().contains(&self.0)))
    }
}
