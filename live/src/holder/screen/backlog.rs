//! Output that only scrolls by. It waits undrawn, since most of it is gone before anyone looks.

use memchr::{memchr, memchr_iter, memmem};

const ESCAPE: u8 = 0x1b;
pub(super) const LINE_END: &[u8] = b"\r\n";
/// A sequence with more is drawn at once.
const MAX_PARAMETER_BYTES: usize = 64;

enum Sequence {
    /// It sets colours or erases within the cursor's row, and has this length.
    Plain(usize),
    Unfinished,
    Other,
}

/// Of the sequence that `bytes` start with.
fn classify(bytes: &[u8]) -> Sequence {
    let parameters = match bytes {
        [_] => return Sequence::Unfinished,
        [_, b'[', parameters @ ..] => parameters,
        _ => return Sequence::Other,
    };
    let length = parameters.iter().take(MAX_PARAMETER_BYTES).take_while(|byte| matches!(byte, b'0'..=b';')).count();
    match parameters.get(length) {
        Some(b'm' | b'K') => Sequence::Plain(length + 3),
        Some(_) => Sequence::Other,
        None => Sequence::Unfinished,
    }
}

/// How much of `bytes` is text and whole plain sequences, which leave the cursor on its row or move it down.
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(text) = memchr(ESCAPE, &bytes[length..]) {
        length += text;
        let Sequence::Plain(sequence) = classify(&bytes[length..]) else { return length };
        length += sequence;
    }
    bytes.len()
}

/// It starts outside any sequence, with the cursor on the row where a line end scrolls.
#[derive(Default)]
pub(super) struct Backlog {
    bytes: Vec<u8>,
    plain: usize,
}

impl Backlog {
    /// Says whether all of it can still wait.
    pub(super) fn push(&mut self, output: &[u8]) -> bool {
        self.bytes.extend_from_slice(output);
        self.plain += plain_length(&self.bytes[self.plain..]);
        self.plain == self.bytes.len() || matches!(classify(&self.bytes[self.plain..]), Sequence::Unfinished)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Drops the lines that later ones push off `rows` rows, and returns the sequences that set their last colours.
    pub(super) fn skip(&mut self, rows: u16) -> Vec<u8> {
        let Some(cut) = memmem::rfind_iter(&self.bytes[..self.plain], LINE_END).nth(rows.into()) else {
            return Vec::new();
        };
        let mut latest_first = Vec::new();
        for at in memchr_iter(ESCAPE, &self.bytes[..cut]).rev() {
            let Sequence::Plain(length) = classify(&self.bytes[at..]) else { continue };
            let sequence = &self.bytes[at..at + length];
            latest_first.push(sequence);
            if matches!(sequence, b"\x1b[0m" | b"\x1b[m") {
                break;
            }
        }
        let colours = latest_first.into_iter().rev().flatten().copied().collect();
        self.bytes.drain(..cut);
        self.plain -= cut;
        colours
    }
}
