//! What each control character and sequence does. The names are those of xterm's manual.
//!
//! No count takes the emulator further than the screen reaches, so a short sequence never costs much.

use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use alacritty_terminal::vte::{Params, Perform};

use super::emulator::Emulator;
use super::{queries, style};

// The private modes that change the cells or the cursor.
const ORIGIN: u16 = 6;
const OLD_ALTERNATE_SCREEN: u16 = 47;
const ALTERNATE_SCREEN_ALONE: u16 = 1047;
const SAVED_CURSOR: u16 = 1048;
pub(super) const ALTERNATE_SCREEN: u16 = 1049;
/// A mode that is not private.
const INSERT: u16 = 4;

/// A parameter that is left out is 0.
pub(super) fn parameter(parameters: &Params, index: usize) -> u16 {
    match parameters.iter().nth(index) {
        Some([value, ..]) => *value,
        _ => 0,
    }
}

impl Perform for Emulator {
    #[inline]
    fn print(&mut self, character: char) {
        self.is_in_sequence = false;
        self.queue_character(character);
    }

    fn execute(&mut self, byte: u8) {
        self.flush_text();
        match byte {
            0x08 => self.term.backspace(),
            b'\t' => self.tab_forward(1),
            // LF, VT and FF.
            b'\n'..=0x0c => self.line_feed(),
            b'\r' => self.term.carriage_return(),
            0x0e => self.set_charset(CharsetIndex::G1),
            0x0f => self.set_charset(CharsetIndex::G0),
            // CAN and SUB.
            0x18 | 0x1a => self.is_in_sequence = false,
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, marks: &[u8], _is_too_long: bool, final_byte: u8) {
        self.end_sequence();
        let charset =
            if final_byte == b'0' { StandardCharset::SpecialCharacterAndLineDrawing } else { StandardCharset::Ascii };
        match (marks, final_byte) {
            (b"(", _) => self.term.configure_charset(CharsetIndex::G0, charset),
            (b")", _) => self.term.configure_charset(CharsetIndex::G1, charset),
            (b"#", b'8') => self.term.decaln(),
            (b"", b'7') => self.term.save_cursor_position(),
            (b"", b'8') => self.term.restore_cursor_position(),
            (b"", b'=' | b'>') => self.modes.has_application_keypad = final_byte == b'=',
            // IND, NEL, HTS, RI and RIS.
            (b"", b'D') => self.line_feed(),
            (b"", b'E') => {
                self.term.carriage_return();
                self.line_feed();
            }
            (b"", b'H') => self.set_tab_stop(true),
            (b"", b'M') => self.term.reverse_index(),
            (b"", b'c') => self.reset(),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, marks: &[u8], is_too_long: bool, final_byte: char) {
        self.end_sequence();
        if is_too_long {
            return;
        }
        let (first, second) = (parameter(parameters, 0), parameter(parameters, 1));
        let is_alternate = self.is_alternate();
        match (marks, final_byte) {
            (b"", 'm') => style::apply(&mut self.cursor_mut().template, parameters),
            (b"", 'c' | 'n' | 't') | (b">", 'c' | 'q') | (b"?", 'n' | 'u') | (b"?$", 'p') => {
                if let Some(answer) = queries::answer(self, marks, first, final_byte) {
                    self.replies += &answer;
                }
            }
            (b"", 'h' | 'l') if parameters.iter().any(|mode| mode == [INSERT]) => {
                self.is_insert_mode = final_byte == 'h';
            }
            (b"", _) | (b"?", 'J' | 'K') => self.move_or_edit(first, second, final_byte),
            (b"?", 'h' | 'l') => {
                for &mode in parameters.iter().flatten() {
                    self.switch_mode(mode, final_byte == 'h');
                }
            }
            (b"!", 'p') => self.soft_reset(),
            (b">", 'u') => self.modes.keyboard_mut(is_alternate).push(first),
            (b"<", 'u') => self.modes.keyboard_mut(is_alternate).pop(first.max(1)),
            (b"=", 'u') => self.modes.keyboard_mut(is_alternate).change(first, second),
            // xterm's resource 4 is modifyOtherKeys. With no number, all are reset.
            (b">", 'm') if matches!(first, 0 | 4) => self.modes.modify_other_keys = second,
            (b" ", 'q') => self.modes.cursor_style = first,
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, parameters: &[&[u8]], _ends_with_bell: bool) {
        self.end_sequence();
        match parameters {
            // vte cuts a title or an address at its semicolons too.
            [b"0" | b"2", title @ ..] => self.modes.set_title(&title.join(&b';')),
            [b"8", _options, address @ ..] => style::set_link(&mut self.cursor_mut().template, &address.join(&b';')),
            [colour, b"?"] => self.replies += queries::default_colour(colour),
            _ => {}
        }
    }

    fn unhook(&mut self) {
        self.end_sequence();
    }
}

impl Emulator {
    fn end_sequence(&mut self) {
        self.is_in_sequence = false;
        self.flush_text();
    }

    fn move_or_edit(&mut self, first: u16, second: u16, final_byte: char) {
        let (row, column) = self.position();
        let count = usize::from(first.max(1));
        match (final_byte, first) {
            // CUU, CUD, CUF, CUB, CNL, CPL, CHA, VPA and CUP, and their twins.
            ('A', _) => self.move_up(count, column),
            ('B' | 'e', _) => self.move_down(count, column),
            ('C' | 'a', _) => self.move_to(row, column + count),
            ('D', _) => self.move_to(row, column.saturating_sub(count)),
            ('E', _) => self.move_down(count, 0),
            ('F', _) => self.move_up(count, 0),
            ('G' | '`', _) => self.move_to(row, count - 1),
            ('d', _) => self.address(count - 1, column),
            ('H' | 'f', _) => self.address(count - 1, second.saturating_sub(1).into()),
            ('s', _) => self.term.save_cursor_position(),
            ('u', _) => self.term.restore_cursor_position(),
            // CHT, CBT and TBC.
            ('I', _) => self.tab_forward(count),
            ('Z', _) => self.tab_back(count),
            ('g', 0) => self.set_tab_stop(false),
            ('g', 3) => self.tab_stops.clear(),
            // ED, EL and ECH.
            ('J', 0) => {
                self.erase_to_end_of_row();
                self.erase_rows(row + 1..self.rows());
            }
            ('J', 1) => {
                self.erase_rows(0..row);
                self.erase_cells(0..column + 1);
            }
            ('J', 2) => self.erase_screen(),
            ('J', 3) => self.scrollback.clear(),
            ('K', 0) => self.erase_to_end_of_row(),
            ('K', 1) => self.erase_cells(0..column + 1),
            ('K', 2) => self.erase_rows(row..row + 1),
            ('X', _) => self.erase_cells(column..column + count),
            // ICH, DCH, REP, IL, DL, SU, SD and DECSTBM.
            ('@', _) => self.insert_cells(count),
            ('P', _) => self.delete_cells(count),
            ('b', _) => self.repeat(count),
            ('L', _) => self.term.insert_blank_lines(count),
            ('M', _) => self.term.delete_lines(count.min(self.region().end.saturating_sub(row))),
            ('S', _) => self.scroll_up(count),
            ('T', _) => self.term.scroll_down(count),
            ('r', _) => self.set_region(count - 1..if second == 0 { self.rows() } else { second.into() }),
            _ => {}
        }
    }

    fn switch_mode(&mut self, mode: u16, is_on: bool) {
        match mode {
            ORIGIN => {
                self.is_origin_mode = is_on;
                self.address(0, 0);
            }
            ALTERNATE_SCREEN => self.switch_screen(is_on),
            OLD_ALTERNATE_SCREEN | ALTERNATE_SCREEN_ALONE => {
                let cursor = self.cursor().clone();
                self.switch_screen(is_on);
                *self.cursor_mut() = cursor;
            }
            SAVED_CURSOR if is_on => self.term.save_cursor_position(),
            SAVED_CURSOR => self.term.restore_cursor_position(),
            _ => self.modes.switch(mode, is_on),
        }
    }
}
