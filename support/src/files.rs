//! Opening a file without blocking on it, and replacing one so that a crash leaves either the old or the new.

mod atomic;
mod reading;

pub use atomic::{AtomicFile, write_atomically};
pub use reading::{
    entries, open_input, open_regular, open_regular_with, read_regular, read_small, refuse_special_file,
};
