//! Telling what one client's terminal has sent: keys, a change of focus, the detach key, or none of those.

use std::time::{Duration, Instant};

use paneward_engine::Key;
use paneward_engine::input::keys::{Keyboard, Press};

/// Bytes that far apart are separate keys.
const KEY_GAP: Duration = Duration::from_millis(50);
const ESCAPE_KEY: &[u8] = b"\x1b";
const MOUSE_REPORT: &[u8] = b"\x1b[<";
/// The bit of a mouse report's first number which says that the mouse has only moved.
const MOUSE_MOTION: u16 = 32;

#[derive(PartialEq)]
pub(super) enum Request {
    None,
    /// Ctrl-C.
    Interrupt,
    Detach,
}

pub(super) struct Input<'a> {
    /// All that was sent, up to any detach key.
    pub bytes: &'a [u8],
    /// The user has pressed a key or a button. Answers to queries are neither.
    pub has_key: bool,
    pub focus: Option<bool>,
    pub request: Request,
}

pub(super) struct Decoder {
    keyboard: Keyboard,
    last_input_at: Instant,
}

impl Decoder {
    pub(super) fn new(mut keyboard: Keyboard, detach_key: Option<u8>, now: Instant) -> Self {
        keyboard.detach = detach_key;
        Self { keyboard, last_input_at: now }
    }

    pub(super) fn decode<'a>(&mut self, bytes: &'a [u8], now: Instant) -> Input<'a> {
        if now - self.last_input_at > KEY_GAP {
            self.keyboard.pause();
        }
        self.last_input_at = now;

        let has_key = bytes == ESCAPE_KEY || is_click(bytes);
        let mut input = Input { bytes, has_key, focus: None, request: Request::None };
        for (index, &byte) in bytes.iter().enumerate() {
            match self.keyboard.push(byte) {
                Some(Press::Detach(key_length)) => {
                    input.bytes = &bytes[..(index + 1).saturating_sub(key_length)];
                    input.request = Request::Detach;
                    break;
                }
                Some(Press::Focus(has_focus)) => input.focus = Some(has_focus),
                Some(Press::Key(Key::Interrupt)) => {
                    input.has_key = true;
                    input.request = Request::Interrupt;
                }
                Some(Press::Key(_) | Press::Suspend | Press::Other) => input.has_key = true,
                None => {}
            }
        }
        input
    }
}

/// Whether the bytes begin with the report of a mouse button or the wheel.
fn is_click(bytes: &[u8]) -> bool {
    let Some(report) = bytes.strip_prefix(MOUSE_REPORT) else { return false };
    let button = report.split(|&byte| byte == b';').next().and_then(|digits| str::from_utf8(digits).ok());
    button.and_then(|digits| digits.parse::<u16>().ok()).is_some_and(|button| button & MOUSE_MOTION == 0)
}
