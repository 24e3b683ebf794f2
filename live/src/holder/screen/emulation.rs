//! What a terminal does and vt100 does not: keeping further modes, and answering queries.

use std::collections::BTreeSet;

use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::keyboard_flags::KeyboardFlags;

// The numbers of the private modes that vt100 keeps.
const APPLICATION_CURSOR: u16 = 1;
const SHOW_CURSOR: u16 = 25;
const MOUSE_PRESSES: u16 = 1000;
const MOUSE_DRAGS: u16 = 1002;
const MOUSE_MOTION: u16 = 1003;
const SGR_MOUSE: u16 = 1006;
const ALTERNATE_SCREEN: u16 = 1049;
const BRACKETED_PASTE: u16 = 2004;

// The numbers of the private modes that are kept here.
const AUTO_WRAP: u16 = 7;
const FOCUS_REPORTS: u16 = 1004;
const ALTERNATE_SCROLL: u16 = 1007;
const URXVT_MOUSE: u16 = 1015;
const PIXEL_MOUSE: u16 = 1016;
const SYNCHRONISED_OUTPUT: u16 = 2026;
const GRAPHEME_CLUSTERS: u16 = 2027;
const THEME_REPORTS: u16 = 2031;
const SIZE_REPORTS: u16 = 2048;

const KEPT_MODES: [u16; 9] = [
    AUTO_WRAP,
    FOCUS_REPORTS,
    ALTERNATE_SCROLL,
    URXVT_MOUSE,
    PIXEL_MOUSE,
    SYNCHRONISED_OUTPUT,
    GRAPHEME_CLUSTERS,
    THEME_REPORTS,
    SIZE_REPORTS,
];
const MAX_TITLE_CHARS: usize = 256;

#[derive(Default)]
pub(super) struct Emulation {
    /// Those of [`KEPT_MODES`] that differ from their default.
    changed_modes: BTreeSet<u16>,
    pub main_keyboard: KeyboardFlags,
    pub alternate_keyboard: KeyboardFlags,
    modify_other_keys: u16,
    cursor_style: u16,
    title: Option<String>,
    replies: String,
}

/// A control sequence that begins with `ESC [`.
struct Csi<'a> {
    /// The first two of its bytes that are neither parameters nor the final one, such as `?` and `$`.
    first_mark: Option<u8>,
    second_mark: Option<u8>,
    parameters: &'a [&'a [u16]],
    final_byte: char,
}

impl Csi<'_> {
    /// A parameter that is left out is 0.
    fn parameter(&self, index: usize) -> u16 {
        match self.parameters.get(index) {
            Some([value, ..]) => *value,
            _ => 0,
        }
    }
}

fn is_on_by_default(mode: u16) -> bool {
    mode == AUTO_WRAP
}

fn mode_sequence(mode: u16, is_on: bool) -> String {
    format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' })
}

