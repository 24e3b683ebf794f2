//! Reads Copilot's dialog for a permission. It is a box at the bottom of the screen, with numbered choices.

use crate::formats::screen::{PermissionDialog, Screen, choice, text_of_rows};

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    let rows = screen.rows();
    let [above @ .., bottom] = rows.as_slice() else { return None };
    // The box around the command is indented, so only the dialog's own corner starts a row.
    let top = above.iter().rposition(|row| row.starts_with('╭')).filter(|_| bottom.starts_with('╰'))?;
    let body: Vec<&str> = above[top + 1..].iter().map(|row| row.trim_matches([' ', '│', '╭', '╮', '╰', '╯'])).collect();

    // A command may have lines that look like choices, so the last ones count.
    let (question, choices) = body.split_at(body.iter().rposition(|row| choice(row, 1).is_some())?);
    // The dialog for trusting a folder has a first choice of "Yes" too.
    if !choices.iter().any(|row| row.contains("No, and tell Copilot")) {
        return None;
    }
    let yes = (choice(choices[0], 1) == Some("Yes")).then_some("1");
    Some(PermissionDialog { text: text_of_rows(question), yes, no: "Escape" })
}
