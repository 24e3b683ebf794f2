//! Reads Gemini CLI's dialog for a permission. It is a box that starts with the tool call, and ends in numbered choices.

use crate::agents::call_dialog::dialog_text;
use crate::formats::screen::{PermissionDialog, Screen, choice};

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    let rows = screen.rows();
    // What a reply or a dialog quotes is indented, so it cannot pass for a corner of the box.
    let bottom = rows.iter().rposition(|row| row.starts_with('╰'))?;
    let top = rows[..bottom].iter().rposition(|row| !row.starts_with('│'));
    let is_frame = |character| matches!(character, '│' | '╭' | '╮' | '╰' | '╯' | '─' | '●' | ' ');
    let inside: Vec<&str> =
        rows[top.map_or(0, |top| top + 1)..bottom].iter().map(|row| row.trim_matches(is_frame)).collect();

    // A command may have lines that look like choices, so the last ones count.
    let first_choice = inside.iter().rposition(|row| choice(row, 1).is_some())?;
    let (body, choices) = inside.split_at(first_choice);
    // A plan's approval and the model's own questions have other choices.
    let allows_once = choice(choices.first()?, 1) == Some("Allow once");
    let can_refuse = choices.iter().any(|row| row.ends_with(". No, suggest changes (esc)"));
    // The input box is hidden while a dialog is open.
    let is_closed = rows[bottom..].iter().any(|row| row.starts_with(" >"));
    if !allows_once || !can_refuse || is_closed {
        return None;
    }
    let text = dialog_text(body, top.is_some());
    Some(PermissionDialog { text, yes: Some("1"), no: "Escape" })
}
