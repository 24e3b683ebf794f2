//! The modes that a program sets for the keyboard, the mouse and the cursor's look, and the window's title.

use std::collections::BTreeSet;

use super::keyboard_flags::KeyboardFlags;

// The numbers of private modes.
pub(super) const APPLICATION_CURSOR: u16 = 1;
pub(super) const AUTO_WRAP: u16 = 7;
const SHOW_CURSOR: u16 = 25;
const FOCUS_REPORTS: u16 = 1004;
const ALTERNATE_SCROLL: u16 = 1007;
const PIXEL_MOUSE: u16 = 1016;
const BRACKETED_PASTE: u16 = 2004;
const SYNCHRONISED_OUTPUT: u16 = 2026;
const GRAPHEME_CLUSTERS: u16 = 2027;
const THEME_REPORTS: u16 = 2031;
const SIZE_REPORTS: u16 = 2048;
/// Which events of the mouse are reported. At most one of these is on.
const MOUSE_EVENTS: [u16; 4] = [9, 1000, 1002, 1003];
const MOUSE_ENCODINGS: [u16; 4] = [1005, 1006, 1015, PIXEL_MOUSE];
const OTHER_KEPT_MODES: [u16; 10] = [
    APPLICATION_CURSOR,
    AUTO_WRAP,
    SHOW_CURSOR,
    FOCUS_REPORTS,
    ALTERNATE_SCROLL,
    BRACKETED_PASTE,
    SYNCHRONISED_OUTPUT,
    GRAPHEME_CLUSTERS,
    THEME_REPORTS,
    SIZE_REPORTS,
];
const MAX_TITLE_CHARS: usize = 256;

#[derive(Default)]
pub(super) struct Modes {
    /// The private modes that differ from their default.
    changed: BTreeSet<u16>,
    main_keyboard: KeyboardFlags,
    alternate_keyboard: KeyboardFlags,
    title: Option<String>,
    pub has_application_keypad: bool,
    pub modify_other_keys: u16,
    pub cursor_style: u16,
}

fn is_kept(mode: u16) -> bool {
    MOUSE_EVENTS.contains(&mode) || MOUSE_ENCODINGS.contains(&mode) || OTHER_KEPT_MODES.contains(&mode)
}

fn is_on_by_default(mode: u16) -> bool {
    matches!(mode, AUTO_WRAP | SHOW_CURSOR)
}

fn mode_sequence(mode: u16, is_on: bool) -> String {
    format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' })
}

impl Modes {
    pub(super) fn is_on(&self, mode: u16) -> bool {
        self.changed.contains(&mode) != is_on_by_default(mode)
    }

    /// `None` for a mode that the program is to take as unsupported.
    pub(super) fn report(&self, mode: u16) -> Option<bool> {
        // These change how text is laid out or reported, which the next terminal may not be able to do.
        let is_refused = matches!(mode, PIXEL_MOUSE | GRAPHEME_CLUSTERS | SIZE_REPORTS);
        (is_kept(mode) && !is_refused).then(|| self.is_on(mode))
    }

    pub(super) fn switch(&mut self, mode: u16, is_on: bool) {
        if MOUSE_EVENTS.contains(&mode) {
            self.changed.retain(|other| !MOUSE_EVENTS.contains(other));
        }
        if is_on == is_on_by_default(mode) {
            self.changed.remove(&mode);
        } else if is_kept(mode) {
            self.changed.insert(mode);
        }
    }

    pub(super) fn soft_reset(&mut self) {
        self.changed.retain(|&mode| !matches!(mode, APPLICATION_CURSOR | AUTO_WRAP | SHOW_CURSOR));
        self.has_application_keypad = false;
    }

    pub(super) fn keyboard(&self, of_alternate_screen: bool) -> &KeyboardFlags {
        if of_alternate_screen { &self.alternate_keyboard } else { &self.main_keyboard }
    }

    pub(super) fn keyboard_mut(&mut self, of_alternate_screen: bool) -> &mut KeyboardFlags {
        if of_alternate_screen { &mut self.alternate_keyboard } else { &mut self.main_keyboard }
    }

    pub(super) fn set_title(&mut self, title: &[u8]) {
        let title = String::from_utf8_lossy(title);
        let printable = title.chars().filter(|character| !character.is_control());
        self.title = Some(printable.take(MAX_TITLE_CHARS).collect());
    }

    /// The sequences that give a terminal the program's modes, apart from the keyboard's flags.
    pub(super) fn sequences_to_set(&self) -> String {
        let mut sequences = String::new();
        for &mode in &self.changed {
            // Synchronised output would keep the terminal from showing what is redrawn.
            if mode != SYNCHRONISED_OUTPUT {
                sequences += &mode_sequence(mode, !is_on_by_default(mode));
            }
        }
        if self.has_application_keypad {
            sequences += "\x1b=";
        }
        if self.modify_other_keys != 0 {
            sequences += &format!("\x1b[>4;{}m", self.modify_other_keys);
        }
        if self.cursor_style != 0 {
            sequences += &format!("\x1b[{} q", self.cursor_style);
        }
        sequences
    }

    pub(super) fn title_sequence(&self) -> String {
        self.title.as_ref().map(|title| format!("\x1b]2;{title}\x07")).unwrap_or_default()
    }

    /// The sequences that put those modes back to their defaults.
    pub(super) fn sequences_to_reset(&self) -> String {
        let mut sequences = String::new();
        for &mode in &self.changed {
            sequences += &mode_sequence(mode, is_on_by_default(mode));
        }
        if self.has_application_keypad {
            sequences += "\x1b>";
        }
        if self.modify_other_keys != 0 {
            sequences += "\x1b[>4m";
        }
        if self.cursor_style != 0 {
            sequences += "\x1b[0 q";
        }
        sequences
    }
}
