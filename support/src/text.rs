//! Formatting text for output.
//!
//! Whatever is printed passes through [`safe`] or [`to_json`], so that no control sequence in a name, a path or a log
//! reaches a terminal.

use std::borrow::Cow;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

const ALWAYS_SERIALIZES: &str = "paneward's own types have only text keys";

/// True of control characters, and of the marks that reorder the text around them.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, needs_escape: impl Fn(char) -> bool, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            escaped.push_str(&escape(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Escapes every character that a terminal would obey instead of showing.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape_where(text, is_unsafe, |character| character.escape_default().to_string())
}

/// Quotes one word of a shell command that is printed for the user to copy.
pub fn quote(word: &str) -> String {
    // Only a word with a NUL cannot be quoted. No shell could take that word, and `safe` makes the NUL visible.
    let quoted = shlex::try_quote(word).unwrap_or(Cow::Borrowed(word));
    safe(&quoted).into_owned()
}

/// Joins words into a command for a shell to run. Control characters are kept, so the result must not be printed.
pub fn shell_words(words: &[&str]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().copied()).expect("quoting fails only on a NUL, which is allowed")
}

/// Escapes the characters in JSON text that serde_json leaves alone and terminals obey, such as DEL and the C1
/// controls.
pub fn harden(json: &str) -> String {
    let needs_escape = |character| character != '\n' && is_unsafe(character);
    escape_where(json, needs_escape, |character| format!("\\u{:04x}", u32::from(character))).into_owned()
}

/// One line of JSON that is safe to print.
pub fn to_json(value: &impl Serialize) -> String {
    harden(&serde_json::to_string(value).expect(ALWAYS_SERIALIZES))
}

/// Indented JSON that is safe to print.
pub fn to_pretty_json(value: &impl Serialize) -> String {
    harden(&serde_json::to_string_pretty(value).expect(ALWAYS_SERIALIZES))
}

/// Says what is wrong with one line of JSON, without serde_json's "at line 1".
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let problem = match message.rsplit_once(" at line ") {
        Some((problem, _position)) => problem,
        None => &message,
    };
    format!("{problem} (column {})", error.column())
}

/// A number of bytes in the largest unit that it has one of, such as "1.5 MiB".
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => format!("{bytes} B"),
    }
}

/// A number with its noun, such as "1 pane" or "2 panes".
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Makes each cell safe, and pads it to its column's width.
pub fn table(rows: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut column_widths: Vec<usize> = Vec::new();
    let mut safe_rows = Vec::new();
    for row in rows {
        let cells: Vec<String> = row.iter().map(|cell| safe(cell).into_owned()).collect();
        if column_widths.len() < cells.len() {
            column_widths.resize(cells.len(), 0);
        }
        for (cell, width) in cells.iter().zip(&mut column_widths) {
            *width = cell.width().max(*width);
        }
        safe_rows.push(cells);
    }

    for row in &mut safe_rows {
        for (cell, width) in row.iter_mut().zip(&column_widths) {
            let padding = " ".repeat(width - cell.width());
            cell.push_str(&padding);
        }
    }
    safe_rows
}
