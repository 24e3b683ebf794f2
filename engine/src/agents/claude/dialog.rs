//! Reads Claude Code's dialog for a permission. It lies below a rule, and ends in numbered choices and a line on keys.

use crate::formats::screen::{PermissionDialog, Screen, choice, text_of_rows};

pub(super) fn read(screen: &Screen) -> Option<PermissionDialog> {
    let rows = screen.rows();
    // A command may have lines that look like choices, so the last ones count.
    let first_choice = rows.iter().rposition(|row| choice(row, 1).is_some())?;
    let (above, choices) = rows.split_at(first_choice);
    // What a dialog quotes is indented, so it cannot pass for the rule.
    let rule = above.iter().rposition(|row| row.starts_with('─'));
    let body = &above[rule.map_or(0, |rule| rule + 1)..];

    // The model's own questions have the same form, and another line on keys.
    let keys = choices.last()?.to_lowercase();
    let is_permission = keys.contains("esc to cancel")
        && !keys.contains("enter to")
        && body.iter().any(|row| row.starts_with(" Do you want to "))
        && choices.iter().any(|row| (2..=9).any(|number| choice(row, number).is_some_and(|it| it.starts_with("No"))));
    if !is_permission {
        return None;
    }
    let cut = if rule.is_none() { "…\n" } else { "" };
    let is_scrolled =
        rows[rule.unwrap_or(0)..].iter().any(|row| row.contains(['↑', '↓']) && row.contains(" more line"));
    let cut_within = if is_scrolled && rule.is_some() { "\n…" } else { "" };
    // While the user amends a choice, its label is longer and a digit is text.
    let is_amending =
        choices.iter().any(|row| row.contains("tell Claude") || (row.contains('❯') && row.contains(". No, ")));
    let yes = (choice(choices.first()?, 1) == Some("Yes") && !is_amending).then_some("1");
    Some(PermissionDialog { text: format!("{cut}{}{cut_within}", text_of_rows(body)), yes, no: "Escape" })
}
