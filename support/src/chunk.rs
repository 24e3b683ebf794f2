//! The buffer for reading a file in bulk.

use std::ops::{Deref, DerefMut};

/// Room for one read. It starts at a page, because on AMD's Zen 3 the kernel copies four times slower to an address
/// just past one, which is what malloc gives.
pub struct Chunk {
    memory: Vec<u8>,
    start: usize,
}

impl Chunk {
    pub fn new(length: usize) -> Self {
        const PAGE_BYTES: usize = 4096;
        let mut memory = vec![0; length + PAGE_BYTES];
        let start = memory.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        memory.truncate(start + length);
        Self { memory, start }
    }
}

impl Deref for Chunk {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..]
    }
}

impl DerefMut for Chunk {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }
}
