//! Holds back the Enter of a sent text until the agent has drawn that text.
//!
//! An agent that runs a command from its menu of completions drops an Enter that it reads along with the text, and
//! another may take any such Enter for a part of the paste.

use std::time::{Duration, Instant};

use super::timer::{Timer, earliest};
use super::wire::Typing;

pub(crate) const ENTER: &str = "\r";
/// The menu is up this long after the agent has begun to draw.
const AFTER_OUTPUT: Duration = Duration::from_millis(200);
/// A host may see no output. The engine takes a command for done a second after this.
const AT_LATEST: Duration = Duration::from_millis(1_500);
/// A busy agent gets this many further waits to draw the text, which is less than the engine waits for its turn.
const MAX_LOOKS: u32 = 100;

#[derive(Default)]
pub(crate) struct LateEnter {
    limit: Timer,
    after_output: Timer,
    /// How often the screen has been looked at, and whether it showed the text the last time.
    looks: u32,
    is_drawn: bool,
}

impl LateEnter {
    /// Returns the keys to type now, and holds back the Enter if it must wait.
    pub(crate) fn hold_back<'a>(&mut self, typing: &'a Typing) -> &'a str {
        match typing.keys.strip_suffix(ENTER) {
            Some(keys) if typing.has_late_enter => {
                self.limit.start(AT_LATEST);
                keys
            }
            _ => &typing.keys,
        }
    }

    pub(crate) fn on_output(&mut self) {
        if self.limit.is_running() {
            self.after_output.start_unless_running(AFTER_OUTPUT);
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        earliest([self.limit.deadline(), self.after_output.deadline()])
    }

    /// Returns true once, when the Enter is to be typed.
    ///
    /// Output may be of something else, so `is_drawn` says whether the screen shows the text, if that can be told.
    pub(crate) fn take_due(&mut self, is_drawn: impl FnOnce() -> Option<bool>) -> bool {
        if !self.limit.take_expiry() && !self.after_output.take_expiry() {
            return false;
        }
        // A text that shows may only just have been drawn, so it gets one more wait.
        if !self.is_drawn
            && self.looks < MAX_LOOKS
            && let Some(is_drawn) = is_drawn()
        {
            *self = Self { looks: self.looks + 1, is_drawn, ..Self::default() };
            self.limit.start(AFTER_OUTPUT);
            return false;
        }
        *self = Self::default();
        true
    }
}
