//! The buffer for reading a file in bulk.

use std::ops::{Deref, DerefMut};

const PAGE_BYTES: usize = 4096;

/// A read buffer that starts on a page boundary.
///
/// malloc returns an address just past a boundary, and on AMD's Zen 3 the kernel copies to such an address four
/// times slower.
pub struct Chunk {
    memory: Vec<u8>,
    /// The index in `memory` of the first page boundary.
    start: usize,
}

impl Chunk {
    pub fn new(length: usize) -> Self {
        let mut memory = vec![0; length + PAGE_BYTES];
        let address = memory.as_ptr().addr();
        let start = address.next_multiple_of(PAGE_BYTES) - address;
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
