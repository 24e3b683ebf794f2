//! The text of a dialog of Gemini CLI's, or of Qwen Code's, whose interface is derived from that.

use crate::formats::screen::{CUT_MARK, text_of_rows};

/// `body` starts with the tool call, which is marked `?`, unless that has scrolled off the screen and `has_start` is false.
pub(super) fn dialog_text(body: &[&str], has_start: bool) -> String {
    let mut text = text_of_rows(body).trim_start_matches("? ").to_owned();
    if !has_start {
        text = format!("{CUT_MARK}\n{text}");
    }
    // As in `... last 12 lines hidden ...`.
    let hides_rows = body.iter().any(|row| row.trim_start().starts_with("... ") && row.contains(" hidden"));
    // Only the call's own row says where a command runs, or which file is written.
    let is_call_shortened = body.first().is_some_and(|call| call.contains('…') || call.contains("/.../"));
    if hides_rows || is_call_shortened {
        text = format!("{text}\n{CUT_MARK}");
    }
    text
}
