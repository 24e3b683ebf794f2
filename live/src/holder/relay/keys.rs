//! The way from the clients to the program: keys are decoded and reported, and their bytes pass untouched.

use std::time::Duration;

use paneward_engine::input::keys::Press;
use paneward_engine::{Attention, Millis, PaneState, Time};

use super::Relay;
use crate::key_names;
use crate::sys::boot_time;

/// Bytes that far apart are separate keys.
const KEY_GAP: Millis = 50;
/// How long a program gets to put the terminal back after Ctrl-Z.
const SUSPEND_AFTER: Duration = Duration::from_millis(200);

impl Relay {
    /// Takes keys from `paneward keys`. Returns whether the program is to get them.
    pub(super) fn press_keys(&mut self, names: &[String]) -> bool {
        if self.parking.is_some() || !self.program.has_room_for_input() {
            return false;
        }
        let keys = key_names::encode(names, self.multiplexer.screen().has_application_cursor_keys());
        // These keys may be a script's, so they are no visit.
        let has_unseen_turn = std::mem::take(&mut self.has_unseen_turn);
        self.take_keys(keys.as_bytes());
        self.has_unseen_turn = has_unseen_turn;
        self.keyboard.pause();
        true
    }

    /// Call this before the keyboard is given more input.
    pub(super) fn note_input(&mut self) -> Time {
        let now = boot_time();
        if now - self.last_input_at > KEY_GAP {
            self.keyboard.pause();
        }
        self.last_input_at = now;
        now
    }

    /// A key is reported before the program gets it, so that it precedes the turn that it starts.
    pub(super) fn take_keys(&mut self, bytes: &[u8]) {
        let now = self.note_input();
        for &byte in bytes {
            let Some(press) = self.keyboard.push(byte) else { continue };
            match press {
                // The multiplexer has dealt with these.
                Press::Focus(_) | Press::Detach(_) => continue,
                Press::Key(key) => {
                    self.has_typed_outside_dialog = self.keyboard.draft().is_some();
                    self.agent_detector.on_key(key, self.program.foreground(), &mut self.reports);
                }
                Press::Suspend => {
                    if self.agent_detector.has_no_job_control(self.program.foreground()) {
                        self.suspend_timer.start(SUSPEND_AFTER);
                    }
                }
                Press::Other => self.has_typed_outside_dialog |= self.pane_state != Some(PaneState::Blocked),
            }
            self.last_key_at = Some(now);
            if self.has_unseen_turn {
                self.report_attention(Attention::Visited);
            }
        }
        self.program.queue_input(bytes);
    }
}
