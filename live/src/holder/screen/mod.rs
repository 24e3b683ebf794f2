//! A copy of the pane's screen and terminal modes, kept to redraw them and to put them back.

mod backlog;
mod emulation;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod reference;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use memchr::memmem;
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use self::backlog::{Backlog, LINE_END, plain_length};
use self::emulation::Emulation;
use crate::pane_link::wire::Size;

/// The copy is at most this many cells high and wide.
const MAX_CELLS_ACROSS: u16 = 1000;
/// The parser buffers an OSC string, so one that runs this long is cancelled in the copy.
const MAX_UNESCAPED_BYTES: usize = 1 << 20;
/// With this much undrawn, what has scrolled off is dropped. If that leaves over half, the rest is drawn.
const MAX_BACKLOG_BYTES: usize = 128 * 1024;
const CANCEL: &[u8] = b"\x18";

pub(crate) struct Screen {
    parser: vt100::Parser<Emulation>,
    /// There is one only while lines are scrolling.
    backlog: Option<Backlog>,
    since_escape: usize,
    /// Nothing has been written, so there is nothing to redraw.
    is_blank: bool,
}

/// vt100 cannot place a wide character, or wrap, in fewer than two rows and columns.
fn cells(size: Size) -> (u16, u16) {
    (size.rows.clamp(2, MAX_CELLS_ACROSS), size.columns.clamp(2, MAX_CELLS_ACROSS))
}

impl Screen {
    pub(crate) fn new(size: Size) -> Self {
        let (rows, columns) = cells(size);
        let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Emulation::default());
        Self { parser, backlog: None, since_escape: 0, is_blank: true }
    }

    /// vt100 can panic, as on a wide character that a resize cut in half. That costs the copy's
    /// cells at most, never the agent.
    fn guarded(&mut self, change: impl FnOnce(&mut vt100::Parser<Emulation>)) {
        if catch_unwind(AssertUnwindSafe(|| change(&mut self.parser))).is_err() {
            // The old parser may hold half a character, and would try to draw it in the same cell.
            let mut parser = vt100::Parser::new_with_callbacks(2, 2, 0, std::mem::take(self.parser.callbacks_mut()));
            std::mem::swap(parser.screen_mut(), self.parser.screen_mut());
            parser.process(b"\x1b[2J");
            self.parser = parser;
        }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.is_blank = false;
        let Some(backlog) = &mut self.backlog else { return self.draw_until_it_scrolls(bytes) };
        let can_wait = backlog.push(bytes);
        if !can_wait || (backlog.bytes().len() > MAX_BACKLOG_BYTES && self.skip() > MAX_BACKLOG_BYTES / 2) {
            self.catch_up();
        }
    }

    /// vt100 shows neither its parser's state nor its scrolling region. But if a plain line marks the cursor's
    /// empty row, no sequence is open, and if the line's end empties that row again, it scrolls.
    fn draw_until_it_scrolls(&mut self, bytes: &[u8]) {
        let mut ends = memmem::rfind_iter(bytes, LINE_END).map(|at| at + LINE_END.len());
        let Some(end) = ends.next() else { return self.draw(bytes) };
        let (start, text_end) = (ends.next().unwrap_or(0), end - LINE_END.len());
        let (line, rest) = (&bytes[start..text_end], &bytes[end..]);
        let [before, written, ended] = [&bytes[..start], line, LINE_END].map(|piece| {
            self.draw(piece);
            let screen = self.parser.screen();
            let (row, _) = screen.cursor_position();
            (row, screen.cell(row, 0).is_some_and(vt100::Cell::has_contents))
        });
        let (row, _) = before;
        if [before, written, ended] == [(row, false), (row, true), (row, false)] && plain_length(line) == line.len() {
            self.backlog = Some(Backlog::default());
        }
        self.write(rest);
    }

    /// Says how much is left to draw.
    fn skip(&mut self) -> usize {
        let Some(backlog) = &mut self.backlog else { return 0 };
        let (colours, left) = (backlog.skip(self.parser.screen().size().0), backlog.bytes().len());
        self.draw(&colours);
        left
    }

    fn catch_up(&mut self) {
        self.skip();
        if let Some(backlog) = self.backlog.take() {
            self.draw(backlog.bytes());
        }
    }

    fn draw(&mut self, bytes: &[u8]) {
        self.since_escape = if bytes.contains(&0x1b) { 0 } else { self.since_escape + bytes.len() };
        // vte can swallow the byte after a character that a read cut in two, unless that character ends a call.
        let continued = bytes.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
        self.guarded(|parser| [&bytes[..continued], &bytes[continued..]].into_iter().for_each(|it| parser.process(it)));
        if self.since_escape > MAX_UNESCAPED_BYTES {
            self.since_escape = 0;
            self.guarded(|parser| parser.process(CANCEL));
        }
    }

    pub(crate) fn resize(&mut self, size: Size) {
        self.catch_up();
        let ((rows, columns), (row, _)) = (cells(size), self.parser.screen().cursor_position());
        self.guarded(|parser| {
            // A terminal that shrinks keeps the cursor's line; vt100 would keep the top.
            if row >= rows {
                let excess = row + 1 - rows;
                parser.process(format!("\x1b[{excess}S\x1b[{excess}A").as_bytes());
            }
            parser.screen_mut().set_size(rows, columns);
        });
    }

    /// What a terminal would have answered to the queries written since the last call.
    pub(crate) fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.parser.callbacks_mut().replies).into_bytes()
    }

    /// The cursor's row up to the cursor, and that whole row with some above it.
    pub(crate) fn around_cursor(&mut self) -> (String, String) {
        self.catch_up();
        let screen = self.parser.screen();
        let (row, column) = screen.cursor_position();
        (
            screen.contents_between(row, 0, row, column),
            screen.contents_between(row.saturating_sub(4), 0, row, screen.size().1),
        )
    }

    /// Brings a terminal in its usual modes to where the program believes it to be.
    pub(crate) fn redraw(&mut self) -> Vec<u8> {
        self.catch_up();
        if self.is_blank {
            return Vec::new();
        }
        let (screen, emulation) = (self.parser.screen(), self.parser.callbacks());
        let mut out = emulation.keyboard(false).set();
        if screen.alternate_screen() {
            out += "\x1b[?1049h";
            out += &emulation.keyboard(true).set();
        }
        [out.into_bytes(), screen.state_formatted(), emulation.set_modes().into_bytes()].concat()
    }

    /// Undoes the modes that the program has left set, and no others.
    pub(crate) fn reset(&mut self) -> Vec<u8> {
        self.catch_up();
        let (screen, emulation) = (self.parser.screen(), self.parser.callbacks());
        let leave_alternate = emulation.keyboard(true).reset() + "\x1b[r\x1b[?1049l";
        let undo = [
            (screen.alternate_screen(), leave_alternate.as_str()),
            (screen.mouse_protocol_mode() != MouseProtocolMode::None, "\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l"),
            (screen.mouse_protocol_encoding() != MouseProtocolEncoding::Default, "\x1b[?1005l\x1b[?1006l"),
            (screen.bracketed_paste(), "\x1b[?2004l"),
            (screen.application_cursor(), "\x1b[?1l"),
            (screen.application_keypad(), "\x1b>"),
            (screen.hide_cursor(), "\x1b[?25h"),
            (screen.attributes_formatted() != b"\x1b[m", "\x1b[m"),
        ];
        let undo: String = undo.into_iter().filter_map(|(is_set, undo)| is_set.then_some(undo)).collect();
        (emulation.reset_modes() + &undo + &emulation.keyboard(false).reset()).into_bytes()
    }
}
