//! Reads OpenCode's dialog for a permission. It has a bar at its left, and a row of buttons that only colour tells apart.

use crate::formats::screen::{PermissionDialog, Screen, text_of_rows};

/// `no` is the key that refuses.
pub(in crate::agents) fn read(screen: &Screen, no: &'static str) -> Option<PermissionDialog> {
    let rows: Vec<Option<&str>> = screen.rows().into_iter().map(|row| row.trim_start().strip_prefix('┃')).collect();
    // The conversation has such bars too. The dialog is the last block, where the input box would be.
    let end = rows.iter().rposition(Option::is_some)?;
    let start = rows[..end].iter().rposition(Option::is_none).map_or(0, |gap| gap + 1);
    let block: Vec<&str> = rows[start..=end].iter().flatten().copied().collect();

    let heading = block.iter().position(|row| row.trim_start().starts_with("△ Permission required"))?;
    let buttons = block.iter().rposition(|row| row.trim_start().starts_with("Allow ") && row.contains(" Reject"))?;
    // Enter presses whichever button is selected, and that is the one whose colour differs. Some dialogs lack the
    // middle button, and the heading then shows the plain colour.
    let background = |label| screen.background_of(start + buttons, label);
    let plain = background("Allow always").or_else(|| screen.background_of(start + heading, "△"));
    let yes = (plain.is_some() && background("Allow") != plain && background("Reject") == plain).then_some("Enter");
    Some(PermissionDialog { text: text_of_rows(block.get(heading + 1..buttons)?), yes, no })
}
