//! A message over the last rows of a parked pane's screen.

use std::fmt::Write;

use paneward_support::text::safe;

use crate::pane_link::wire::Size;

/// The rest of a longer message is left out.
const MAX_ROWS: usize = 6;
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
const ERASE_ROW: &str = "\x1b[m\x1b[2K";
const INVERSE: &str = "\x1b[7m";

#[derive(Default)]
pub(super) struct Notice {
    text: Vec<char>,
    /// How many rows the longest message so far has taken. A later one erases them all.
    rows: usize,
}

impl Notice {
    pub(super) fn replace(&mut self, text: &str) {
        self.text = format!("[paneward] {}", safe(text)).chars().collect();
    }

    /// The output that shows the message on a terminal of this size.
    pub(super) fn draw(&mut self, size: Size) -> String {
        let screen_rows = usize::from(size.rows);
        let lines: Vec<&[char]> = self.text.chunks(usize::from(size.columns.max(1))).take(MAX_ROWS).collect();
        self.rows = self.rows.max(lines.len()).min(screen_rows);

        let mut output = String::from(SAVE_CURSOR);
        for index in 0..self.rows {
            let row = screen_rows - self.rows + index + 1;
            let line = String::from_iter(lines.get(index).copied().unwrap_or_default());
            // Writing to a string cannot fail.
            let _ = write!(output, "\x1b[{row};1H{ERASE_ROW}{INVERSE}{line}");
        }
        output + RESTORE_CURSOR
    }
}
