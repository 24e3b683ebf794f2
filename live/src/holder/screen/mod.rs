//! A copy of the pane's screen and terminal modes, kept to redraw them at an attach and to undo them at a detach.
//!
//! The vt100 crate keeps the cells, and `emulation` adds what that lacks. Output that only scrolls by waits in a
//! `backlog`, which makes a flood of lines cheap.

mod backlog;
mod emulation;
mod keyboard_flags;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod reference;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use memchr::memmem;
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use self::backlog::{Backlog, ESCAPE, LINE_END, plain_length};
use self::emulation::Emulation;
use crate::pane_link::wire::Size;

/// vt100 cannot place a wide character, or wrap, in fewer rows or columns.
const MIN_CELLS_ACROSS: u16 = 2;
const MAX_CELLS_ACROSS: u16 = 1000;
/// The parser buffers an OSC string, so one that may have run this long is cancelled in the copy.
const MAX_BYTES_SINCE_ESCAPE: usize = 1 << 20;
/// With this much undrawn, what has scrolled off is dropped. If that leaves over half, the rest is drawn.
const MAX_BACKLOG_BYTES: usize = 128 * 1024;
const NEARBY_ROWS_ABOVE: u16 = 4;
const CELLS_AFTER_CURSOR: u16 = 4;
const CANCEL: &[u8] = b"\x18";
const CLEAR_SCREEN: &[u8] = b"\x1b[2J";
const RESET_COLOURS: &str = "\x1b[m";

type Parser = vt100::Parser<Emulation>;

pub(crate) struct Screen {
    parser: Parser,
    /// There is one only while lines are scrolling.
    backlog: Option<Backlog>,
    bytes_since_escape: usize,
    /// Nothing has been written, so there is nothing to redraw.
    is_blank: bool,
}

pub(crate) struct CursorText {
    /// The cursor's row up to the cursor.
    pub before: String,
    /// The cursor's whole row, and a few above it.
    pub nearby: String,
}

#[derive(Clone, Copy, PartialEq)]
struct CursorRow {
    number: u16,
    begins_with_text: bool,
}

fn clamp_cells(cells: u16) -> u16 {
    cells.clamp(MIN_CELLS_ACROSS, MAX_CELLS_ACROSS)
}

fn new_parser(size: Size) -> Parser {
    let scrollback_rows = 0;
    Parser::new_with_callbacks(clamp_cells(size.rows), clamp_cells(size.columns), scrollback_rows, Emulation::default())
}

fn is_utf8_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

impl Screen {
    pub(crate) fn new(size: Size) -> Self {
        Self { parser: new_parser(size), backlog: None, bytes_since_escape: 0, is_blank: true }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.is_blank = false;
        let Some(backlog) = &mut self.backlog else {
            self.draw_and_detect_scrolling(bytes);
            return;
        };
        let is_plain = backlog.push(bytes);
        if !is_plain {
            self.draw_backlog();
        } else if self.backlog_bytes() > MAX_BACKLOG_BYTES {
            self.trim_backlog();
            if self.backlog_bytes() > MAX_BACKLOG_BYTES / 2 {
                self.draw_backlog();
            }
        }
    }

    /// Draws up to the last line end, and begins a backlog there if that is safe.
    ///
    /// vt100 shows neither its parser's state nor its scrolling region, so the last whole line serves as a test. If
    /// that line is plain and puts text in the cursor's empty row, no sequence is open. If its end then leaves the
    /// cursor on the same row and empties that, line ends scroll.
    fn draw_and_detect_scrolling(&mut self, bytes: &[u8]) {
        let mut line_ends_from_last = memmem::rfind_iter(bytes, LINE_END);
        let Some(line_end) = line_ends_from_last.next() else {
            self.draw(bytes);
            return;
        };
        let line_start = line_ends_from_last.next().map_or(0, |previous_end| previous_end + LINE_END.len());
        let line = &bytes[line_start..line_end];

        self.draw(&bytes[..line_start]);
        let before_line = self.cursor_row();
        self.draw(line);
        let after_text = self.cursor_row();
        self.draw(LINE_END);
        let after_end = self.cursor_row();

        let has_scrolled = !before_line.begins_with_text
            && after_text == CursorRow { begins_with_text: true, ..before_line }
            && after_end == before_line;
        if has_scrolled && plain_length(line) == line.len() {
            self.backlog = Some(Backlog::default());
        }
        self.write(&bytes[line_end + LINE_END.len()..]);
    }

    fn cursor_row(&self) -> CursorRow {
        let screen = self.parser.screen();
        let (number, _column) = screen.cursor_position();
        CursorRow { number, begins_with_text: screen.cell(number, 0).is_some_and(vt100::Cell::has_contents) }
    }

    fn backlog_bytes(&self) -> usize {
        self.backlog.as_ref().map_or(0, |backlog| backlog.bytes().len())
    }

    fn trim_backlog(&mut self) {
        let Some(backlog) = &mut self.backlog else { return };
        let (rows, _columns) = self.parser.screen().size();
        let colours = backlog.drop_scrolled_off(rows);
        self.draw(&colours);
    }

    /// Whatever looks at the cells or the modes must call this first.
    fn draw_backlog(&mut self) {
        self.trim_backlog();
        if let Some(backlog) = self.backlog.take() {
            self.draw(backlog.bytes());
        }
    }

