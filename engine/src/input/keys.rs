//! Turns the bytes that a terminal sends into key classes. The text itself goes no further.

use crate::model::{Key, Secret, Submit, SubmitKind, Switch};

/// More than a digest looks at; the rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 128 * 1024;
/// No key's sequence is longer.
const MAX_SEQUENCE_BYTES: usize = 64;
/// Lines that make some agent quit, although they have no slash.
const QUIT_WORDS: [&[u8]; 6] = [b"exit", b"quit", b":q", b":q!", b":wq", b":wq!"];
const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";
const SHIFT: u32 = 1;
const CTRL: u32 = 4;
/// Caps Lock and Num Lock, which the kitty protocol reports as modifiers.
const LOCKS: u32 = 64 | 128;
const KEYPAD_ENTER: u32 = 57414;
/// The kitty protocol's codes for Shift, Ctrl and the like, pressed by themselves.
const MODIFIER_KEYS: std::ops::RangeInclusive<u32> = 57441..=57454;

#[derive(Debug, PartialEq)]
pub enum Press {
    Key(Key),
    /// Any other key. Replies to queries, focus changes and mouse motion are not keys.
    Other,
    /// The terminal has gained or lost the focus.
    Focus(bool),
    /// Ctrl-Z.
    Suspend,
    /// The detach key, which took this many bytes.
    Detach(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    Escape,
    /// Esc and then a pause: the Esc key, unless the rest of a split sequence follows.
    LoneEscape,
    Csi,
    Ss3,
    /// The three bytes of a mouse report in the oldest encoding.
    Mouse(u8),
    /// A terminal's reply that runs to BEL or ST.
    Reply,
    /// How much of the closing bracket has been seen.
    Paste(usize),
}

/// Follows the line being typed, as far as keys alone can tell.
pub struct Keyboard {
    secret: Secret,
    /// The control character of the detach key.
    pub detach: Option<u8>,
    state: State,
    sequence: Vec<u8>,
    line: Vec<u8>,
    /// The agent may have got something other than `line`.
    edited: bool,
    /// A key was pressed that can put text on the line unseen, as Up does.
    navigated: bool,
    /// The last line ended in a way that some agents take as a line break within one prompt.
    continued: bool,
    /// The last line opened a list of conversations, which the next Enter picks from.
    picking: bool,
    after_cr: bool,
}

impl Keyboard {
    pub fn new(secret: Secret) -> Self {
        Self {
            secret,
            detach: None,
            state: State::Ground,
            sequence: Vec::new(),
            line: Vec::new(),
            edited: false,
            navigated: false,
            continued: false,
            picking: false,
            after_cr: false,
        }
    }

    /// The terminal has been quiet, so what looked like the start of a sequence may have been a key.
    pub fn pause(&mut self) {
        self.state = match self.state {
            State::Escape => {
                self.picking = false;
                State::LoneEscape
            }
            State::Reply => State::Ground,
            _ => return,
        };
        self.edited = true;
    }

    /// Forgets the line, as when another program takes over the terminal.
    pub fn clear_line(&mut self) {
        self.line.clear();
        (self.edited, self.navigated, self.continued, self.picking) = (false, false, false, false);
    }

    /// The start of what may be half-written. Keys alone cannot tell whether it has been erased.
    pub fn draft(&self) -> Option<String> {
        let start = String::from_utf8_lossy(self.line.trim_ascii())
            .chars()
            .take_while(|c| !c.is_whitespace())
            .take(8)
            .collect();
        (self.continued || !self.line.trim_ascii().is_empty()).then_some(start)
    }

    /// The agent has changed state, so it may have taken the keys so far for something else, or dropped them.
    pub fn doubt_line(&mut self) {
        self.edited |= !self.line.is_empty();
    }

