//! Searches the messages of a session for a word.

use super::format::Format;
use crate::json::Json;

/// Text that is searched for in decoded string values, in any case.
pub struct Keyword {
    lowercase: String,
}

impl Keyword {
    pub fn new(text: &str) -> Self {
        Self { lowercase: text.to_lowercase() }
    }

    /// Whether the keyword is in a record's message.
    pub fn is_in(&self, format: &dyn Format, record: Json) -> bool {
        let Some(message) = format.message(record) else { return false };
        message.searchable.any_text(&|text| text.to_lowercase().contains(&self.lowercase))
    }
}
