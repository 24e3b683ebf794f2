//! The flags of the kitty keyboard protocol. Each of a terminal's two screens has its own stack of them.

const MAX_PUSHED: usize = 16;

#[derive(Default)]
pub(super) struct KeyboardFlags {
    /// The flags that apply while nothing is pushed.
    base: u16,
    pushed: Vec<u16>,
}

impl KeyboardFlags {
    pub(super) fn current(&self) -> u16 {
        self.pushed.last().copied().unwrap_or(self.base)
    }

    /// On a full stack, the top is replaced.
    pub(super) fn push(&mut self, flags: u16) {
        self.pushed.truncate(MAX_PUSHED - 1);
        self.pushed.push(flags);
    }

    pub(super) fn pop(&mut self, count: u16) {
        self.pushed.truncate(self.pushed.len().saturating_sub(count.into()));
    }

    /// The protocol's mode 2 adds these flags, 3 removes them, and any other replaces the current ones.
    pub(super) fn change(&mut self, flags: u16, mode: u16) {
        let current = self.pushed.last_mut().unwrap_or(&mut self.base);
        match mode {
            2 => *current |= flags,
            3 => *current &= !flags,
            _ => *current = flags,
        }
    }

    /// The sequences that give this stack to a terminal that has no flags set.
    pub(super) fn sequences_to_set(&self) -> String {
        let mut sequences = String::new();
        if self.base != 0 {
            sequences += &format!("\x1b[={};1u", self.base);
        }
        for flags in &self.pushed {
            sequences += &format!("\x1b[>{flags}u");
        }
        sequences
    }

    /// The sequences that undo [`Self::sequences_to_set`].
    pub(super) fn sequences_to_reset(&self) -> String {
        let mut sequences = "\x1b[<u".repeat(self.pushed.len());
        if self.base != 0 {
            sequences += "\x1b[=0;1u";
        }
        sequences
    }
}
