//! Getting a name through tmux unchanged.

use super::layout::PaneLayout;
use super::version::Version;

/// The pane with names that this release of tmux keeps. It may have been saved under another, before an upgrade.
pub(super) fn with_accepted_names(saved: &PaneLayout, version: Version) -> PaneLayout {
    let mut pane = saved.clone();
    if version.refuses_control_characters() {
        pane.session = pane.session.replace(char::is_control, "_");
        if let Some(name) = pane.window_name.as_deref().map(unescape)
            && name.contains(char::is_control)
        {
            pane.window_name = Some(name.replace(char::is_control, "_"));
        }
    }
    if !version.keeps_any_session_name() {
        pane.session = if pane.session.is_empty() { "_".into() } else { pane.session.replace([':', '.'], "_") };
    }
    pane
}

/// Escapes text for an argument in which tmux expands formats, by doubling each `#`.
/// tmux takes a run of `#` that ends in `[` for a style and leaves it alone, so that is not doubled.
pub(super) fn literal(text: &str) -> String {
    let mut escaped = String::new();
    for (index, character) in text.char_indices() {
        escaped.push(character);
        if character == '#' && !text[index..].trim_start_matches('#').starts_with('[') {
            escaped.push('#');
        }
    }
    escaped
}

/// Undoes the backslash escapes with which tmux keeps a session's name, or a window's after a rename.
pub(super) fn unescape(name: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = name.as_bytes();
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            // Three octal digits.
            (b'\\', [high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..]) => {
                ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), after)
            }
            (b'\\', [letter, after @ ..]) => (escaped_by(*letter), after),
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The byte that a backslash and this letter stand for.
fn escaped_by(letter: u8) -> u8 {
    match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        other => other,
    }
}
