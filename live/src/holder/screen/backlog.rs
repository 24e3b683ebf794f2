//! Plain output that has yet to be drawn. Most of a flood leaves the scrollback before anyone looks, and is skipped.
//!
//! Output is called plain if it is text, colours and erasing within a row. Such output leaves the cursor on its row or
//! moves it down, so a line of it that has left the scrollback affects nothing but the current colours.

use std::collections::VecDeque;

use memchr::{memchr_iter, memchr3};

const ESCAPE: u8 = 0x1b;
/// These two switch between character sets.
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// A sequence with more is not plain.
const MAX_PARAMETER_BYTES: usize = 64;
/// `ESC [` and the final letter.
const BYTES_AROUND_PARAMETERS: usize = 3;
/// Output is gathered into blocks of about this size, each of which is skipped or drawn as a whole.
const BLOCK_BYTES: usize = if cfg!(test) { 64 } else { 16 * 1024 };
/// Past this, the oldest blocks are drawn.
const MAX_BYTES: usize = 2 << 20;

enum Sequence {
    Plain { length: usize },
    Unfinished,
    Other,
}

/// Classifies the control sequence that `bytes` start with.
fn classify(bytes: &[u8]) -> Sequence {
    let rest = match bytes {
        [ESCAPE] => return Sequence::Unfinished,
        [ESCAPE, b'[', rest @ ..] => rest,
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
fn plain_length(bytes: &[u8]) -> usize {
    let mut offset = 0;
    while let Some(text_length) = memchr3(ESCAPE, SHIFT_OUT, SHIFT_IN, &bytes[offset..]) {
        offset += text_length;
        let Sequence::Plain { length } = classify(&bytes[offset..]) else { return offset };
        offset += length;
    }
    bytes.len()
}

/// Plain output that begins and ends outside any sequence.
struct Block {
    bytes: Box<[u8]>,
    lines: usize,
}

/// A backlog begins outside any sequence, while a line end on the last row scrolls the whole screen.
#[derive(Default)]
pub(super) struct Backlog {
    blocks: VecDeque<Block>,
    /// The totals of `blocks`.
    bytes: usize,
    lines: usize,
    /// The output after the last block, and how much of that is known to be plain.
    latest: Vec<u8>,
    plain_bytes: usize,
}

impl Backlog {
    /// Adds output, and returns whether all of the backlog may still be plain.
    pub(super) fn push(&mut self, output: &[u8]) -> bool {
        self.latest.extend_from_slice(output);
        self.plain_bytes += plain_length(&self.latest[self.plain_bytes..]);
        if self.plain_bytes >= BLOCK_BYTES {
            self.close_block();
        }
        let rest = &self.latest[self.plain_bytes..];
        rest.is_empty() || matches!(classify(rest), Sequence::Unfinished)
    }

    fn close_block(&mut self) {
        let bytes: Box<[u8]> = self.latest[..self.plain_bytes].into();
        self.latest.drain(..self.plain_bytes);
        self.plain_bytes = 0;
        // A line feed alone keeps the column, which skipped text would have changed.
        let lines = memchr_iter(b'\n', &bytes).filter(|&end| bytes[..end].ends_with(b"\r")).count();
        self.bytes += bytes.len();
        self.lines += lines;
        self.blocks.push_back(Block { bytes, lines });
    }

    fn take_oldest(&mut self) -> Option<Box<[u8]>> {
        let block = self.blocks.pop_front()?;
        self.bytes -= block.bytes.len();
        self.lines -= block.lines;
        Some(block.bytes)
    }

    /// Drops the oldest block if more than `lines` follow it. Returns the sequences that must be drawn in its place, to
    /// leave the same colours set.
    pub(super) fn skip_oldest(&mut self, lines: usize) -> Option<Vec<u8>> {
        if self.lines - self.blocks.front()?.lines <= lines {
            return None;
        }
        Some(sequences_since_reset(&self.take_oldest()?))
    }

    /// The oldest block, while the backlog is over its limit.
    pub(super) fn take_excess(&mut self) -> Option<Box<[u8]>> {
        if self.bytes > MAX_BYTES { self.take_oldest() } else { None }
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Vec<u8>> + use<> {
        let Self { blocks, latest, .. } = std::mem::take(self);
        blocks.into_iter().map(|block| block.bytes.into_vec()).chain([latest])
    }
}

/// The sequences of some plain output, from the last one that resets the colours.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_skipped_once_enough_follow_and_text_without_lines_is_handed_back() {
        let mut backlog = Backlog::default();
        let line = format!("\x1b[1m\x1b[m\x1b[31m{}\r\n", "x".repeat(BLOCK_BYTES));
        for _ in 0..3 {
            assert!(backlog.push(line.as_bytes()));
        }
        assert_eq!(backlog.skip_oldest(2), None);
        assert_eq!(backlog.skip_oldest(1).as_deref(), Some(&b"\x1b[m\x1b[31m"[..]));
        assert_eq!(backlog.take_excess(), None);
        assert!(backlog.push(&vec![b'x'; MAX_BYTES]));
        assert_eq!(backlog.take_excess().as_deref(), Some(line.as_bytes()));
    }
}
