//! Follows the line that the user is typing, as far as keys alone can tell, and classifies it when it is submitted.

use super::commands::{CommandEffect, Commands};
use crate::model::{Secret, Submit, SubmitKind, Switch};

/// The rest of a longer line is dropped. A digest looks at far less than this.
const MAX_LINE_BYTES: usize = 128 * 1024;
/// How much of a draft's first word is given out.
const DRAFT_CHARS: usize = 8;

/// The text that has been typed since the last Enter, and how far it can be trusted.
#[derive(Default)]
pub(super) struct Line {
    text: Vec<u8>,
    /// The agent may have received something other than `text`.
    is_edited: bool,
    /// A key was pressed that can put text on the line unseen, as Up does.
    has_navigated: bool,
    /// The previous line ended in a way that some agents take as a line break within one prompt.
    is_continuation: bool,
    /// The previous line opened a list of sessions, from which the next Enter picks.
    is_in_picker: bool,
}

impl Line {
    pub(super) fn push(&mut self, byte: u8) {
        if self.text.len() < MAX_LINE_BYTES {
            self.text.push(byte);
        }
    }

    pub(super) fn delete_last_character(&mut self) {
        self.is_edited = true;
        while let Some(byte) = self.text.pop() {
            let is_utf8_continuation = byte & 0xc0 == 0x80;
            if !is_utf8_continuation {
                break;
            }
        }
    }

    pub(super) fn delete_all(&mut self) {
        self.is_edited = true;
        self.text.clear();
    }

    pub(super) fn mark_edited(&mut self) {
        self.is_edited = true;
    }

    pub(super) fn mark_edited_unless_empty(&mut self) {
        if !self.text.is_empty() {
            self.is_edited = true;
        }
    }

    /// Notes a key whose effect on the line is unknown, such as an arrow.
    pub(super) fn navigate(&mut self) {
        self.is_edited = true;
        self.has_navigated = true;
    }

    pub(super) fn has_navigated(&self) -> bool {
        self.has_navigated
    }

    /// The Esc key closes a picker, and may change the line.
    pub(super) fn escape(&mut self) {
        self.is_edited = true;
        self.is_in_picker = false;
    }

    /// Starts afresh, and keeps only the buffer's memory.
    pub(super) fn reset(&mut self) {
        self.text.clear();
        *self = Self { text: std::mem::take(&mut self.text), ..Self::default() };
    }

    /// The start of the line's first word. `None` if no line is being written.
    pub(super) fn draft(&self) -> Option<String> {
        let text = self.text.trim_ascii();
        if text.is_empty() && !self.is_continuation {
            return None;
        }
        let text = String::from_utf8_lossy(text);
        Some(text.chars().take_while(|character| !character.is_whitespace()).take(DRAFT_CHARS).collect())
    }

    /// Ends the line with `enter`, which is CR or LF. `None` if that submits nothing.
    pub(super) fn submit(&mut self, enter: u8, commands: &[&Commands], secret: &Secret) -> Option<Submit> {
        let text = self.text.trim_ascii();
        let effect = if self.is_in_picker {
            Some(CommandEffect::Switch(Switch::ToEarlier))
        } else {
            commands.iter().find_map(|commands| commands.effect_of(text))
        };
        let is_last_of_several = self.is_continuation && enter == b'\r';

        let kind = if effect.is_some() || matches!(text.first(), Some(b'/' | b'!')) {
            SubmitKind::Command
        } else if !text.is_empty() {
            SubmitKind::Prompt
        } else if self.has_navigated || is_last_of_several {
            // No text was seen, but the keys may have chosen from a menu or recalled an earlier line.
            SubmitKind::Choice
        } else {
            self.reset();
            return None;
        };
        // Agents complete paths and mentions after `/` and `@`, and take `\` as an escape.
        let may_be_rewritten = self.is_edited || is_last_of_several || text.iter().any(|byte| b"/@\\".contains(byte));
        let submit = Submit {
            kind,
            digest: if text.is_empty() { None } else { Some(secret.digest_text(text)) },
            plain: kind == SubmitKind::Prompt && !may_be_rewritten,
            switch: match effect {
                Some(CommandEffect::Switch(switch)) => Some(switch),
                _ => None,
            },
        };

        let may_continue = enter == b'\n' || text.ends_with(b"\\");
        self.reset();
        self.is_continuation = may_continue;
        self.is_in_picker = effect == Some(CommandEffect::OpenPicker);
        Some(submit)
    }
}
