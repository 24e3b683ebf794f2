//! Output that only scrolls by. It is kept undrawn, since most of it has left the screen before anyone looks.
//!
//! Output is called plain if it is text, colours and erasing within a row. Such output leaves the cursor on its row or
//! moves it down, so a line of it that has scrolled off affects nothing but the current colours.

use memchr::{memchr, memchr_iter, memmem};

pub(super) const ESCAPE: u8 = 0x1b;
pub(super) const LINE_END: &[u8] = b"\r\n";
/// A sequence with more is not plain.
const MAX_PARAMETER_BYTES: usize = 64;
/// `ESC [` and the final letter.
const BYTES_AROUND_PARAMETERS: usize = 3;

enum Sequence {
    Plain { length: usize },
    Unfinished,
    Other,
}

/// Classifies the escape sequence that `bytes` start with.
fn classify(bytes: &[u8]) -> Sequence {
    let rest = match bytes {
        [_escape] => return Sequence::Unfinished,
        [_escape, b'[', rest @ ..] => rest,
        _ => return Sequence::Other,
    };
    let parameters = rest.iter().take(MAX_PARAMETER_BYTES).take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b';'));
    let parameter_bytes = parameters.count();
    match rest.get(parameter_bytes) {
        // `m` sets colours, and `K` erases within the row.
        Some(b'm' | b'K') => Sequence::Plain { length: parameter_bytes + BYTES_AROUND_PARAMETERS },
        Some(_) => Sequence::Other,
        None => Sequence::Unfinished,
    }
}

/// How many bytes at the start are plain output.
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    let mut offset = 0;
    while let Some(text_length) = memchr(ESCAPE, &bytes[offset..]) {
        offset += text_length;
        let Sequence::Plain { length } = classify(&bytes[offset..]) else { return offset };
        offset += length;
    }
    bytes.len()
}

/// A backlog begins outside any escape sequence, with the cursor on the row where a line end scrolls.
#[derive(Default)]
pub(super) struct Backlog {
    bytes: Vec<u8>,
    /// How many bytes at the start are known to be plain.
    plain_bytes: usize,
}

impl Backlog {
    /// Adds output, and returns whether all of the backlog may still be plain.
    pub(super) fn push(&mut self, output: &[u8]) -> bool {
        self.bytes.extend_from_slice(output);
        self.plain_bytes += plain_length(&self.bytes[self.plain_bytes..]);
        let rest = &self.bytes[self.plain_bytes..];
        rest.is_empty() || matches!(classify(rest), Sequence::Unfinished)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Drops the lines that later ones push off a screen of `rows`. Returns the sequences that must be drawn in their
    /// place, to leave the same colours set.
    pub(super) fn drop_scrolled_off(&mut self, rows: u16) -> Vec<u8> {
        let mut line_ends_from_last = memmem::rfind_iter(&self.bytes[..self.plain_bytes], LINE_END);
        let Some(cut) = line_ends_from_last.nth(rows.into()) else { return Vec::new() };
        let colours = sequences_since_reset(&self.bytes[..cut]);
        self.bytes.drain(..cut);
        self.plain_bytes -= cut;
        colours
    }
}

/// The escape sequences of some plain output, from the last one that resets the colours.
fn sequences_since_reset(output: &[u8]) -> Vec<u8> {
    let mut sequences = Vec::new();
    for start in memchr_iter(ESCAPE, output).rev() {
        let Sequence::Plain { length } = classify(&output[start..]) else { continue };
        let sequence = &output[start..start + length];
        sequences.push(sequence);
        if matches!(sequence, b"\x1b[0m" | b"\x1b[m") {
            break;
        }
    }
    sequences.reverse();
    sequences.concat()
}
