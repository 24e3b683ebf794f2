//! One word or phrase of a search.

use std::ops::Range;

use super::folding::{fold, fold_text, variants};

/// A pattern for more of a term than this would rule out no more lines.
const MAX_SPELLED_CHARS: usize = 24;

/// Where a term is sought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// At the start of a word in a prompt or a reply.
    Said,
    /// The same, and in tool calls and their output.
    SaidAndTools,
    /// Anywhere in any text of a message.
    Keyword,
}

#[derive(Clone)]
pub struct Term {
    pub(super) folded: String,
    pub reach: Reach,
}

impl Term {
    pub fn new(text: &str, reach: Reach) -> Self {
        Self { folded: fold_text(text), reach }
    }

    /// Where the term first is in a text.
    pub fn find_in(&self, text: &str) -> Option<Range<usize>> {
        self.find_in_folded(text, &fold_text(text))
    }

    pub(super) fn find_in_folded(&self, text: &str, folded: &str) -> Option<Range<usize>> {
        // Folding can change a character's length, so the two texts are walked side by side.
        let mut offsets = text.char_indices().zip(folded.char_indices());
        let mut from = 0;
        loop {
            let found = from + folded[from..].find(&self.folded)?;
            let ((start, _), (_, first)) = offsets.find(|(_, (offset, _))| *offset == found)?;
            if self.reach == Reach::Keyword || starts_word(text, start) {
                let length: usize = text[start..].chars().take(self.folded.chars().count()).map(char::len_utf8).sum();
                return Some(start..start + length);
            }
            from = found + first.len_utf8();
        }
    }

    /// A regular expression over bytes that matches every line of JSON, or of plain text, in which the term is.
    pub fn spellings(&self) -> String {
        let mut unescaped = String::new();
        let mut escapes = Vec::new();
        // A text may be put together at spaces. Bytes that are not UTF-8 are read as the replacement character.
        let pieces = self.folded.split([' ', char::REPLACEMENT_CHARACTER]);
        for character in pieces.max_by_key(|piece| piece.len()).unwrap_or_default().chars().take(MAX_SPELLED_CHARS) {
            let variants = variants(fold(character));
            let mut choices: Vec<String> = variants.iter().map(|variant| as_pattern(&variant.to_string())).collect();
            // JSON within a string has more backslashes.
            choices.extend(short_escape(character).map(|letter| format!(r"\\+{}", as_pattern(letter))));
            unescaped += &format!("(?:{})", choices.join("|"));
            // Of a surrogate pair, the first half is enough.
            escapes.extend(variants.iter().map(|variant| format!("{:04x}", variant.encode_utf16(&mut [0; 2])[0])));
        }
        if escapes.is_empty() {
            return String::new();
        }
        escapes.sort_unstable();
        escapes.dedup();
        format!(r"(?-u){unescaped}|\\u(?i:{})", escapes.join("|"))
    }
}

fn as_pattern(text: &str) -> String {
    text.bytes().map(|byte| format!(r"\x{byte:02x}")).collect()
}

/// What follows the backslash, if JSON has a short escape for the character.
fn short_escape(character: char) -> Option<&'static str> {
    match character {
        '"' => Some("\""),
        '\\' => Some("\\"),
        '/' => Some("/"),
        '\u{8}' => Some("b"),
        '\u{c}' => Some("f"),
        '\n' => Some("n"),
        '\r' => Some("r"),
        '\t' => Some("t"),
        _ => None,
    }
}

/// Whether a word starts at this offset. One starts at each hump of `camelCase`, too.
fn starts_word(text: &str, offset: usize) -> bool {
    let (Some(before), Some(first)) = (text[..offset].chars().next_back(), text[offset..].chars().next()) else {
        return true;
    };
    let is_hump = first.is_uppercase()
        && (!before.is_uppercase() || text[offset..].chars().nth(1).is_some_and(char::is_lowercase));
    is_hump
        || !is_of_spaced_script(before)
        || !is_of_spaced_script(first)
        || ends_with_control_sequence(&text[..offset])
}

/// A tool's output may have colours, and the letter that ends such a sequence is no part of the next word.
fn ends_with_control_sequence(text: &str) -> bool {
    let Some(text) = text.strip_suffix(|last: char| last.is_ascii_alphabetic()) else { return false };
    text.trim_end_matches(|parameter| matches!(parameter, '0'..='?')).ends_with("\u{1b}[")
}

/// True of digits, and of Latin, Greek, Cyrillic and Armenian letters. Many other scripts have no spaces between their
/// words, or join articles to them.
fn is_of_spaced_script(character: char) -> bool {
    let is_accent = matches!(character, '\u{300}'..='\u{36f}');
    (character.is_alphanumeric() || is_accent) && matches!(character, '0'..='\u{58f}' | '\u{1e00}'..='\u{1fff}')
}
