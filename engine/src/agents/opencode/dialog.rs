//! Reads OpenCode's dialog for a permission. It has a bar at its left, and a row of buttons that only colour tells apart.

use crate::formats::screen::{PermissionDialog, Screen, text_of_rows};

/// The dialog grows no taller than this, and gives no sign of what does not fit.
const MAX_ROWS: usize = 15;
/// The hint on keys ends this many columns before the dialog's edge. The sidebar lies beyond that.
const RIGHT_MARGIN: usize = 3;

/// The rows of the dialog without their bar, and where the first is on the screen.
fn last_block(screen: &Screen) -> Option<(usize, Vec<&str>)> {
    let rows: Vec<Option<&str>> = screen.rows().into_iter().map(|row| row.trim_start().strip_prefix('┃')).collect();
    // The conversation has such bars too. The dialog is the last block, where the input box would be.
    let end = rows.iter().rposition(Option::is_some)?;
    let start = rows[..end].iter().rposition(Option::is_none).map_or(0, |gap| gap + 1);
    Some((start, rows[start..=end].iter().flatten().copied().collect()))
}

/// To refuse a sub-agent takes a second step, which asks for a reason.
pub(in crate::agents) fn confirms_refusal(screen: &Screen) -> Option<&'static str> {
    let (_start, block) = last_block(screen)?;
    let heading = block.iter().map(|row| row.trim_start()).find(|row| row.starts_with('△'))?;
    heading.starts_with("△ Reject permission").then_some("Enter")
}

/// `no` is the key that refuses.
pub(in crate::agents) fn read(screen: &Screen, no: &'static str) -> Option<PermissionDialog> {
    let (start, block) = last_block(screen)?;
    let heading = block.iter().position(|row| row.trim_start().starts_with("△ Permission required"))?;
    let buttons = block.iter().rposition(|row| row.trim_start().starts_with("Allow ") && row.contains(" Reject"))?;
    // Enter presses whichever button is selected, and that is the one whose colour differs. Some dialogs lack the
    // middle button, and the heading then shows the plain colour.
    let background = |label| screen.background_of(start + buttons, label);
    let plain = background("Allow always").or_else(|| screen.background_of(start + heading, "△"));
    let yes = (plain.is_some() && background("Allow") != plain && background("Reject") == plain).then_some("Enter");

    let width = block[buttons]
        .split_once("enter confirm")
        .map(|(before, _)| before.chars().count() + "enter confirm".len() + RIGHT_MARGIN);
    let body: Vec<&str> = block.get(heading + 1..buttons)?.iter().map(|row| first_columns(row, width)).collect();
    // An edit's dialog always has its full height, and each row of its text has a number.
    let has_room_left =
        body.first()?.trim_start().starts_with("→ Edit ") && body.iter().rev().take(3).all(|row| row.trim().is_empty());
    let cut = if block.len() >= MAX_ROWS && !has_room_left { "\n…" } else { "" };
    Some(PermissionDialog { text: text_of_rows(&body) + cut, yes, no })
}

fn first_columns(row: &str, width: Option<usize>) -> &str {
    let end = width.and_then(|width| row.char_indices().nth(width));
    end.map_or(row, |(offset, _character)| &row[..offset])
}
