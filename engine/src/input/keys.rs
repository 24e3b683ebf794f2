//! Decodes the bytes that a terminal sends into key presses. The typed text itself goes no further.
//!
//! Three encodings are understood: plain bytes, the kitty keyboard protocol, and xterm's modifyOtherKeys.

use std::ops::RangeInclusive;

use super::commands::Commands;
use super::line::Line;
use crate::model::{Key, Secret};

/// A CSI sequence with longer parameters is abandoned, since no key has one.
const MAX_SEQUENCE_BYTES: usize = 64;

const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;
const CTRL_L: u8 = 0x0c;
const CTRL_U: u8 = 0x15;
const CTRL_Z: u8 = 0x1a;
const ESC: u8 = 0x1b;
const DELETE: u8 = 0x7f;
const PASTE_END: &[u8] = b"\x1b[201~";

// The first parameter of a sequence that ends in `~`.
const PASTE_START: u32 = 200;
const MODIFY_OTHER_KEYS: u32 = 27;

// Bits of a key's modifiers.
const NO_MODIFIERS: u32 = 0;
const SHIFT: u32 = 1;
const CTRL: u32 = 4;
/// Caps Lock and Num Lock, which the kitty protocol reports as modifiers.
const LOCKS: u32 = 64 | 128;

// Key codes, and the type of event, in the kitty protocol.
const ENTER_KEY: u32 = 13;
const ESC_KEY: u32 = 27;
const KEYPAD_ENTER_KEY: u32 = 57414;
/// Shift, Ctrl and the like, pressed by themselves.
const MODIFIER_KEYS: RangeInclusive<u32> = 57441..=57454;
const KEY_RELEASE: u32 = 3;

/// The keys that make a control character with Ctrl: `@`, the letters, and the signs among them.
const FIRST_CTRL_KEY: u32 = 0x40;
const LAST_CTRL_KEY: u32 = 0x7e;
/// Ctrl keeps only these bits of a key's code.
const CTRL_MASK: u8 = 0x1f;
const LAST_ASCII: u32 = 0x7f;
const FIRST_PRINTABLE: u32 = 0x20;
/// From this code on, the kitty protocol numbers keys that type nothing.
const FIRST_FUNCTIONAL_KEY: u32 = 0xe000;

/// What the user, or the terminal, has done.
#[derive(Debug, PartialEq)]
pub enum Press {
    /// A key that the engine must hear of.
    Key(Key),
    /// Any other key. Replies to queries and mouse reports are not keys.
    Other,
    /// The terminal has gained (`true`) or lost the focus.
    Focus(bool),
    /// Ctrl-Z.
    Suspend,
    /// The detach key, which took this many bytes.
    Detach(usize),
}

/// Where the decoder is within an escape sequence.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Not in a sequence.
    Ground,
    /// After ESC.
    Escape,
    /// After ESC and a pause. That was the Esc key, unless the rest of a split sequence follows.
    LoneEscape,
    /// After `ESC [`.
    Csi,
    /// After `ESC O`.
    Ss3,
    /// In a mouse report of the oldest encoding.
    Mouse { bytes_left: u8 },
    /// In a terminal's reply to a query, which runs to BEL or `ESC \`.
    Reply,
    /// In a bracketed paste, of whose closing sequence `matched` bytes have been seen.
    Paste { matched: usize },
}

/// Decodes one terminal's input a byte at a time, and follows the line that is being typed.
pub struct Keyboard {
    secret: Secret,
    commands: Vec<&'static Commands>,
    /// The control character of the detach key.
    pub detach: Option<u8>,
    state: State,
    /// The parameters of the CSI sequence that is being read.
    parameters: Vec<u8>,
    line: Line,
    /// The last Enter was a CR and no text has followed, so an LF now is part of the same Enter.
    is_after_cr: bool,
}

impl Keyboard {
    /// `secret` keys the digests of submitted lines.
    ///
    /// `commands` has the commands of every agent, since keys may arrive before it is known which agent receives them.
    pub fn new(secret: Secret, commands: Vec<&'static Commands>) -> Self {
        Self {
            secret,
            commands,
            detach: None,
            state: State::Ground,
            parameters: Vec::new(),
            line: Line::default(),
            is_after_cr: false,
        }
    }

    /// Notes that the terminal has been quiet, so what looked like the start of a sequence may have been a key.
    pub fn pause(&mut self) {
        match self.state {
            State::Escape => {
                self.state = State::LoneEscape;
                self.line.escape();
            }
            State::Reply => {
                self.state = State::Ground;
                self.line.mark_edited();
            }
            _ => {}
        }
    }

    /// Forgets the line, as when another program takes over the terminal.
    pub fn clear_line(&mut self) {
        self.line.reset();
    }

    /// The start of a line that may be half-written. Keys alone cannot tell whether it has been erased.
    pub fn draft(&self) -> Option<String> {
        self.line.draft()
    }

    /// Whether a key was pressed since the last Enter that can put text on the line unseen, as Up does.
    pub fn has_navigated(&self) -> bool {
        self.line.has_navigated()
    }

