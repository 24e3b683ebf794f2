//! One message of a session, in the same terms for every agent.

use crate::json::Json;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    Assistant,
    /// A tool's call or output, or what the agent adds by itself.
    Other,
}

/// One message of a session, borrowed from its record.
pub struct Message<'a> {
    pub role: Role,
    /// A string, a block or a list of blocks.
    pub content: Json<'a>,
    /// All that a search looks through, which may include the arguments of tool calls.
    pub searchable: Json<'a>,
}

/// The text of a string, a block or a list of blocks. `None` if it has none.
pub(crate) fn text_of(content: Json) -> Option<String> {
    if content.is_string() {
        return content.non_empty_text();
    }
    let mut texts = Vec::new();
    // Only a list has items, and only a single block has members, so this loop reads either.
    for block in content.items().chain([content]) {
        let [kind, text, is_thought] = block.pick(["type", "text", "thought"]);
        // Agents call a block of text `text`, `input_text` or `output_text`, or give it no type.
        let is_text = kind.text().is_none_or(|kind| kind.to_lowercase().ends_with("text"));
        if is_text && !is_thought.is_true() {
            texts.extend(text.non_empty_text());
        }
    }
    if texts.is_empty() { None } else { Some(texts.join("\n")) }
}
