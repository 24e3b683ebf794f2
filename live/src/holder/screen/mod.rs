//! A copy of the pane's screen, scrollback and terminal modes. It is redrawn at an attach, undone at a detach, and shown
//! by `paneward read`.
//!
//! | File | Job |
//! |---|---|
//! | `backlog` | Holds back plain lines, so that those which nobody will ever see are never drawn |
//! | `parser` | Cuts output into characters and sequences, and keeps the one that is unfinished |
//! | `control`, `queries` | Say what each sequence does, and answer those that ask |
//! | `emulator` | The cells and the cursor, which the alacritty_terminal crate keeps |
//! | `modes`, `keyboard_flags` | The modes that change no cell |
//! | `style`, `row`, `scrollback` | Turn cells into text with colours, and keep that text once it has scrolled off |
//! | `drawing`, `picture`, `reflow` | Draw it again: on a terminal of its own size, on one of another, and on a resized emulator |

mod backlog;
mod control;
mod drawing;
mod emulator;
mod keyboard_flags;
mod modes;
mod parser;
mod picture;
mod queries;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod reference;
mod reflow;
mod row;
mod scrollback;
mod style;
#[cfg(test)]
mod tests;

use alacritty_terminal::term::cell::Flags;

use self::backlog::Backlog;
use self::emulator::Emulator;
use self::parser::Parser;
use self::scrollback::Scrollback;
use crate::pane_link::wire::Size;
use crate::screen_text::ScreenText;

const NEARBY_ROWS_ABOVE: usize = 4;
const CELLS_AFTER_CURSOR: usize = 4;
/// Ends an unfinished sequence without carrying it out.
const CANCEL: char = '\x18';

pub(crate) struct Screen {
    backlog: Backlog,
    parser: Parser,
    emulator: Emulator,
    /// Nothing has been written, so there is nothing to redraw.
    is_blank: bool,
}

pub(crate) struct CursorText {
    /// The cursor's row up to the cursor.
    pub before: String,
    /// The cursor's whole row, and a few above it.
    pub nearby: String,
}

/// The sequences that make a terminal send keys and clicks as the program expects them, and those that undo that.
pub(crate) struct InputModes {
    pub set: String,
    pub reset: String,
}

impl Screen {
    pub(crate) fn new(size: Size, scrollback_rows: usize) -> Self {
        Self {
            backlog: Backlog::default(),
            parser: Parser::default(),
            emulator: Emulator::new(size, Scrollback::new(scrollback_rows)),
            is_blank: true,
        }
    }

    pub(crate) fn write(&mut self, output: &[u8]) {
        self.is_blank = false;
        let can_wait = !self.parser.is_in_sequence() && self.emulator.scrolls_whole_screen();
        if !can_wait {
            self.parser.feed(&mut self.emulator, output);
        } else if self.backlog.push(output) {
            self.trim_backlog();
        } else {
            self.draw_backlog();
        }
    }

    fn trim_backlog(&mut self) {
        // The cursor may have the whole screen to go down before the screen, and then the scrollback, begins to fill.
        let lines_that_can_show = 2 * self.emulator.rows() + self.emulator.scrollback.max_rows();
        while let Some(colours) = self.backlog.skip_oldest(lines_that_can_show) {
            self.emulator.scrollback.clear();
            self.parser.feed(&mut self.emulator, &colours);
        }
        while let Some(output) = self.backlog.take_excess() {
            self.parser.feed(&mut self.emulator, &output);
        }
    }

    /// Whatever looks at the cells or the modes must call this first.
    fn draw_backlog(&mut self) {
        for output in self.backlog.take_all() {
            self.parser.feed(&mut self.emulator, &output);
        }
    }

    pub(crate) fn resize(&mut self, size: Size) {
        self.draw_backlog();
        reflow::resize(&mut self.emulator, size);
    }

