//! Reads Qwen Code's dialog for a permission. It starts at the tool call that is marked `?`, and ends in numbered choices.

use crate::agents::call_dialog::dialog_text;
use crate::formats::screen::{PermissionDialog, Screen, choice};

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    // A long conversation has a scroll bar in the last column.
    let rows: Vec<&str> = screen.rows().into_iter().map(|row| row.trim_end_matches(['█', '│', ' '])).collect();
    // A command may have lines that look like choices, so the last ones count.
    let first_choice = rows.iter().rposition(|row| choice(row, 1).is_some())?;
    let (above, choices) = rows.split_at(first_choice);
    // A plan's approval and the model's own questions have other choices.
    let allows_once = choice(choices.first()?, 1) == Some("Yes, allow once");
    let is_refusal = |label: &str| label.starts_with("No") && label.ends_with("(esc)");
    let can_refuse = choices.iter().any(|row| (2..=9).any(|number| choice(row, number).is_some_and(is_refusal)));
    // The input box is hidden while a dialog is open, so with one below them these choices are only quoted.
    let is_quoted = choices.iter().any(|row| row.starts_with('─'));
    if !allows_once || !can_refuse || is_quoted {
        return None;
    }
    // What a dialog quotes is indented further, so it cannot pass for the call.
    let call = above.iter().rposition(|row| row.starts_with("  ? "));
    let text = dialog_text(&above[call.unwrap_or(0)..], call.is_some());
    Some(PermissionDialog { text, yes: Some("1"), no: "Escape" })
}
