//! Splits bytes that arrive in arbitrary pieces into whole lines.

use memchr::memchr_iter;

/// A longer line is reported without its bytes.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// One line, and where it is in its stream.
pub struct Line<'a> {
    /// The line without its LF. `None` if it is longer than [`MAX_LINE_BYTES`].
    pub bytes: Option<&'a [u8]>,
    /// Lines are numbered from 1.
    pub number: u64,
    /// The offset of the line's first byte.
    pub start: u64,
    /// The offset after the line's LF or, without one, after its last byte.
    pub end: u64,
}

impl<'a> Line<'a> {
    /// The line without a byte-order mark or surrounding white space.
    pub fn content(&self) -> Option<&'a [u8]> {
        let mut content = without_bom(self.bytes?);
        while let [b' ' | b'\t' | b'\r', rest @ ..] = content {
            content = rest;
        }
        while let [rest @ .., b' ' | b'\t' | b'\r'] = content {
            content = rest;
        }
        Some(content)
    }
}

/// Splits one stream into [`Line`]s. It holds only the line that is not finished yet.
#[derive(Default)]
pub struct Lines {
    /// What has arrived of the unfinished line.
    partial: Vec<u8>,
    /// The offset at which the unfinished line starts.
    start: u64,
    /// The offset after the last byte that was fed.
    fed: u64,
    /// How many lines have been visited.
    count: u64,
}

impl Lines {
    /// Splits a file from the line that starts at `offset`.
    pub fn starting_at(offset: u64) -> Self {
        Self { start: offset, fed: offset, ..Self::default() }
    }

    /// Visits each line that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], visit: &mut impl FnMut(Line)) {
        let mut from = 0;
        for end in memchr_iter(b'\n', bytes) {
            self.end_line(&bytes[from..end], 1, visit);
            from = end + 1;
        }
        self.hold(&bytes[from..]);
    }

    /// Takes a last line that has no LF.
    pub fn finish(&mut self, visit: &mut impl FnMut(Line)) {
        if self.fed > self.start {
            self.end_line(&[], 0, visit);
        }
    }

    /// The offset after the last byte that was fed.
    pub fn fed(&self) -> u64 {
        self.fed
    }

    /// Where the line that is not yet whole starts.
    pub fn whole(&self) -> u64 {
        self.start
    }

    /// The number of the unfinished line, if that is too long already.
    pub fn unfinished_overlong_line(&self) -> Option<u64> {
        (!self.fits()).then_some(self.count + 1)
    }

    /// Whether the unfinished line is still within [`MAX_LINE_BYTES`].
    fn fits(&self) -> bool {
        self.fed - self.start <= MAX_LINE_BYTES as u64
    }

    /// Adds bytes to the unfinished line, or frees its buffer once the line is too long.
    fn hold(&mut self, bytes: &[u8]) {
        self.fed += bytes.len() as u64;
        if self.fits() {
            self.partial.extend_from_slice(bytes);
        } else {
            self.partial = Vec::new();
        }
    }

    /// Visits the unfinished line. `last_piece` is the rest of the line, and `line_end_bytes` the length of its LF.
    fn end_line(&mut self, last_piece: &[u8], line_end_bytes: u64, visit: &mut impl FnMut(Line)) {
        // A line that arrives in one piece is not copied.
        let bytes = if self.fed == self.start {
            self.fed += last_piece.len() as u64;
            last_piece
        } else {
            self.hold(last_piece);
            &self.partial
        };
        let bytes = if self.fits() { Some(bytes) } else { None };
        let end = self.fed + line_end_bytes;
        self.count += 1;
        visit(Line { bytes, number: self.count, start: self.start, end });
        self.start = end;
        self.fed = end;
        self.partial.clear();
    }
}

/// Strips the byte-order mark that editors on Windows put before JSON, and that serde_json refuses.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