    /// What a terminal would have answered to the queries written since the last call.
    pub(crate) fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.emulator.replies).into_bytes()
    }

    pub(crate) fn around_cursor(&mut self) -> CursorText {
        self.draw_backlog();
        let (cursor_row, cursor_column) = self.emulator.position();
        let mut nearby = String::new();
        for number in cursor_row.saturating_sub(NEARBY_ROWS_ABOVE)..=cursor_row {
            let cells = self.emulator.cells(number);
            nearby += &row::plain_text(row::trim_end(cells));
            if number < cursor_row && !row::wraps(cells) {
                nearby.push('\n');
            }
        }
        let cells = self.emulator.cells(cursor_row);
        let before_cursor = cursor_column + usize::from(self.emulator.is_wrap_pending());
        let before = row::plain_text(&cells[..before_cursor]);
        // A space that was typed last looks like a cell that was never written, but it has moved the cursor.
        let text_cells = row::trim_end(cells).len();
        nearby += &" ".repeat(before_cursor.saturating_sub(text_cells));
        CursorText { before, nearby }
    }

    /// Whether text follows the cursor closely, other than the dim hint that an agent shows in an empty input box.
    pub(crate) fn has_text_after_cursor(&mut self) -> bool {
        self.draw_backlog();
        let (row, column) = self.emulator.position();
        // An agent may draw its own cursor over the hint's first letter, so that cell shows nothing.
        let mut cells = self.emulator.cells(row).iter().skip(column + 1).take(CELLS_AFTER_CURSOR);
        cells.any(|cell| !cell.c.is_whitespace() && !cell.flags.contains(Flags::DIM))
    }

    pub(crate) fn has_application_cursor_keys(&self) -> bool {
        self.emulator.modes.is_on(modes::APPLICATION_CURSOR)
    }

    /// The screen, after at most `scrollback_rows` rows of scrollback.
    pub(crate) fn text(&mut self, scrollback_rows: usize) -> ScreenText {
        self.draw_backlog();
        let kept = self.emulator.scrollback.rows();
        let scrollback_rows = scrollback_rows.min(kept.len());
        let rows = kept.range(kept.len() - scrollback_rows..);
        let scrollback_bytes: usize = rows.clone().map(|row| row.text.len() + 1).sum();
        let mut text = String::with_capacity(scrollback_bytes + drawing::ROOM_FOR_SCREEN);
        for row in rows {
            text += &row.text;
            text.push('\n');
        }
        for number in 0..self.emulator.rows() {
            text += &row::last_row_text(self.emulator.cells(number));
            text.push('\n');
        }
        ScreenText { scrollback_rows, text, last_key_at: None }
    }

    /// The output that brings a terminal in its usual modes to the state that the program believes it to be in.
    pub(crate) fn redraw(&mut self, with_scrollback: bool) -> Vec<u8> {
        self.draw_backlog();
        if self.is_blank {
            return Vec::new();
        }
        let mut output = drawing::redraw(&mut self.emulator, with_scrollback).into_bytes();
        // The program's next output completes this.
        output.extend_from_slice(self.parser.unfinished());
        output
    }

    pub(crate) fn input_modes(&self) -> InputModes {
        let modes = &self.emulator.modes;
        let keyboard = modes.keyboard(self.emulator.is_alternate());
        InputModes {
            set: modes.sequences_to_set() + &keyboard.sequences_to_set(),
            reset: modes.sequences_to_reset() + &keyboard.sequences_to_reset(),
        }
    }

    /// The output that shows as much of the screen as fits on a terminal of another size. It sets no mode.
    pub(crate) fn picture(&mut self, size: Size, with_scrollback: bool) -> String {
        self.draw_backlog();
        picture::draw(&self.emulator, size, with_scrollback)
    }

    /// The output that undoes the modes which the program has left set, and no others.
    pub(crate) fn reset(&mut self) -> Vec<u8> {
        self.draw_backlog();
        let mut output = drawing::reset(&mut self.emulator);
        if self.parser.is_in_sequence() {
            output.insert(0, CANCEL);
        }
        output.into_bytes()
    }
}