    /// Marks the line as uncertain. Call it when the agent changes state, since the agent may then have dropped the
    /// keys so far, or taken them as answers to a dialog.
    pub fn doubt_line(&mut self) {
        self.line.mark_edited_unless_empty();
    }

    /// Takes one byte, and returns the press that it completes.
    pub fn push(&mut self, byte: u8) -> Option<Press> {
        match self.state {
            State::Paste { matched } => self.in_paste(matched, byte),
            State::Escape if byte == ESC => self.escape_key(),
            _ if byte == ESC => self.move_to(State::Escape),
            State::Ground => self.plain_key(byte, 1),
            State::Escape => self.after_escape(byte),
            State::LoneEscape if byte == b'[' => self.start_csi(),
            State::LoneEscape => self.abandon_sequence(byte),
            State::Mouse { bytes_left: 1 } => self.move_to(State::Ground),
            State::Mouse { bytes_left } => self.move_to(State::Mouse { bytes_left: bytes_left - 1 }),
            State::Reply if byte == BELL => self.move_to(State::Ground),
            // No sequence has a control character in it.
            State::Reply | State::Csi | State::Ss3 if byte < b' ' => self.abandon_sequence(byte),
            State::Reply => None,
            State::Csi => self.in_csi(byte),
            State::Ss3 => {
                self.state = State::Ground;
                // `ESC O M` is Enter on the keypad.
                if byte == b'M' { self.enter(b'\r') } else { self.navigate() }
            }
        }
    }

    /// Changes state without completing a press.
    fn move_to(&mut self, state: State) -> Option<Press> {
        self.state = state;
        None
    }

    /// Gives up on a sequence: its start was a key of its own, such as Esc, and `byte` is the next key.
    fn abandon_sequence(&mut self, byte: u8) -> Option<Press> {
        self.state = State::Ground;
        self.line.mark_edited();
        self.plain_key(byte, 1)
    }

    /// Takes the byte after ESC, which either says what kind of sequence follows or is a key pressed with Alt.
    fn after_escape(&mut self, byte: u8) -> Option<Press> {
        self.state = State::Ground;
        match byte {
            b'[' => self.start_csi(),
            b'O' => self.move_to(State::Ss3),
            b']' | b'P' | b'_' => self.move_to(State::Reply),
            // The end of a reply.
            b'\\' => None,
            // Alt-Enter.
            b'\r' => self.line_break(),
            _ if byte == CTRL_C || Some(byte) == self.detach => self.plain_key(byte, 1),
            _ => self.navigate(),
        }
    }

    /// Takes a byte of a bracketed paste, of whose closing sequence `matched` bytes have been seen.
    fn in_paste(&mut self, matched: usize, byte: u8) -> Option<Press> {
        if byte == PASTE_END[matched] {
            let matched = matched + 1;
            return self.move_to(if matched == PASTE_END.len() { State::Ground } else { State::Paste { matched } });
        }
        // What looked like the start of the closing sequence was pasted text.
        for &held in &PASTE_END[..matched] {
            self.add_text(held);
        }
        if byte == ESC {
            return self.move_to(State::Paste { matched: 1 });
        }
        self.add_text(byte);
        self.move_to(State::Paste { matched: 0 })
    }

    fn start_csi(&mut self) -> Option<Press> {
        self.parameters.clear();
        self.move_to(State::Csi)
    }

    fn in_csi(&mut self, byte: u8) -> Option<Press> {
        let is_parameter = (0x20..=0x3f).contains(&byte);
        if is_parameter && self.parameters.len() < MAX_SEQUENCE_BYTES {
            self.parameters.push(byte);
            return None;
        }
        self.state = State::Ground;
        let is_final = (0x40..=0x7e).contains(&byte);
        if is_final { self.end_csi(byte) } else { self.navigate() }
    }

    /// Interprets a whole CSI sequence.
    fn end_csi(&mut self, final_byte: u8) -> Option<Press> {
        let parameters = String::from_utf8_lossy(&self.parameters).into_owned();
        let first = Parameter::FIRST.read(&parameters);
        let modifiers = Parameter::MODIFIERS.read(&parameters);
        let is_release = Parameter::EVENT_TYPE.read(&parameters) == Some(KEY_RELEASE);
        let is_reply = parameters.starts_with('?');
        // The sequence's length includes ESC, `[` and the final byte.
        let length = parameters.len() + 3;

        match (final_byte, first) {
            (b'M', _) if parameters.is_empty() => self.move_to(State::Mouse { bytes_left: 3 }),
            (b'I' | b'O', _) if parameters.is_empty() => Some(Press::Focus(final_byte == b'I')),
            (b'~', Some(PASTE_START)) => {
                self.line.mark_edited();
                self.state = State::Paste { matched: 0 };
                Some(Press::Other)
            }
            (b'~', Some(MODIFY_OTHER_KEYS)) => {
                let code = Parameter::OTHER_KEYS_CODE.read(&parameters)?;
                self.encoded_key(code, modifiers, length)
            }
            (b'u', Some(code)) if !is_release && !MODIFIER_KEYS.contains(&code) => {
                self.encoded_key(code, modifiers, length)
            }
            // Arrows, Home, End, Shift-Tab and the function keys.
            (b'A'..=b'H' | b'P' | b'Q' | b'S' | b'Z' | b'~', _) if !is_release && !is_reply => self.navigate(),
            _ => None,
        }
    }

