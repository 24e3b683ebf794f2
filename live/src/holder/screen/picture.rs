//! Showing the screen on a terminal of another size, where the program's own output would land in the wrong cells.

use alacritty_terminal::term::cell::Cell;

use super::drawing::{HOME_AND_ERASE, move_to, push_scrollback};
use super::emulator::Emulator;
use super::row::{self, ERASE_TO_END};
use crate::pane_link::wire::Size;

const ERASE_BELOW: &str = "\x1b[J";

/// Draws the left part of the screen. A terminal with too few rows gets the last that are in use, with the cursor's.
pub(super) fn draw(emulator: &Emulator, size: Size, with_scrollback: bool) -> String {
    let (rows, columns) = (usize::from(size.rows.max(1)), usize::from(size.columns.max(1)));
    let mut output = String::new();
    if with_scrollback && !emulator.scrollback.rows().is_empty() {
        output += HOME_AND_ERASE;
        push_scrollback(&mut output, emulator);
        output += &"\r\n".repeat(rows - 1);
    }

    let (cursor_row, cursor_column) = emulator.position();
    let used_rows = emulator.used_rows().max(cursor_row + 1);
    let first_row = used_rows.saturating_sub(rows).min(cursor_row);
    let shown_rows = rows.min(used_rows - first_row);
    for index in 0..shown_rows {
        let cells = crop(emulator.cells(first_row + index), columns);
        output += &move_to(index, 0);
        output += &row::last_row_text(cells);
        // A coloured rest has been erased already, and erasing after a full row would take its last character.
        let text_cells = row::trim_end(cells).len();
        if text_cells < columns && cells.get(text_cells).is_none_or(|erased| *erased == Cell::default()) {
            output += ERASE_TO_END;
        }
    }
    if shown_rows < rows {
        output += &move_to(shown_rows, 0);
        output += ERASE_BELOW;
    }
    output + &move_to(cursor_row - first_row, cursor_column)
}

/// A wide character is shown whole or not at all.
fn crop(cells: &[Cell], columns: usize) -> &[Cell] {
    match cells.get(columns) {
        Some(next) => &cells[..columns - usize::from(row::is_second_half(next))],
        None => cells,
    }
}
