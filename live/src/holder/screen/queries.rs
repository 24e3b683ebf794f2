//! The answers to what programs ask a terminal.

use super::control::ALTERNATE_SCREEN;
use super::emulator::Emulator;

/// `None` if the CSI sequence is no query that is known here.
pub(super) fn answer(emulator: &Emulator, marks: &[u8], parameter: u16, final_byte: char) -> Option<String> {
    let answer = match (marks, final_byte, parameter) {
        // The primary and the secondary device attributes, and the terminal's name.
        (b"", 'c', 0) => "\x1b[?62;22c".into(),
        (b">", 'c', 0) => "\x1b[>1;10;0c".into(),
        (b">", 'q', 0) => "\x1bP>|paneward\x1b\\".into(),
        // The device's status.
        (b"", 'n', 5) => "\x1b[0n".into(),
        (b"", 'n', 6) => format!("\x1b[{}R", cursor_report(emulator)),
        (b"?", 'n', 6) => format!("\x1b[?{}R", cursor_report(emulator)),
        (b"", 't', 18) => format!("\x1b[8;{};{}t", emulator.rows(), emulator.columns()),
        (b"?", 'u', _) => format!("\x1b[?{}u", emulator.modes.keyboard(emulator.is_alternate()).current()),
        (b"?$", 'p', mode) => {
            let is_on =
                if mode == ALTERNATE_SCREEN { Some(emulator.is_alternate()) } else { emulator.modes.report(mode) };
            let state = match is_on {
                None => 0,
                Some(true) => 1,
                Some(false) => 2,
            };
            format!("\x1b[?{mode};{state}$y")
        }
        _ => return None,
    };
    Some(answer)
}

/// `ROW;COLUMN`, counted from 1.
fn cursor_report(emulator: &Emulator) -> String {
    let (row, column) = emulator.position();
    format!("{};{}", row + 1, column + 1)
}

/// The colours are white on black. The answer is empty for any other OSC query.
pub(super) fn default_colour(number: &[u8]) -> &'static str {
    match number {
        b"10" => "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
        b"11" => "\x1b]11;rgb:0000/0000/0000\x1b\\",
        _ => "",
    }
}
