//! What the daemon asks of a holder: to show the pane's state, to type a prompt, to ring the bell, and to park.

use std::time::Duration;

use paneward_engine::sending::{shows_draft, shows_no_input_box};
use paneward_engine::{Millis, PaneState};

use super::Relay;
use crate::pane_link::late_enter::ENTER;
use crate::pane_link::wire::{FromHolder, ToHolder, Typing};
use crate::sys::boot_time;

/// A key may take this long to show on the screen.
const ECHO_WITHIN: Millis = 1_000;
/// A bell waits for output to pause this long, so that it cannot fall inside an escape sequence.
pub(super) const BELL_AFTER: Duration = Duration::from_millis(50);

impl Relay {
    pub(super) fn serve_daemon(&mut self) {
        for message in self.reports.receive(&mut self.buffer) {
            match message {
                ToHolder::Show(state) => {
                    if self.pane_state == Some(PaneState::Busy) {
                        self.has_unseen_turn = true;
                        self.screen_saver.save_soon();
                    }
                    self.pane_state = Some(state);
                    for client in self.multiplexer.attached() {
                        self.send_to_client(client, &FromHolder::Show(state));
                    }
                }
                ToHolder::Type(typing) => self.type_for_daemon(&typing),
                ToHolder::Ring => self.bell_timer.start(BELL_AFTER),
                ToHolder::Park { order, expires } => self.take_order_to_park(&order, expires),
                ToHolder::Forgotten => self.take_forgetting(),
                _ => {}
            }
        }
    }

    fn type_for_daemon(&mut self, typing: &Typing) {
        let before_cursor = self.multiplexer.screen().around_cursor().before;
        let is_typed = self.parking.is_none()
            && !self.agent_detector.agent().is_some_and(|agent| shows_no_input_box(agent, &before_cursor))
            && !self.has_draft()
            && self.agent_detector.has_agent_in_front(self.program.foreground());
        self.reports.add_typed(typing, is_typed);
        if is_typed {
            self.keyboard.clear_line();
            self.program.queue_input(self.late_enter.hold_back(typing).as_bytes());
            // These count as keys, so that an agent which a script tells to quit counts as quit.
            self.last_key_at = Some(boot_time());
        }
    }

    pub(super) fn type_late_enter(&mut self) {
        if self.agent_detector.has_agent_in_front(self.program.foreground()) {
            self.program.queue_input(ENTER.as_bytes());
            self.program.flush_input();
            self.last_key_at = Some(boot_time());
        }
    }

    /// Whether the user has begun a line, which a script's prompt would be mixed into.
    pub(super) fn has_draft(&mut self) -> bool {
        let cursor_text = self.multiplexer.screen().around_cursor();
        if shows_draft(&cursor_text.before) {
            return true;
        }
        let Some(typed) = self.keyboard.draft() else { return false };
        let may_not_show_yet = self.last_key_at.is_some_and(|pressed_at| boot_time() - pressed_at < ECHO_WITHIN);
        // A single letter may be on the screen by chance.
        let is_on_screen = typed.len() != 1 && cursor_text.nearby.contains(&typed);
        may_not_show_yet || is_on_screen
    }
}
