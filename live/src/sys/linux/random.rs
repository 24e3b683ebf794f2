//! Random bytes from the kernel.

use std::io;

use rustix::rand::{GetRandomFlags, getrandom};

/// Fills a buffer of at most 256 bytes, which the kernel always does whole.
pub(crate) fn fill_random(bytes: &mut [u8]) -> io::Result<()> {
    debug_assert!(bytes.len() <= 256, "a longer request may be filled only in part");
    getrandom(bytes, GetRandomFlags::empty())?;
    Ok(())
}