    pub fn push(&mut self, byte: u8) -> Option<Press> {
        match (self.state, byte) {
            (State::Paste(matched), _) => self.paste(matched, byte),
            (State::Escape, ESC) => return self.escape_key(),
            (_, ESC) => self.state = State::Escape,
            (State::Ground, _) => return self.control_or_text(byte, 1),
            (State::Escape | State::LoneEscape, b'[') => {
                self.sequence.clear();
                self.state = State::Csi;
            }
            (State::Escape, b'O') => self.state = State::Ss3,
            (State::Escape, b']' | b'P' | b'_') => self.state = State::Reply,
            (State::Escape, b'\\') | (State::Reply, 0x07) | (State::Mouse(1), _) => self.state = State::Ground,
            (State::Mouse(left), _) => self.state = State::Mouse(left - 1),
            (State::LoneEscape, _) | (State::Reply | State::Csi | State::Ss3, 0..0x20) => {
                (self.state, self.edited) = (State::Ground, true);
                return self.control_or_text(byte, 1);
            }
            (State::Reply, _) => {}
            (State::Csi, 0x20..=0x3f) if self.sequence.len() < MAX_SEQUENCE_BYTES => self.sequence.push(byte),
            (State::Csi | State::Ss3 | State::Escape, _) => {
                return match (std::mem::take(&mut self.state), byte) {
                    (State::Csi, 0x40..=0x7e) => self.csi(byte),
                    (State::Ss3, b'M') => self.enter(b'\r'),
                    (State::Escape, b'\r') => self.line_break(),
                    (State::Escape, _) if byte == 0x03 || Some(byte) == self.detach => self.control_or_text(byte, 1),
                    _ => self.navigate(),
                };
            }
        }
        None
    }

    fn paste(&mut self, matched: usize, byte: u8) {
        self.state = if byte != PASTE_END[matched] {
            PASTE_END[..matched].iter().for_each(|&held| self.text(held));
            if byte != ESC {
                self.text(byte);
            }
            State::Paste(usize::from(byte == ESC))
        } else if matched + 1 == PASTE_END.len() {
            State::Ground
        } else {
            State::Paste(matched + 1)
        };
    }

    fn csi(&mut self, last: u8) -> Option<Press> {
        let sequence = String::from_utf8_lossy(&self.sequence).into_owned();
        let number = |field: usize, part: usize| -> Option<u32> {
            sequence.split(';').nth(field)?.split(':').nth(part)?.parse().ok()
        };
        let length = sequence.len() + 3;
        let is_release = number(1, 1) == Some(3);
        match (last, number(0, 0)) {
            (b'M', _) if sequence.is_empty() => {
                self.state = State::Mouse(3);
                None
            }
            (b'~', Some(200)) => {
                self.edited = true;
                self.state = State::Paste(0);
                Some(Press::Other)
            }
            (b'I' | b'O', _) if sequence.is_empty() => Some(Press::Focus(last == b'I')),
            (b'~', Some(27)) => self.chord(number(2, 0)?, number(1, 0), length),
            (b'u', Some(code)) if !is_release && !MODIFIER_KEYS.contains(&code) => {
                self.chord(code, number(1, 0), length)
            }
            (b'A'..=b'H' | b'P' | b'Q' | b'S' | b'Z' | b'~', _) if !is_release && !sequence.starts_with('?') => {
                self.navigate()
            }
            _ => None,
        }
    }

    /// A key as the kitty protocol or xterm's modifyOtherKeys spells it.
    fn chord(&mut self, code: u32, modifiers: Option<u32>, length: usize) -> Option<Press> {
        let modifiers = modifiers.unwrap_or(1).saturating_sub(1) & !LOCKS;
        match (code, modifiers, char::from_u32(code)) {
            (13 | KEYPAD_ENTER, 0, _) => self.enter(b'\r'),
            (13 | KEYPAD_ENTER, ..) => self.line_break(),
            (27, ..) => self.escape_key(),
            (0x40..=0x7e, CTRL, _) => self.control_or_text(code as u8 & 0x1f, length),
            (0..=0x7f, 0, _) => self.control_or_text(code as u8, length),
            (0x20..0xe000, 0 | SHIFT, Some(key)) => {
                // What Shift makes of a key depends on a layout that is not known here.
                self.edited |= modifiers == SHIFT;
                let shown = if modifiers == SHIFT { key.to_uppercase().to_string() } else { key.into() };
                shown.bytes().for_each(|byte| self.text(byte));
                Some(Press::Other)
            }
            _ => self.navigate(),
        }
    }