    fn draw(&mut self, bytes: &[u8]) {
        // vte can swallow the byte after a character that a read cut in two, unless that character ends a call.
        let continuation_bytes = bytes.iter().take_while(|&&byte| is_utf8_continuation(byte)).count();
        let (end_of_cut_character, rest) = bytes.split_at(continuation_bytes);
        self.change_catching_panics(|parser| {
            parser.process(end_of_cut_character);
            parser.process(rest);
        });

        self.bytes_since_escape = if bytes.contains(&ESCAPE) { 0 } else { self.bytes_since_escape + bytes.len() };
        if self.bytes_since_escape > MAX_BYTES_SINCE_ESCAPE {
            self.bytes_since_escape = 0;
            self.change_catching_panics(|parser| parser.process(CANCEL));
        }
    }

    /// vt100 can panic, as on a wide character that a resize cut in half. That clears the copy's cells, keeps its
    /// modes, and does not disturb the pane's program.
    fn change_catching_panics(&mut self, change: impl FnOnce(&mut Parser)) {
        if catch_unwind(AssertUnwindSafe(|| change(&mut self.parser))).is_ok() {
            return;
        }
        // The old parser may hold half a character, and would try to draw it in the same cell. A new one takes over its
        // screen.
        let emulation = std::mem::take(self.parser.callbacks_mut());
        let mut parser = Parser::new_with_callbacks(MIN_CELLS_ACROSS, MIN_CELLS_ACROSS, 0, emulation);
        std::mem::swap(parser.screen_mut(), self.parser.screen_mut());
        parser.process(CLEAR_SCREEN);
        self.parser = parser;
    }

    pub(crate) fn resize(&mut self, size: Size) {
        self.draw_backlog();
        let rows = clamp_cells(size.rows);
        let columns = clamp_cells(size.columns);
        let cursor_row = self.cursor_row().number;
        self.change_catching_panics(|parser| {
            // A terminal that shrinks keeps the cursor's line, and vt100 would keep the top. So the text and the cursor
            // are moved up first.
            if cursor_row >= rows {
                let excess = cursor_row + 1 - rows;
                parser.process(format!("\x1b[{excess}S\x1b[{excess}A").as_bytes());
            }
            parser.screen_mut().set_size(rows, columns);
        });
    }

    /// What a terminal would have answered to the queries written since the last call.
    pub(crate) fn take_replies(&mut self) -> Vec<u8> {
        self.parser.callbacks_mut().take_replies()
    }

    pub(crate) fn around_cursor(&mut self) -> CursorText {
        self.draw_backlog();
        let screen = self.parser.screen();
        let (row, column) = screen.cursor_position();
        let (_rows, columns) = screen.size();
        CursorText {
            before: screen.contents_between(row, 0, row, column),
            nearby: screen.contents_between(row.saturating_sub(NEARBY_ROWS_ABOVE), 0, row, columns),
        }
    }

    /// Whether text follows the cursor closely, other than the dim hint that an agent shows in an empty input box.
    pub(crate) fn has_text_after_cursor(&mut self) -> bool {
        self.draw_backlog();
        let screen = self.parser.screen();
        let (row, column) = screen.cursor_position();
        // An agent may draw its own cursor over the hint's first letter, so that cell shows nothing.
        let mut cells = (1..=CELLS_AFTER_CURSOR).filter_map(|offset| screen.cell(row, column.saturating_add(offset)));
        cells.any(|cell| !cell.contents().trim().is_empty() && !cell.dim())
    }

    /// The output that brings a terminal in its usual modes to the state that the program believes it to be in.
    pub(crate) fn redraw(&mut self) -> Vec<u8> {
        self.draw_backlog();
        if self.is_blank {
            return Vec::new();
        }
        let screen = self.parser.screen();
        let emulation = self.parser.callbacks();
        let mut output = emulation.main_keyboard.sequences_to_set().into_bytes();
        if screen.alternate_screen() {
            output.extend_from_slice(b"\x1b[?1049h");
            output.extend_from_slice(emulation.alternate_keyboard.sequences_to_set().as_bytes());
        }
        output.extend_from_slice(&screen.state_formatted());
        output.extend_from_slice(emulation.sequences_to_set().as_bytes());
        output
    }

    /// The output that undoes the modes which the program has left set, and no others.
    pub(crate) fn reset(&mut self) -> Vec<u8> {
        self.draw_backlog();
        let screen = self.parser.screen();
        let emulation = self.parser.callbacks();
        let mut output = emulation.sequences_to_reset();
        if screen.alternate_screen() {
            output += &emulation.alternate_keyboard.sequences_to_reset();
            // The scrolling region would outlast the alternate screen.
            output += "\x1b[r\x1b[?1049l";
        }
        if screen.mouse_protocol_mode() != MouseProtocolMode::None {
            output += "\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l";
        }
        if screen.mouse_protocol_encoding() != MouseProtocolEncoding::Default {
            output += "\x1b[?1005l\x1b[?1006l";
        }
        if screen.bracketed_paste() {
            output += "\x1b[?2004l";
        }
        if screen.application_cursor() {
            output += "\x1b[?1l";
        }
        if screen.application_keypad() {
            output += "\x1b>";
        }
        if screen.hide_cursor() {
            output += "\x1b[?25h";
        }
        if screen.attributes_formatted() != RESET_COLOURS.as_bytes() {
            output += RESET_COLOURS;
        }
        output += &emulation.main_keyboard.sequences_to_reset();
        output.into_bytes()
    }
}
