//! Whole lines, from bytes that arrive cut anywhere.

use memchr::memchr_iter;

/// A longer line is not held.
pub const MAX_LINE_BYTES: usize = 64 << 20;

pub struct Line<'a> {
    /// Without the LF. `None` for a line past the limit.
    pub bytes: Option<&'a [u8]>,
    /// From 1.
    pub number: u64,
    pub start: u64,
    /// After the LF, if there is one.
    pub end: u64,
}

impl<'a> Line<'a> {
    /// Without a byte-order mark, or the white space around it.
    pub fn content(&self) -> Option<&'a [u8]> {
        let mut content = without_bom(self.bytes?);
        while let [b' ' | b'\t' | b'\r', rest @ ..] | [rest @ .., b' ' | b'\t' | b'\r'] = content {
            content = rest;
        }
        Some(content)
    }
}

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    start: u64,
    fed: u64,
    count: u64,
}

impl Lines {
    /// For reading that starts at a line in mid-file.
    pub fn starting_at(offset: u64) -> Self {
        Self { start: offset, fed: offset, ..Self::default() }
    }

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

    pub fn fed(&self) -> u64 {
        self.fed
    }

    /// Where the line that is not yet whole starts.
    pub fn whole(&self) -> u64 {
        self.start
    }

    fn fits(&self) -> bool {
        self.fed - self.start <= MAX_LINE_BYTES as u64
    }

    fn hold(&mut self, bytes: &[u8]) {
        self.fed += bytes.len() as u64;
        if self.fits() { self.partial.extend_from_slice(bytes) } else { self.partial = Vec::new() }
    }

    fn end_line(&mut self, last: &[u8], terminator: u64, visit: &mut impl FnMut(Line)) {
        let bytes = if self.fed == self.start {
            self.fed += last.len() as u64;
            last
        } else {
            self.hold(last);
            &self.partial
        };
        let (bytes, end) = (self.fits().then_some(bytes), self.fed + terminator);
        self.count += 1;
        visit(Line { bytes, number: self.count, start: self.start, end });
        (self.start, self.fed) = (end, end);
        self.partial.clear();
    }
}

/// Editors on Windows put a byte-order mark before JSON, which serde_json refuses.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
