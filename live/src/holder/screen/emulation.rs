//! What a terminal does beyond vt100's cells: further modes, and answers to queries.

use std::collections::BTreeSet;

use vt100::{MouseProtocolEncoding, MouseProtocolMode};

/// Private modes that vt100 does not follow: wrapping, focus, alternate scroll, mouse encodings,
/// synchronised output, grapheme clusters, theme and size reports.
const MODES: [u16; 9] = [AUTO_WRAP, 1004, 1007, 1015, 1016, SYNCHRONISED, 2027, 2031, 2048];
/// The only one that starts out set.
const AUTO_WRAP: u16 = 7;
const SYNCHRONISED: u16 = 2026;
const MAX_KEYBOARD_STACK: usize = 16;
const MAX_TITLE_CHARS: usize = 256;

/// One screen's stack of kitty keyboard flags.
#[derive(Default)]
pub(super) struct KeyboardFlags {
    base: u16,
    pushed: Vec<u16>,
}

impl KeyboardFlags {
    fn current(&mut self) -> &mut u16 {
        self.pushed.last_mut().unwrap_or(&mut self.base)
    }

    pub(super) fn set(&self) -> String {
        let base = (self.base != 0).then(|| format!("\x1b[={};1u", self.base));
        base.into_iter().chain(self.pushed.iter().map(|flags| format!("\x1b[>{flags}u"))).collect()
    }

    pub(super) fn reset(&self) -> String {
        "\x1b[<u".repeat(self.pushed.len()) + if self.base == 0 { "" } else { "\x1b[=0;1u" }
    }
}

#[derive(Default)]
pub(super) struct Emulation {
    /// Those of [`MODES`] that are not as they started.
    changed: BTreeSet<u16>,
    /// For the main screen and the alternate one.
    keyboards: [KeyboardFlags; 2],
    modify_other_keys: u16,
    cursor_style: u16,
    title: Option<String>,
    pub replies: String,
}

fn switch(mode: u16, changed: bool) -> String {
    format!("\x1b[?{mode}{}", if changed == (mode == AUTO_WRAP) { 'l' } else { 'h' })
}

impl Emulation {
    pub(super) fn keyboard(&self, alternate: bool) -> &KeyboardFlags {
        &self.keyboards[usize::from(alternate)]
    }

    pub(super) fn set_modes(&self) -> String {
        let modes = self.changed.iter().filter(|&&mode| mode != SYNCHRONISED).map(|&mode| switch(mode, true));
        let keys = (self.modify_other_keys != 0).then(|| format!("\x1b[>4;{}m", self.modify_other_keys));
        let cursor = (self.cursor_style != 0).then(|| format!("\x1b[{} q", self.cursor_style));
        modes.chain(keys).chain(cursor).chain(self.title.iter().map(|title| format!("\x1b]2;{title}\x07"))).collect()
    }

    pub(super) fn reset_modes(&self) -> String {
        let keys = (self.modify_other_keys != 0).then(|| "\x1b[>4m".to_owned());
        let cursor = (self.cursor_style != 0).then(|| "\x1b[0 q".to_owned());
        self.changed.iter().map(|&mode| switch(mode, false)).chain(keys).chain(cursor).collect()
    }

    /// `None` for a mode that is not followed.
    fn is_set(&self, screen: &vt100::Screen, mode: u16) -> Option<bool> {
        Some(match mode {
            1 => screen.application_cursor(),
            25 => !screen.hide_cursor(),
            1000 => screen.mouse_protocol_mode() == MouseProtocolMode::PressRelease,
            1002 => screen.mouse_protocol_mode() == MouseProtocolMode::ButtonMotion,
            1003 => screen.mouse_protocol_mode() == MouseProtocolMode::AnyMotion,
            1006 => screen.mouse_protocol_encoding() == MouseProtocolEncoding::Sgr,
            1049 => screen.alternate_screen(),
            2004 => screen.bracketed_paste(),
            // These change how text is laid out or reported, which the next terminal may not do.
            1016 | 2027 | 2048 => return None,
            _ => MODES.contains(&mode).then(|| self.changed.contains(&mode) != (mode == AUTO_WRAP))?,
        })
    }

    fn answer(&mut self, screen: &vt100::Screen, query: (Option<u8>, Option<u8>, char, u16)) -> Option<String> {
        let ((rows, columns), (row, column)) = (screen.size(), screen.cursor_position());
        let position = || format!("{};{}", row + 1, columns.min(column + 1));
        Some(match query {
            (None, None, 'c', 0) => "\x1b[?62;22c".into(),
            (Some(b'>'), None, 'c', 0) => "\x1b[>1;10;0c".into(),
            (Some(b'>'), None, 'q', 0) => "\x1bP>|paneward\x1b\\".into(),
            (None, None, 'n', 5) => "\x1b[0n".into(),
            (None, None, 'n', 6) => format!("\x1b[{}R", position()),
            (Some(b'?'), None, 'n', 6) => format!("\x1b[?{}R", position()),
            (None, None, 't', 18) => format!("\x1b[8;{rows};{columns}t"),
            (Some(b'?'), None, 'u', _) => {
                format!("\x1b[?{}u", self.keyboards[usize::from(screen.alternate_screen())].current())
            }
            (Some(b'?'), Some(b'$'), 'p', mode) => {
                format!("\x1b[?{mode};{}$y", self.is_set(screen, mode).map_or(0, |set| if set { 1 } else { 2 }))
            }
            _ => return None,
        })
    }
}

impl vt100::Callbacks for Emulation {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title =
            Some(String::from_utf8_lossy(title).chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS).collect());
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        second: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        let param = |index: usize| params.get(index).and_then(|param| param.first()).copied().unwrap_or(0);
        let keyboard = &mut self.keyboards[usize::from(screen.alternate_screen())];
        match (first, last) {
            (Some(b'?'), 'h' | 'l') => {
                for mode in (0..params.len()).map(param).filter(|mode| MODES.contains(mode)) {
                    if (last == 'h') == (mode == AUTO_WRAP) {
                        self.changed.remove(&mode);
                    } else {
                        self.changed.insert(mode);
                    }
                }
            }
            (Some(b'>'), 'u') => {
                keyboard.pushed.truncate(MAX_KEYBOARD_STACK - 1);
                keyboard.pushed.push(param(0));
            }
            (Some(b'<'), 'u') => keyboard.pushed.truncate(keyboard.pushed.len().saturating_sub(param(0).max(1).into())),
            (Some(b'='), 'u') => {
                let flags = keyboard.current();
                *flags = match param(1) {
                    2 => *flags | param(0),
                    3 => *flags & !param(0),
                    _ => param(0),
                };
            }
            (Some(b'>'), 'm') if matches!(param(0), 0 | 4) => self.modify_other_keys = param(1),
            (Some(b' '), 'q') => self.cursor_style = param(0),
            _ => {
                let answer = self.answer(screen, (first, second, last, param(0)));
                self.replies.extend(answer);
            }
        }
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        match params {
            [b"10", b"?"] => self.replies += "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => self.replies += "\x1b]11;rgb:0000/0000/0000\x1b\\",

            _ => {}
        }
    }
}
