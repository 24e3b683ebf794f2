//! Feeds output to the emulator through the vte crate's parser.
//!
//! A read may end within a sequence or a character. A terminal that attaches at that moment needs the first part too, so
//! it is kept here.

use alacritty_terminal::vte;
use memchr::memrchr;

use super::emulator::Emulator;

const ESCAPE: u8 = 0x1b;
/// vte buffers a control string. The rest of one that has run this long, such as a picture, is ignored.
const MAX_SEQUENCE_BYTES: usize = 64 * 1024;
/// Begins a control string that means nothing, and ends as any other does.
const IGNORED_STRING: &[u8] = b"\x1b]_";
const MAX_CHARACTER_BYTES: usize = 4;

#[derive(Default)]
pub(super) struct Parser {
    vte: vte::Parser,
    /// The start of a sequence, and then the start of a character.
    unfinished: Vec<u8>,
    /// How many bytes at the end of `unfinished` are that character's. vte has not had them: it can lose the byte after a
    /// character that it gets in two parts.
    cut_bytes: usize,
}

impl Parser {
    pub(super) fn is_in_sequence(&self) -> bool {
        self.unfinished.len() > self.cut_bytes
    }

    pub(super) fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    pub(super) fn feed(&mut self, emulator: &mut Emulator, output: &[u8]) {
        let joined;
        let mut output = output;
        if self.cut_bytes > 0 {
            joined = [&self.unfinished.split_off(self.unfinished.len() - self.cut_bytes), output].concat();
            output = &joined;
        }
        self.cut_bytes = cut_character_length(output);
        let (whole, cut) = output.split_at(output.len() - self.cut_bytes);
        self.feed_whole_characters(emulator, whole);
        self.unfinished.extend_from_slice(cut);
        emulator.flush_text();
    }

    /// vte does not show its state. But an escape always begins a sequence, and the emulator notes when one has ended.
    fn feed_whole_characters(&mut self, emulator: &mut Emulator, mut output: &[u8]) {
        if let Some(last_escape) = memrchr(ESCAPE, output) {
            self.vte.advance(emulator, &output[..=last_escape]);
            emulator.is_in_sequence = true;
            self.unfinished.clear();
            self.unfinished.push(ESCAPE);
            output = &output[last_escape + 1..];
        }
        self.vte.advance(emulator, output);

        if !emulator.is_in_sequence {
            self.unfinished.clear();
        } else if self.unfinished.len() + output.len() > MAX_SEQUENCE_BYTES {
            self.feed_whole_characters(emulator, IGNORED_STRING);
        } else {
            // A control character within a sequence has had its effect already.
            self.unfinished.extend(output.iter().filter(|byte| !byte.is_ascii_control()));
        }
    }
}

/// How many bytes at the end are the start of a character.
fn cut_character_length(output: &[u8]) -> usize {
    let end = &output[output.len().saturating_sub(MAX_CHARACTER_BYTES - 1)..];
    let Some(last) = end.utf8_chunks().last() else { return 0 };
    match str::from_utf8(last.invalid()) {
        Err(error) if error.error_len().is_none() => last.invalid().len(),
        _ => 0,
    }
}
