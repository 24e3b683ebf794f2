//! The rows that have scrolled off the top of the main screen. They are kept as text, in a twentieth of their cells' room.

use std::collections::VecDeque;

use super::row::Row;

/// Rows that take more than this on average, as with a colour for each letter, leave the scrollback sooner.
const MAX_BYTES_PER_ROW: usize = 512;

#[derive(Default)]
pub(super) struct Scrollback {
    rows: VecDeque<Row>,
    max_rows: usize,
    bytes: usize,
    /// How many of the oldest rows are from before the screen was last cleared.
    cleared_rows: usize,
    /// How many rows have ever been added.
    pushed: usize,
}

impl Scrollback {
    pub(super) fn new(max_rows: usize) -> Self {
        Self { max_rows, ..Self::default() }
    }

    pub(super) fn max_rows(&self) -> usize {
        self.max_rows
    }

    /// The length of all rows as output, with their line ends.
    pub(super) fn output_bytes(&self) -> usize {
        self.bytes + self.rows.len() * "\r\n".len()
    }

    pub(super) fn pushed(&self) -> usize {
        self.pushed
    }

    /// Oldest first.
    pub(super) fn rows(&self) -> &VecDeque<Row> {
        &self.rows
    }

    pub(super) fn push(&mut self, mut row: Row) {
        row.text.shrink_to_fit();
        self.pushed += 1;
        self.bytes += row.text.len();
        self.rows.push_back(row);
        while self.rows.len() > self.max_rows || self.bytes > self.max_rows.saturating_mul(MAX_BYTES_PER_ROW) {
            let Some(oldest) = self.rows.pop_front() else { break };
            self.bytes -= oldest.text.len();
            self.cleared_rows = self.cleared_rows.saturating_sub(1);
        }
    }

    /// Takes out the rows of the latest lines, of which the last may go on at the top of the screen.
    pub(super) fn take_latest(&mut self, lines: usize) -> Vec<Row> {
        let mut line_ends = self.rows.iter().enumerate().rev().filter(|(_, row)| !row.wraps);
        let first = line_ends.nth(lines).map_or(0, |(index, _)| index + 1);
        let rows: Vec<Row> = self.rows.drain(first..).collect();
        self.bytes -= rows.iter().map(|row| row.text.len()).sum::<usize>();
        rows
    }

    pub(super) fn note_cleared_screen(&mut self) {
        self.cleared_rows = self.rows.len();
    }

    /// How many rows a screen that grows can take back. What was cleared away stays away.
    pub(super) fn returnable_rows(&self) -> usize {
        self.rows.len().saturating_sub(self.cleared_rows)
    }

    pub(super) fn clear(&mut self) {
        *self = Self { pushed: self.pushed, ..Self::new(self.max_rows) };
    }
}
