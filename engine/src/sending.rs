//! Which texts a script may send to an agent, and the keys that submit them.
//!
//! The driver and the pane's host call these functions. The reducer never sees a text; `rules::sending` has its part.

use crate::agents;
use crate::model::AgentKind;
pub use crate::model::sending::{QueuedPrompt, Stage, Stop};

pub const MAX_TEXT_BYTES: usize = 128 * 1024;

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

/// Checks that a text can be sent. The error completes the sentence "the text …".
pub fn check_text(text: &str, is_raw: bool) -> Result<(), &'static str> {
    if text.trim_start().is_empty() {
        return Err("is empty");
    }
    if text.len() > MAX_TEXT_BYTES {
        return Err("is longer than 128 KiB");
    }
    if text.contains(|character: char| character.is_control() && character != '\n' && character != '\t') {
        return Err("holds a control character, which could end the paste");
    }
    if is_command(text) && !is_raw {
        return Err("starts with / or !, which the agent would take for a command");
    }
    Ok(())
}

/// Whether an agent takes this text for a command, which may start no turn.
pub fn is_command(text: &str) -> bool {
    text.trim_start().starts_with(['/', '!'])
}

/// The keys that submit a text to an agent: a bracketed paste, and then Enter.
pub fn keys(agent: AgentKind, text: &str) -> String {
    if let Some(menu) = agents::profile(agent).and_then(|profile| profile.menu_commands())
        && is_command(text)
    {
        return command_keys(text.trim(), menu) + "\r";
    }
    let mut text = text.to_owned();
    if would_capture_enter(&text) {
        text.push(' ');
    }
    let pasted = match agents::profile(agent).and_then(|profile| profile.longest_plain_paste()) {
        Some(longest) => paste_in_pieces(&text, longest),
        None => paste(&text),
    };
    pasted + "\r"
}

/// The keys that submit a text to a program without bracketed paste. That would take each line for a prompt.
pub fn plain_keys(text: &str) -> String {
    text.replace(['\n', '\t'], " ") + "\r"
}

/// Whether the Enter at the end of [`keys`] must wait until the agent has drawn the text, as when it picks from a menu.
pub fn needs_late_enter(agent: AgentKind, text: &str) -> bool {
    let Some(profile) = agents::profile(agent) else { return false };
    profile.needs_pause_after_paste() || profile.menu_commands().is_some_and(|menu| menu.contains(&text.trim()))
}

/// The keys before the Enter of a command, for an agent that runs those in `menu` only from its menu of completions.
fn command_keys(command: &str, menu: &[&str]) -> String {
    // The key `!` opens the shell mode, and a pasted one is plain text.
    if let Some(shell_command) = command.strip_prefix('!') {
        return format!("!{}", paste(shell_command));
    }
    // A space closes the menu. Otherwise the Enter would only complete the name, or pick a command with a similar one.
    if menu.contains(&command) { paste(command) } else { paste(&format!("{command} ")) }
}

/// Whether an Enter right after this text would pick a completion or start a new line, instead of submitting.
fn would_capture_enter(text: &str) -> bool {
    let last_word = text.split(char::is_whitespace).next_back().unwrap_or_default();
    text.ends_with('\\') || last_word.starts_with(['$', '@'])
}

fn paste(text: &str) -> String {
    format!("{PASTE_START}{text}{PASTE_END}")
}

/// Pastes each line in pieces of at most `longest` characters, for an agent that does not take a longer paste as typed.
fn paste_in_pieces(text: &str, longest: usize) -> String {
    let mut pasted_lines = Vec::new();
    for line in text.split('\n') {
        let characters: Vec<char> = line.chars().collect();
        let mut pasted = String::new();
        for piece in characters.chunks(longest) {
            pasted += &paste(&String::from_iter(piece));
        }
        pasted_lines.push(pasted);
    }
    pasted_lines.join("\n")
}

/// Whether the cursor's row shows more than a prompt mark before the cursor, and so perhaps a half-written line.
///
/// This is a guess from the screen, so it may only delay a send.
pub fn shows_draft(before_cursor: &str) -> bool {
    let visible_characters = before_cursor.chars().filter(|character| !character.is_whitespace()).count();
    visible_characters > 1 && !before_cursor.ends_with("> ")
}

/// Whether the cursor's row shows that keys would go to something other than the agent's input box, such as a menu.
///
/// This too may only delay a send.
pub fn shows_no_input_box(agent: AgentKind, before_cursor: &str) -> bool {
    let marks = agents::profile(agent).map(|profile| profile.input_marks()).unwrap_or_default();
    !marks.is_empty() && !marks.iter().any(|mark| before_cursor.trim_end().ends_with(mark))
}

/// Whether the cursor has left the start of the agent's input box, as it does once a paste is drawn. `None` for an agent
/// whose box cannot be told.
pub fn shows_paste(agent: AgentKind, before_cursor: &str) -> Option<bool> {
    let marks = agents::profile(agent)?.input_marks();
    (!marks.is_empty()).then(|| !marks.contains(&before_cursor.trim_matches([' ', '│'])))
}
