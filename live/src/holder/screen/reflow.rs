//! Resizing, by writing the latest lines into an emulator of the new size, where they wrap anew.
//!
//! alacritty_terminal can reflow only its own history, and sets 1,000 rows aside whenever its screen grows.
//! Terminals differ in which rows they keep in view. This follows tmux: the bottom stays, and the top gives or takes.

use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::index::Column;
use alacritty_terminal::term::cell::{Cell, Flags};

use super::emulator::{Emulator, line, position_of, row_of};
use super::parser::Parser;
use super::row::{self, Row};
use crate::pane_link::wire::Size;

pub(super) fn resize(old: &mut Emulator, size: Size) {
    if (old.rows(), old.columns()) == (size.screen_lines(), size.columns()) {
        return;
    }
    let mut new = Emulator::new(size, std::mem::take(&mut old.scrollback));
    old.with_main_screen(|main| reflow_main_screen(main, &mut new));
    if old.is_alternate() {
        new.switch_screen(true);
        crop_alternate_screen(old, &mut new);
    }
    if old.columns() == new.columns() {
        new.tab_stops = std::mem::take(&mut old.tab_stops);
    }
    new.modes = std::mem::take(&mut old.modes);
    new.replies = std::mem::take(&mut old.replies);
    new.is_in_sequence = old.is_in_sequence;
    new.is_origin_mode = old.is_origin_mode;
    new.is_insert_mode = old.is_insert_mode;
    new.set_charset(old.charset());
    *old = new;
}

fn reflow_main_screen(old: &Emulator, new: &mut Emulator) {
    let (cursor_row, _column) = old.position();
    // A screen that shrinks first loses the rows below the cursor. One that grows first takes back scrolled rows.
    let kept_rows = old.rows().min(new.rows()).max(cursor_row + 1);
    let added_rows = new.rows().saturating_sub(old.rows()).saturating_sub(new.scrollback.returnable_rows());
    let mut rows = new.scrollback.take_latest(new.rows());
    if let Some(last) = rows.last_mut() {
        last.wraps &= !row::trim_end(old.cells(0)).is_empty();
    }
    let cursor_index = rows.len() + cursor_row;
    rows.extend((0..kept_rows).map(|number| row_of(old.term.grid(), number)));
    if let Some(last) = rows.last_mut() {
        last.wraps = false;
    }
    rows.extend(std::iter::repeat_n(Row::default(), added_rows));

    let mut parser = Parser::default();
    let mut cursor = CursorPlace::default();
    for (index, row) in rows.iter().enumerate() {
        if index == cursor_index {
            cursor = write_cursor_row(old, new, row.wraps);
        } else {
            parser.feed(new, row.text.as_bytes());
        }
        if !row.wraps && index + 1 < rows.len() {
            parser.feed(new, b"\r\n");
        }
    }

    match cursor.row.checked_sub(new.scrollback.pushed()) {
        Some(row) => {
            new.move_to(row, cursor.column);
            new.cursor_mut().input_needs_wrap = cursor.column == new.columns();
        }
        None => new.move_to(0, 0),
    }
    take_over_pens(old, new);
}

#[derive(Default)]
struct CursorPlace {
    /// Counted from the first row that ever scrolled off, so that further scrolling does not change it.
    row: usize,
    /// This is the screen's width if a wrap is pending.
    column: usize,
}

/// Writes the row in two parts, and returns the place between them.
fn write_cursor_row(old: &Emulator, new: &mut Emulator, wraps: bool) -> CursorPlace {
    let (row, column) = old.position();
    let cells = old.cells(row);
    let column = column + usize::from(old.is_wrap_pending());
    let text_cells = if wraps { cells.len() } else { row::trim_end(cells).len() };
    let (before, after) = cells.split_at(column.min(text_cells));

    let mut parser = Parser::default();
    parser.feed(new, row::styled_text(before).as_bytes());
    let (new_row, new_column) = new.position();
    let mut place = CursorPlace { row: new.scrollback.pushed() + new_row, column: new_column };
    if !new.is_wrap_pending() {
        place.column = (new_column + column - before.len()).min(new.columns() - 1);
    } else if column < text_cells {
        place = CursorPlace { row: place.row + 1, column: 0 };
    } else {
        place.column = new.columns();
    }
    let rest = if wraps { row::styled_text(after) } else { row::last_row_text(after) };
    parser.feed(new, rest.as_bytes());
    place
}

/// A program on the alternate screen draws it again after a resize, so nothing is reflowed there.
fn crop_alternate_screen(old: &Emulator, new: &mut Emulator) {
    let (cursor_row, cursor_column) = old.position();
    let first_row = (cursor_row + 1).saturating_sub(new.rows());
    let columns = old.columns().min(new.columns());
    for (new_row, old_row) in (0..new.rows()).zip(first_row..old.rows()) {
        let cells = &mut new.term.grid_mut()[line(new_row)][..Column(columns)];
        cells.clone_from_slice(&old.cells(old_row)[..columns]);
        let last = &mut cells[columns - 1];
        last.flags.remove(Flags::WRAPLINE);
        if last.flags.contains(Flags::WIDE_CHAR) {
            last.clear_wide();
        }
    }
    new.move_to(cursor_row - first_row, cursor_column);
    take_over_pens(old, new);
}

/// Gives the new cursor the old one's style, and keeps the saved cursor within the screen.
fn take_over_pens(old: &Emulator, new: &mut Emulator) {
    let Cursor { point, input_needs_wrap, .. } = *new.cursor();
    let saved: &Cursor<Cell> = &old.term.grid().saved_cursor;
    let (row, column) = position_of(saved);
    *new.cursor_mut() = saved.clone();
    new.move_to(row, column);
    new.term.grid_mut().saved_cursor = new.cursor().clone();
    *new.cursor_mut() = Cursor { point, input_needs_wrap, ..old.cursor().clone() };
}
