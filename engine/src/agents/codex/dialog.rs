//! Reads Codex's dialog for an approval. It is indented below the conversation, and each choice names its key.

use crate::formats::screen::{PermissionDialog, Screen, choice, text_of_rows};

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    let rows = screen.rows();
    // A command may have lines that look like choices, so the last ones count.
    let first_choice = rows.iter().rposition(|row| choice(row, 1).is_some())?;
    let (above, choices) = rows.split_at(first_choice);
    // Codex does not paint over blank cells, so a message that it printed while it started may show beside a choice.
    let can_refuse = choices.iter().any(|row| row.contains("(esc)"));
    if !can_refuse || !choices.last()?.trim_start().starts_with("Press enter to confirm") {
        return None;
    }

    let conversation_end = above.iter().rposition(|row| !row.is_empty() && !row.starts_with(' '));
    let indented = &above[conversation_end.map_or(0, |end| end + 1)..];
    // A command may also quote a heading, so the first one counts.
    let is_heading = |row: &&str| row.starts_with("  Would you like to ") || row.starts_with("  Do you want to ");
    let body = &indented[indented.iter().position(is_heading)?..];
    let label = choice(choices.first()?, 1)?;
    let yes = matches!(label, "Yes, proceed (y)" | "Yes, just this once (y)").then_some("y");
    let cut = if body.iter().any(|row| row.trim_start().starts_with("[… ")) { "\n…" } else { "" };
    Some(PermissionDialog { text: text_of_rows(body) + cut, yes, no: "Escape" })
}
