//! What the daemon asks of a holder.

use std::time::{Duration, Instant};

use paneward_engine::sending::shows_draft;
use paneward_engine::{Attention, PaneState, Report};

use super::{Relay, Showing};
use crate::pane_link::wire::{FromHolder, ToHolder, Typing};
use crate::sys::boot_time;

/// A key may take this long to show on the screen.
const ECHO_WITHIN: i64 = 1_000;
/// A bell waits for output to pause, so that it cannot fall inside an escape sequence.
pub(super) const RING_AFTER: Duration = Duration::from_millis(50);

impl Relay {
    pub(super) fn serve_daemon(&mut self) {
        for message in self.parts.reports.receive(&mut self.buffer) {
            match message {
                ToHolder::Show(state) => {
                    self.has_news |= self.state.replace(state) == Some(PaneState::Busy);
                    self.show_state();
                }
                ToHolder::Type(typing) => self.type_for_daemon(&typing),
                ToHolder::Ring => self.ring_at = Some(Instant::now() + RING_AFTER),
                _ => {}
            }
        }
    }

    pub(super) fn show_state(&mut self) {
        if let Some((client, state)) = self.client.as_mut().zip(self.state) {
            client.peer.send(&FromHolder::Show(state));
        }
    }

    pub(super) fn ring(&mut self) {
        self.client
            .iter_mut()
            .filter(|it| it.to_terminal && it.showing == Showing::Live)
            .for_each(|it| it.show(b"\x07"));
    }

    pub(super) fn attend(&mut self, attention: Attention) {
        self.has_news = false;
        self.parts.reports.add(boot_time(), Report::Attention(attention));
    }

    fn type_for_daemon(&mut self, typing: &Typing) {
        let (before_cursor, around) = self.screen.around_cursor();
        let is_typing = self.last_key.is_some_and(|key| boot_time() - key < ECHO_WITHIN);
        let has_draft = shows_draft(&before_cursor)
            || self.keyboard.draft().is_some_and(|start| is_typing || start.len() != 1 && around.contains(&start));
        let is_typed = !has_draft && self.parts.agent_detector.has_agent_in_front(self.foreground());
        self.parts.reports.add_typed(typing, is_typed);
        if is_typed {
            self.keyboard.clear_line();
            self.input.extend_from_slice(typing.keys.as_bytes());
            // An agent that is told to quit has been quit.
            self.last_key = Some(boot_time());
        }
    }
}