    fn control_or_text(&mut self, byte: u8, length: usize) -> Option<Press> {
        match byte {
            b'\r' | b'\n' => return self.enter(byte),
            _ if Some(byte) == self.detach => return Some(Press::Detach(length)),
            0x03 => {
                self.clear_line();
                return Some(Press::Key(Key::Interrupt));
            }
            0x08 | 0x7f => {
                self.edited = true;
                while self.line.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {}
            }
            0x15 => {
                self.edited = true;
                self.line.clear();
            }
            0x1a => {
                self.edited |= !self.line.is_empty();
                return Some(Press::Suspend);
            }
            // Ctrl-D and Ctrl-L put nothing on a line.
            0x04 | 0x0c => self.edited |= !self.line.is_empty(),
            0..0x20 => return self.navigate(),
            _ => self.text(byte),
        }
        Some(Press::Other)
    }

    fn text(&mut self, byte: u8) {
        self.after_cr = false;
        if self.line.len() < MAX_LINE_BYTES {
            self.line.push(byte);
        }
    }

    fn escape_key(&mut self) -> Option<Press> {
        (self.edited, self.picking) = (true, false);
        Some(Press::Other)
    }

    fn navigate(&mut self) -> Option<Press> {
        (self.edited, self.navigated) = (true, true);
        Some(Press::Other)
    }

    fn line_break(&mut self) -> Option<Press> {
        self.edited = true;
        self.text(b'\n');
        Some(Press::Other)
    }

    fn enter(&mut self, byte: u8) -> Option<Press> {
        if std::mem::replace(&mut self.after_cr, byte == b'\r') && byte == b'\n' {
            return None;
        }
        let line = self.line.trim_ascii();
        let is_last_of_several = self.continued && byte == b'\r';
        let mut words = line.split(u8::is_ascii_whitespace);
        let (switch, opens_picker) = match (words.next().unwrap_or_default(), words.next()) {
            _ if self.picking => (Some(Switch::ToEarlier), false),
            (b"/new" | b"/clear", _) => (Some(Switch::ToEmpty), false),
            (b"/fork", _) | (b"/resume", Some(_)) => (Some(Switch::ToEarlier), false),
            (b"/resume" | b"/sessions" | b"/continue", None) => (None, true),
            _ => (None, false),
        };
        let kind = match line.first() {
            _ if self.picking => Some(SubmitKind::Command),
            Some(b'/' | b'!') => Some(SubmitKind::Command),
            Some(_) if QUIT_WORDS.contains(&line) => Some(SubmitKind::Command),
            Some(_) => Some(SubmitKind::Prompt),
            None => (self.navigated || is_last_of_several).then_some(SubmitKind::Choice),
        };
        let may_be_rewritten = self.edited || is_last_of_several || line.iter().any(|byte| b"/@\\".contains(byte));
        let submit = kind.map(|kind| Submit {
            kind,
            digest: (!line.is_empty()).then(|| self.secret.digest_text(line)),
            plain: kind == SubmitKind::Prompt && !may_be_rewritten,
            switch,
        });
        let continued = submit.is_some() && (byte == b'\n' || line.ends_with(b"\\"));
        self.clear_line();
        (self.continued, self.picking) = (continued, opens_picker);
        Some(submit.map_or(Press::Other, |submit| Press::Key(Key::Submit(submit))))
    }
}
