//! The way from the client to the program: keys are decoded and reported, and their bytes pass untouched.

use std::time::Duration;

use paneward_engine::input::keys::Press;
use paneward_engine::{Attention, Millis, PaneState};

use super::Relay;
use crate::key_names;
use crate::sys::boot_time;

/// Bytes that far apart are separate keys.
const KEY_GAP: Millis = 50;
/// How long a program gets to put the terminal back after Ctrl-Z.
const SUSPEND_AFTER: Duration = Duration::from_millis(200);

impl Relay {
    /// Takes keys from `paneward keys`, which detach nobody. Returns whether the program is to get them.
    pub(super) fn press_keys(&mut self, names: &[String]) -> bool {
        if self.parking.is_some() || !self.program.has_room_for_input() {
            return false;
        }
        let detach_key = self.keyboard.detach.take();
        self.take_keys(key_names::encode(names, self.screen.has_application_cursor_keys()).as_bytes());
        self.keyboard.pause();
        self.keyboard.detach = detach_key;
        true
    }

    /// A key is reported before the program gets it, so that it precedes the turn that it starts.
    pub(super) fn take_keys(&mut self, bytes: &[u8]) {
        let now = boot_time();
        if now - self.last_input_at > KEY_GAP {
            self.keyboard.pause();
        }
        self.last_input_at = now;
        if self.parking.is_some() {
            self.take_keys_while_parked(bytes);
            return;
        }

        for (index, &byte) in bytes.iter().enumerate() {
            let Some(press) = self.keyboard.push(byte) else { continue };
            match press {
                Press::Focus(has_focus) => {
                    self.report_attention(if has_focus { Attention::Focused } else { Attention::Away });
                    // The terminal sends this by itself, so it does not count as a key.
                    continue;
                }
                Press::Detach(key_length) => {
                    let key_start = (index + 1).saturating_sub(key_length);
                    self.program.queue_input(&bytes[..key_start]);
                    self.detach();
                    return;
                }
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