    /// Takes a key as the kitty protocol or modifyOtherKeys encodes it, in a sequence of `length` bytes.
    fn encoded_key(&mut self, code: u32, modifiers: Option<u32>, length: usize) -> Option<Press> {
        // Both protocols send the modifier bits plus one.
        let modifiers = modifiers.unwrap_or(1).saturating_sub(1) & !LOCKS;
        match (code, modifiers, char::from_u32(code)) {
            (ENTER_KEY | KEYPAD_ENTER_KEY, NO_MODIFIERS, _) => self.enter(b'\r'),
            (ENTER_KEY | KEYPAD_ENTER_KEY, ..) => self.line_break(),
            (ESC_KEY, ..) => self.escape_key(),
            (FIRST_CTRL_KEY..=LAST_CTRL_KEY, CTRL, _) => self.plain_key(code as u8 & CTRL_MASK, length),
            (0..=LAST_ASCII, NO_MODIFIERS, _) => self.plain_key(code as u8, length),
            (FIRST_PRINTABLE..FIRST_FUNCTIONAL_KEY, NO_MODIFIERS | SHIFT, Some(character)) => {
                self.character_key(character, modifiers == SHIFT)
            }
            _ => self.navigate(),
        }
    }

    fn character_key(&mut self, character: char, is_shifted: bool) -> Option<Press> {
        let typed = if is_shifted {
            // This is a guess: what Shift makes of a key depends on a layout that is not known here.
            self.line.mark_edited();
            character.to_uppercase().to_string()
        } else {
            character.to_string()
        };
        for byte in typed.bytes() {
            self.add_text(byte);
        }
        Some(Press::Other)
    }

    /// Takes a control character or a byte of text, which the terminal sent as `length` bytes.
    fn plain_key(&mut self, byte: u8, length: usize) -> Option<Press> {
        match byte {
            b'\r' | b'\n' => return self.enter(byte),
            _ if Some(byte) == self.detach => return Some(Press::Detach(length)),
            CTRL_C => {
                self.line.reset();
                return Some(Press::Key(Key::Interrupt));
            }
            CTRL_Z => {
                self.line.mark_edited_unless_empty();
                return Some(Press::Suspend);
            }
            BACKSPACE | DELETE => self.line.delete_last_character(),
            CTRL_U => self.line.delete_all(),
            // These two put nothing on an empty line.
            CTRL_D | CTRL_L => self.line.mark_edited_unless_empty(),
            // Any other control character may move the cursor or recall an earlier line.
            0..0x20 => self.line.navigate(),
            _ => self.add_text(byte),
        }
        Some(Press::Other)
    }

    fn add_text(&mut self, byte: u8) {
        self.is_after_cr = false;
        self.line.push(byte);
    }

    fn escape_key(&mut self) -> Option<Press> {
        self.line.escape();
        Some(Press::Other)
    }

    /// Takes a key whose effect on the line is unknown, such as an arrow.
    fn navigate(&mut self) -> Option<Press> {
        self.line.navigate();
        Some(Press::Other)
    }

    /// Enter with a modifier, which breaks the line without submitting it.
    fn line_break(&mut self) -> Option<Press> {
        self.line.mark_edited();
        self.add_text(b'\n');
        Some(Press::Other)
    }

    /// Takes Enter, which submits the line. `byte` is CR or LF.
    fn enter(&mut self, byte: u8) -> Option<Press> {
        let is_end_of_crlf = self.is_after_cr && byte == b'\n';
        self.is_after_cr = byte == b'\r';
        if is_end_of_crlf {
            return None;
        }
        match self.line.submit(byte, &self.commands, &self.secret) {
            Some(submit) => Some(Press::Key(Key::Submit(submit))),
            None => Some(Press::Other),
        }
    }
}

/// Where a number is among the parameters of a CSI sequence, which `;` splits into fields and `:` into parts.
///
/// The kitty protocol sends `CSI code ; modifiers : event u`, and modifyOtherKeys sends `CSI 27 ; modifiers ; code ~`.
struct Parameter {
    field: usize,
    part: usize,
}

impl Parameter {
    const FIRST: Self = Self { field: 0, part: 0 };
    const MODIFIERS: Self = Self { field: 1, part: 0 };
    const EVENT_TYPE: Self = Self { field: 1, part: 1 };
    const OTHER_KEYS_CODE: Self = Self { field: 2, part: 0 };

    /// `None` if the parameter is absent or is not a number.
    fn read(self, parameters: &str) -> Option<u32> {
        let field = parameters.split(';').nth(self.field)?;
        let part = field.split(':').nth(self.part)?;
        part.parse().ok()
    }
}
