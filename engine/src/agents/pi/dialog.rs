//! Reads pi's input box, and the dialog in which an extension asks for a yes or a no. pi itself asks for no permission.

use crate::formats::screen::{PermissionDialog, Screen, text_of_rows};

/// The empty input box is one row between two rules. A dialog takes its place.
pub(super) fn shows_prompt(screen: &Screen) -> bool {
    let rows = screen.rows();
    let Some(bottom) = rows.iter().rposition(|row| row.starts_with('─')) else { return false };
    matches!(rows[..bottom], [.., top, ""] if top.starts_with('─'))
}

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    let rows = screen.rows();
    let hints = rows.iter().rposition(|row| row.contains("↑↓ navigate") && row.ends_with("cancel"))?;
    // A tall dialog loses its bottom, and its text may then end in what looks like choices.
    if !rows[hints + 1..].iter().find(|row| !row.is_empty())?.starts_with('─') {
        return None;
    }
    // The dialog's border starts in the first column, and its text is indented.
    let border = rows[..hints].iter().rposition(|row| row.starts_with('─'))?;
    let body: Vec<&str> = rows[border + 1..hints].iter().map(|row| row.trim()).filter(|row| !row.is_empty()).collect();
    let (yes, question) = match body.as_slice() {
        [question @ .., "→ Yes", "No"] => (Some("Enter"), question),
        [question @ .., "Yes", "→ No"] => (None, question),
        _ => return None,
    };
    Some(PermissionDialog { text: text_of_rows(question), yes, no: "Escape" })
}
