//! The output that gives a user's terminal the emulator's state, and the output that takes it away again.

use alacritty_terminal::grid::Cursor;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};

use super::emulator::{Emulator, default_tab_stops, position_of, row_of};
use super::row::{self, ERASE_TO_END};
use super::style;

pub(super) const HOME_AND_ERASE: &str = "\x1b[m\x1b[H\x1b[J";
/// Enough bytes for the drawing of a usual screen.
pub(super) const ROOM_FOR_SCREEN: usize = 64 * 1024;
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
const DEFAULT_CHARSETS: &str = "\x1b(B\x1b)B\x0f";

pub(super) fn redraw(emulator: &mut Emulator, with_scrollback: bool) -> String {
    let mut output = String::from(HOME_AND_ERASE);
    if emulator.tab_stops != default_tab_stops(emulator.columns()) {
        output += &tab_stops(&emulator.tab_stops);
        output.push('\r');
    }
    output += &emulator.modes.keyboard(false).sequences_to_set();
    emulator.with_main_screen(|main| {
        if with_scrollback {
            push_scrollback(&mut output, main);
        }
        push_screen(&mut output, main);
        push_saved_cursor(&mut output, main);
    });
    if emulator.is_alternate() {
        // Entering the alternate screen saves the cursor again, so it goes back to where it was saved.
        output += &format!("{RESTORE_CURSOR}\x1b[?1049h{}{HOME_AND_ERASE}", undo_pen(&emulator.main_cursor()));
        output += &emulator.modes.keyboard(true).sequences_to_set();
        push_screen(&mut output, emulator);
        push_saved_cursor(&mut output, emulator);
    }
    push_cursor(&mut output, emulator);
    if emulator.is_insert_mode {
        output += "\x1b[4h";
    }
    output + &emulator.modes.sequences_to_set() + &emulator.modes.title_sequence()
}

/// Lines are written whole, so that the terminal wraps them itself, and can reflow them later.
pub(super) fn push_scrollback(output: &mut String, emulator: &Emulator) {
    // The allocator holds on to each block that a growing string has left, which would be several times the scrollback.
    output.reserve(emulator.scrollback.output_bytes() + ROOM_FOR_SCREEN);
    for row in emulator.scrollback.rows() {
        *output += &row.text;
        if !row.wraps {
            *output += "\r\n";
        }
    }
    let is_line_open = emulator.scrollback.rows().back().is_some_and(|row| row.wraps);
    if is_line_open && row::trim_end(emulator.cells(0)).is_empty() {
        *output += "\r\n";
    }
}

/// Every row is written, so that the first ends up at the top.
fn push_screen(output: &mut String, emulator: &Emulator) {
    let mut is_continuation = false;
    for number in 0..emulator.rows() {
        let row = row_of(emulator.term.grid(), number);
        *output += &row.text;
        // A row that scrolls in as text wraps takes that text's background colour.
        if is_continuation && emulator.cells(number).last() == Some(&Cell::default()) {
            *output += ERASE_TO_END;
        }
        is_continuation = row.wraps;
        if !row.wraps && number + 1 < emulator.rows() {
            *output += "\r\n";
        }
    }
}

fn push_saved_cursor(output: &mut String, emulator: &Emulator) {
    let saved = &emulator.term.grid().saved_cursor;
    let (row, column) = position_of(saved);
    *output += &format!("{}{}{SAVE_CURSOR}{}", move_to(row, column), pen(saved), undo_pen(saved));
}

fn push_cursor(output: &mut String, emulator: &Emulator) {
    let (row, column) = emulator.position();
    let region = emulator.region();
    if emulator.has_region() {
        *output += &format!("\x1b[{};{}r", region.start + 1, region.end);
    }
    let mut addressed_row = row;
    if emulator.is_origin_mode {
        *output += "\x1b[?6h";
        addressed_row = row.saturating_sub(region.start);
    }
    if emulator.is_wrap_pending() {
        // Only writing the last character again leaves a terminal about to wrap.
        let cells = emulator.cells(row);
        let start = column - usize::from(row::is_second_half(&cells[column]));
        *output += &move_to(addressed_row, start);
        *output += &row::styled_text(&cells[start..]);
    } else {
        *output += &move_to(addressed_row, column);
    }
    *output += &pen(emulator.cursor());
    if emulator.charset() == CharsetIndex::G1 {
        output.push('\x0e');
    }
}

pub(super) fn move_to(row: usize, column: usize) -> String {
    format!("\x1b[{};{}H", row + 1, column + 1)
}

/// Sets the style and the character sets that go with a cursor.
fn pen(cursor: &Cursor<Cell>) -> String {
    let mut output = String::new();
    style::push_change(&mut output, &Cell::default(), &cursor.template);
    for (index, line_drawing) in [(CharsetIndex::G0, "\x1b(0"), (CharsetIndex::G1, "\x1b)0")] {
        if cursor.charsets[index] != StandardCharset::Ascii {
            output += line_drawing;
        }
    }
    output
}

fn undo_pen(cursor: &Cursor<Cell>) -> String {
    let mut output = String::new();
    style::push_change(&mut output, &cursor.template, &Cell::default());
    if cursor.charsets != Default::default() {
        output += DEFAULT_CHARSETS;
    }
    output
}

/// This moves the cursor along its row.
fn tab_stops(stops: &[usize]) -> String {
    let mut output = String::from("\x1b[3g");
    for stop in stops {
        output += &format!("\x1b[{}G\x1bH", stop + 1);
    }
    output
}

pub(super) fn reset(emulator: &mut Emulator) -> String {
    let mut output = emulator.modes.sequences_to_reset();
    let (row, column) = emulator.position();
    let default_stops = default_tab_stops(emulator.columns());
    let mut moving_sequences = String::new();
    if emulator.is_origin_mode {
        moving_sequences += "\x1b[?6l";
    }
    if emulator.has_region() {
        moving_sequences += "\x1b[r";
    }
    if emulator.tab_stops != default_stops {
        moving_sequences += &tab_stops(&default_stops);
    }
    if !moving_sequences.is_empty() {
        output += &(moving_sequences + &move_to(row, column));
    }
    if emulator.is_insert_mode {
        output += "\x1b[4l";
    }
    if emulator.charset() == CharsetIndex::G1 {
        output.push('\x0f');
    }
    output += &undo_pen(emulator.cursor());
    if emulator.is_alternate() {
        output += &emulator.modes.keyboard(true).sequences_to_reset();
        output += "\x1b[?1049l";
        output += &undo_pen(&emulator.main_cursor());
    }
    output + &emulator.modes.keyboard(false).sequences_to_reset()
}
