//! Reading a session that an earlier version of its agent has stored as one JSON document.

use std::io::{self, Cursor, Read};

use camino::Utf8Path;
use paneward_engine::agents::{self, Store};
use paneward_engine::json::DocumentLines;

const READ_BYTES: usize = 64 * 1024;

/// Such a file is read as JSON lines. Their offsets are not the file's, so it is never followed, copied or edited.
pub(crate) fn is_document(path: &Utf8Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    agents::profiles().any(|(_, agent)| matches!(agent.store(), Store::Files(layout) if layout.is_document(name)))
}

pub(super) struct DocumentReader<R> {
    document: R,
    converter: DocumentLines,
    /// What has been converted, and how much of it has been read.
    lines: Cursor<Vec<u8>>,
}

impl<R> DocumentReader<R> {
    pub(super) fn new(document: R) -> Self {
        Self { document, converter: DocumentLines::default(), lines: Cursor::default() }
    }
}

impl<R: Read> Read for DocumentReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.lines.position() == self.lines.get_ref().len() as u64 {
            let mut chunk = vec![0; READ_BYTES];
            let length = self.document.read(&mut chunk)?;
            if length == 0 {
                return Ok(0);
            }
            self.lines = Cursor::default();
            self.converter.feed(&chunk[..length], self.lines.get_mut());
        }
        self.lines.read(buffer)
    }
}
