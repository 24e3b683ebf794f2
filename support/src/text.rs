//! Formatting text for output. Whatever is printed passes through [`safe`] or [`to_json`], so that no control
//! sequence in a name, a path or a log reaches a terminal.

use std::borrow::Cow;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

const TEXT_KEYS: &str = "paneward's own types have only text keys";

/// Controls, and the marks that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: &str, is_bad: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&is_bad) {
        return text.into();
    }
    text.chars().map(|c| if is_bad(c) { spell(c) } else { c.into() }).collect()
}

pub fn safe(text: &str) -> Cow<'_, str> {
    replace(text, is_unsafe, |c| c.escape_default().to_string())
}

/// One word of a shell command that the user may copy.
pub fn quote(word: &str) -> String {
    safe(&shlex::try_quote(word).unwrap_or(word.into())).into_owned()
}

/// A command for a shell to run, and not for a person to read.
pub fn shell_words(words: &[&str]) -> String {
    words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}

/// serde_json leaves DEL and the C1 controls as they are, and terminals obey those too.
pub fn harden(json: &str) -> String {
    replace(json, |c| c != '\n' && is_unsafe(c), |c| format!("\\u{:04x}", u32::from(c))).into_owned()
}

pub fn to_json(value: &impl Serialize) -> String {
    harden(&serde_json::to_string(value).expect(TEXT_KEYS))
}

pub fn to_pretty_json(value: &impl Serialize) -> String {
    harden(&serde_json::to_string_pretty(value).expect(TEXT_KEYS))
}

/// What is wrong with one line of JSON, without serde_json's "at line 1".
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    format!("{problem} (column {})", error.column())
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes each cell safe, and pads it to its column's width.
pub fn table(rows: &[Vec<String>]) -> Vec<Vec<String>> {
    let rows: Vec<Vec<Cow<str>>> = rows.iter().map(|row| row.iter().map(|cell| safe(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
    let pad = |(cell, width): (&Cow<str>, &usize)| format!("{cell}{}", " ".repeat(width - cell.width()));
    rows.iter().map(|row| row.iter().zip(&widths).map(pad).collect()).collect()
}
