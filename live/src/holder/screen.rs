//! A copy of the pane's screen and terminal modes, kept to redraw them and to put them back.

use std::panic::{AssertUnwindSafe, catch_unwind};

use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::emulation::Emulation;
use super::wire::Size;

/// The copy is at most this many cells high and wide.
const MAX_CELLS_ACROSS: u16 = 1000;
/// The parser buffers an OSC string, so one that runs this long is cancelled in the copy.
const MAX_UNESCAPED_BYTES: usize = 1 << 20;
const CANCEL: &[u8] = b"\x18";

/// For a client whose holder died without saying which modes were set.
pub(crate) const RESET_ALL_MODES: &str = "\x1b[?2026l\x1b[<99u\x1b7\x1b[?1047l\x1b[r\x1b8\x1b[<99u\x1b[>4m\
    \x1b[?1;1000;1002;1003;1004;1005;1006;2004;2031l\x1b[?7;25h\x1b>\x1b[m";

pub(crate) struct Screen {
    parser: vt100::Parser<Emulation>,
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
        Self { parser, since_escape: 0, is_blank: true }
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
        self.since_escape = if bytes.contains(&0x1b) { 0 } else { self.since_escape + bytes.len() };
        self.guarded(|parser| parser.process(bytes));
        if self.since_escape > MAX_UNESCAPED_BYTES {
            self.since_escape = 0;
            self.guarded(|parser| parser.process(CANCEL));
        }
    }

    pub(crate) fn resize(&mut self, size: Size) {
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
    pub(crate) fn around_cursor(&self) -> (String, String) {
        let screen = self.parser.screen();
        let (row, column) = screen.cursor_position();
        (
            screen.contents_between(row, 0, row, column),
            screen.contents_between(row.saturating_sub(4), 0, row, screen.size().1),
        )
    }

    /// Brings a terminal in its usual modes to where the program believes it to be.
    pub(crate) fn redraw(&self) -> Vec<u8> {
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
    pub(crate) fn reset(&self) -> Vec<u8> {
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

#[cfg(test)]
mod tests {
    use super::{Screen, Size};

    #[test]
    fn half_a_character_drawn_on_half_a_wide_one_costs_the_cells_and_keeps_the_modes() {
        let mut screen = Screen::new(Size::DEFAULT);
        screen.write("\x1b[?2004habc中".as_bytes());
        screen.resize(Size { columns: 4, ..Size::DEFAULT });
        screen.write(b"\x1b[1;4H\xd7");
        screen.write(b"\xa1");
        screen.write(b"\rok");
        assert_eq!(screen.around_cursor().1, "ok");
        assert_eq!(screen.reset(), b"\x1b[?2004l");
    }
}