impl Emulation {
    /// The answers to the queries that were made since the last call.
    pub(super) fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.replies).into_bytes()
    }

    /// The sequences that give a terminal the program's modes and title, apart from the keyboard's flags.
    pub(super) fn sequences_to_set(&self) -> String {
        let mut sequences = String::new();
        for &mode in &self.changed_modes {
            // Synchronised output would keep the terminal from showing what is redrawn.
            if mode != SYNCHRONISED_OUTPUT {
                sequences += &mode_sequence(mode, !is_on_by_default(mode));
            }
        }
        if self.modify_other_keys != 0 {
            sequences += &format!("\x1b[>4;{}m", self.modify_other_keys);
        }
        if self.cursor_style != 0 {
            sequences += &format!("\x1b[{} q", self.cursor_style);
        }
        if let Some(title) = &self.title {
            sequences += &format!("\x1b]2;{title}\x07");
        }
        sequences
    }

    /// The sequences that put those modes back to their defaults.
    pub(super) fn sequences_to_reset(&self) -> String {
        let mut sequences = String::new();
        for &mode in &self.changed_modes {
            sequences += &mode_sequence(mode, is_on_by_default(mode));
        }
        if self.modify_other_keys != 0 {
            sequences += "\x1b[>4m";
        }
        if self.cursor_style != 0 {
            sequences += "\x1b[0 q";
        }
        sequences
    }

    fn keyboard_of(&mut self, screen: &vt100::Screen) -> &mut KeyboardFlags {
        if screen.alternate_screen() { &mut self.alternate_keyboard } else { &mut self.main_keyboard }
    }

    fn switch_modes(&mut self, csi: &Csi, is_on: bool) {
        for index in 0..csi.parameters.len() {
            let mode = csi.parameter(index);
            if !KEPT_MODES.contains(&mode) {
                continue;
            }
            if is_on == is_on_by_default(mode) {
                self.changed_modes.remove(&mode);
            } else {
                self.changed_modes.insert(mode);
            }
        }
    }

    /// `None` for a mode that the program is to take as unsupported.
    fn is_mode_on(&self, screen: &vt100::Screen, mode: u16) -> Option<bool> {
        let is_on = match mode {
            APPLICATION_CURSOR => screen.application_cursor(),
            SHOW_CURSOR => !screen.hide_cursor(),
            MOUSE_PRESSES => screen.mouse_protocol_mode() == MouseProtocolMode::PressRelease,
            MOUSE_DRAGS => screen.mouse_protocol_mode() == MouseProtocolMode::ButtonMotion,
            MOUSE_MOTION => screen.mouse_protocol_mode() == MouseProtocolMode::AnyMotion,
            SGR_MOUSE => screen.mouse_protocol_encoding() == MouseProtocolEncoding::Sgr,
            ALTERNATE_SCREEN => screen.alternate_screen(),
            BRACKETED_PASTE => screen.bracketed_paste(),
            // These change how text is laid out or reported, which the next terminal may not be able to do.
            PIXEL_MOUSE | GRAPHEME_CLUSTERS | SIZE_REPORTS => return None,
            _ if self.changed_modes.contains(&mode) => !is_on_by_default(mode),
            _ if KEPT_MODES.contains(&mode) => is_on_by_default(mode),
            _ => return None,
        };
        Some(is_on)
    }

    /// `None` if the sequence is no query that is known here.
    fn answer(&mut self, screen: &vt100::Screen, csi: &Csi) -> Option<String> {
        let answer = match (csi.first_mark, csi.second_mark, csi.final_byte, csi.parameter(0)) {
            // The primary and the secondary device attributes, and the terminal's name.
            (None, None, 'c', 0) => "\x1b[?62;22c".into(),
            (Some(b'>'), None, 'c', 0) => "\x1b[>1;10;0c".into(),
            (Some(b'>'), None, 'q', 0) => "\x1bP>|paneward\x1b\\".into(),
            // The device's status.
            (None, None, 'n', 5) => "\x1b[0n".into(),
            (None, None, 'n', 6) => format!("\x1b[{}R", cursor_report(screen)),
            (Some(b'?'), None, 'n', 6) => format!("\x1b[?{}R", cursor_report(screen)),
            (None, None, 't', 18) => {
                let (rows, columns) = screen.size();
                format!("\x1b[8;{rows};{columns}t")
            }
            (Some(b'?'), None, 'u', _) => format!("\x1b[?{}u", self.keyboard_of(screen).current()),
            (Some(b'?'), Some(b'$'), 'p', mode) => {
                let state = match self.is_mode_on(screen, mode) {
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
}

/// `ROW;COLUMN`, counted from 1.
fn cursor_report(screen: &vt100::Screen) -> String {
    let (_rows, columns) = screen.size();
    let (row, column) = screen.cursor_position();
    // After a full row, vt100's cursor is one past the last column.
    format!("{};{}", row + 1, columns.min(column + 1))
}

impl vt100::Callbacks for Emulation {
    fn set_window_title(&mut self, _screen: &mut vt100::Screen, title: &[u8]) {
        let title = String::from_utf8_lossy(title);
        let printable = title.chars().filter(|character| !character.is_control());
        self.title = Some(printable.take(MAX_TITLE_CHARS).collect());
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first_mark: Option<u8>,
        second_mark: Option<u8>,
        parameters: &[&[u16]],
        final_byte: char,
    ) {
        let csi = Csi { first_mark, second_mark, parameters, final_byte };
        match (first_mark, final_byte) {
            (Some(b'?'), 'h') => self.switch_modes(&csi, true),
            (Some(b'?'), 'l') => self.switch_modes(&csi, false),
            (Some(b'>'), 'u') => self.keyboard_of(screen).push(csi.parameter(0)),
            (Some(b'<'), 'u') => self.keyboard_of(screen).pop(csi.parameter(0).max(1)),
            (Some(b'='), 'u') => self.keyboard_of(screen).change(csi.parameter(0), csi.parameter(1)),
            // xterm's resource 4 is modifyOtherKeys. With no number, all are reset.
            (Some(b'>'), 'm') if matches!(csi.parameter(0), 0 | 4) => self.modify_other_keys = csi.parameter(1),
            (Some(b' '), 'q') => self.cursor_style = csi.parameter(0),
            _ => {
                if let Some(answer) = self.answer(screen, &csi) {
                    self.replies += &answer;
                }
            }
        }
    }

    /// Answers the queries for the default colours with white on black.
    fn unhandled_osc(&mut self, _screen: &mut vt100::Screen, parameters: &[&[u8]]) {
        match parameters {
            [b"10", b"?"] => self.replies += "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => self.replies += "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => {}
        }
    }
}
