//! Holds back the Enter of a sent command until the agent has drawn that command.
//!
//! An agent that runs a command from its menu of completions drops an Enter that it reads along with the text.

use std::time::{Duration, Instant};

use super::timer::{Timer, earliest};
use super::wire::Typing;

pub(crate) const ENTER: &str = "\r";
/// The menu is up this long after the agent has begun to draw.
const AFTER_OUTPUT: Duration = Duration::from_millis(200);
/// A host may see no output. The engine takes a command for done a second after this.
const AT_LATEST: Duration = Duration::from_millis(1_500);

#[derive(Default)]
pub(crate) struct LateEnter {
    limit: Timer,
    after_output: Timer,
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
    pub(crate) fn take_due(&mut self) -> bool {
        let is_due = self.limit.take_expiry() || self.after_output.take_expiry();
        if is_due {
            *self = Self::default();
        }
        is_due
    }
}
