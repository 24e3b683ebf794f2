//! The list of messages that a replay builds, and the edits to it. A message is known by the number of its id.

use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct History {
    order: Vec<u32>,
    /// Indexed by a message's number.
    is_present: Vec<bool>,
}

impl History {
    pub(super) fn has(&self, message: u32) -> bool {
        self.is_present.get(message as usize) == Some(&true)
    }

    /// A message that is present keeps its place.
    pub(super) fn add(&mut self, message: u32) {
        if !self.has(message) {
            self.is_present.resize(self.is_present.len().max(message as usize + 1), false);
            self.is_present[message as usize] = true;
            self.order.push(message);
        }
    }

    pub(super) fn remove(&mut self, messages: &[u32]) {
        for &message in messages {
            if let Some(is_present) = self.is_present.get_mut(message as usize) {
                *is_present = false;
            }
        }
        self.order.retain(|&message| self.is_present[message as usize]);
    }

    /// Moves these messages to the end, in this order.
    pub(super) fn move_to_end(&mut self, messages: &[u32]) {
        let mut moved: BTreeSet<u32> = messages.iter().copied().filter(|&message| self.has(message)).collect();
        self.order.retain(|message| !moved.contains(message));
        self.order.extend(messages.iter().filter(|message| moved.remove(message)));
    }

    /// Drops a message and all after it. Like Gemini CLI, it drops every message if that one is not present.
    pub(super) fn rewind_to(&mut self, message: u32) {
        self.truncate(self.order.iter().rposition(|&present| present == message).unwrap_or(0));
    }

    pub(super) fn truncate(&mut self, length: usize) {
        for message in self.order.drain(length..) {
            self.is_present[message as usize] = false;
        }
    }
}
