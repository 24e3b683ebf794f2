//! Counts the messages of a transcript that only grows, at the cost of what was appended.

use super::content::MessageDigest;
use super::diagnosis::Diagnosis;
use super::outline::{FoldingOutline, Repair};
use super::splitter::{Found, LineTooLong, Splitter};

/// Why a [`Tally`] has no count.
#[derive(Debug, PartialEq)]
pub enum NoTally {
    LineTooLong(LineTooLong),
    /// A record depends on one that was folded. The transcript must be read again, with a wider window.
    NeedsFoldedRecords,
}

/// Like an examiner with digests, for counting alone.
pub struct Tally {
    splitter: Splitter,
    outline: Box<dyn FoldingOutline>,
    window: usize,
}

impl Tally {
    /// `None` for an agent that does not only append. See [`Self::set_window`].
    pub fn new(agent: &'static dyn Repair, window: usize) -> Option<Self> {
        Some(Self { splitter: Splitter::new(agent, true), outline: agent.new_folding_outline()?, window })
    }

    /// Records are folded at the start of a turn, once there are this many.
    pub fn set_window(&mut self, window: usize) {
        self.window = window;
    }

    /// Takes the next bytes of the transcript, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.splitter.feed(bytes, &mut |found| match found {
            Found::Record(record) => self.outline.add_record(record, self.window),
            Found::Damage(damage) => self.outline.add_damage(damage),
            Found::Text(line) => self.outline.add_text_line(line),
        });
    }

    /// How many bytes have been fed.
    pub fn fed(&self) -> u64 {
        self.splitter.fed()
    }

    /// The digests of the messages that were fed since the last call.
    pub fn take_digests(&mut self) -> Vec<MessageDigest> {
        self.outline.take_digests()
    }

    /// See [`FoldingOutline::count`].
    pub fn count(&self) -> Result<Diagnosis, NoTally> {
        self.splitter.check_lines().map_err(NoTally::LineTooLong)?;
        self.outline.count(self.fed()).ok_or(NoTally::NeedsFoldedRecords)
    }
}
