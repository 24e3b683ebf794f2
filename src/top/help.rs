//! The words on keys: the line at the bottom, whose entries can be clicked, and the list behind `?`.

use ratatui::crossterm::event::KeyCode;

const GAP: &str = "  ";
const FOOTER: [(&str, KeyCode); 8] = [
    ("enter attach", KeyCode::Enter),
    ("y yes", KeyCode::Char('y')),
    ("n no", KeyCode::Char('n')),
    ("s prompt", KeyCode::Char('s')),
    ("R rename", KeyCode::Char('R')),
    ("p park", KeyCode::Char('p')),
    ("? keys", KeyCode::Char('?')),
    ("q quit", KeyCode::Char('q')),
];

pub const ALL_KEYS: &str = "\
↑ ↓ j k   Choose a pane. So do a click and the wheel
g G       The first or the last one
/         Filter the list. Esc clears the filter
enter     Attach, or jump to the pane in tmux

y         Allow what it asks, this once
n         Refuse it
s         Send a prompt, once the agent can take it
R         Rename

p         Park
r         Restore or wake
a         Restore all that are down
x         Close
e         Explain its conversation and its state

q         Quit";

pub fn footer() -> String {
    FOOTER.map(|(label, _key)| label).join(GAP)
}

/// The key whose entry is in this column of the footer.
pub fn key_in_footer(column: u16) -> Option<KeyCode> {
    let mut start = 0;
    for (label, key) in FOOTER {
        if (start..start + label.len()).contains(&usize::from(column)) {
            return Some(key);
        }
        start += label.len() + GAP.len();
    }
    None
}
