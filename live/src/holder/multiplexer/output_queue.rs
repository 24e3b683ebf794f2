//! The bytes that a client has yet to take.

/// An empty queue keeps no more room than this, so that an idle pane does not hold on to a redraw's.
const KEPT_CAPACITY: usize = 32 * 1024;

/// A terminal takes a few kilobytes at a time, so what it has taken is cut off the front only now and then.
#[derive(Default)]
pub(super) struct OutputQueue {
    bytes: Vec<u8>,
    taken: usize,
}

impl OutputQueue {
    pub(super) fn waiting(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Like [`Self::push`], without a second copy of what may be a whole scrollback.
    pub(super) fn push_large(&mut self, mut bytes: Vec<u8>) {
        bytes.splice(..0, self.waiting().iter().copied());
        *self = Self { bytes, taken: 0 };
    }

    pub(super) fn take(&mut self, count: usize) {
        self.taken = self.bytes.len().min(self.taken + count);
        if self.taken >= self.waiting().len() {
            self.bytes.drain(..self.taken);
            self.taken = 0;
        }
        if self.bytes.is_empty() {
            self.bytes.shrink_to(KEPT_CAPACITY);
        }
    }
}
