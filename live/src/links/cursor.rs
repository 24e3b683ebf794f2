//! How far a source of file writes has been read, and what one read of it came to.

use paneward_engine::Write;

/// Receives writes as they are read.
pub(super) type WriteSink<'a> = &'a mut dyn FnMut(Vec<Write>);

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Cursor {
    /// A byte offset in a log, or the position of the last row that was read.
    pub position: i64,
    /// A log's inode, or a hash of the sizes and times of a database's files.
    pub identity: i64,
}

#[derive(Default)]
pub(crate) struct ReadOutcome {
    /// The source's cursor has changed, and should be saved.
    pub has_moved: bool,
    /// Records that may have held a write, and are damaged or too large.
    pub unreadable_records: u64,
    /// How much of a log was passed over because it lay beyond the reader's reach.
    pub skipped_bytes: u64,
}
