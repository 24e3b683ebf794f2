//! What an agent implements so that its transcripts can be diagnosed, repaired and rewound.

use std::ops::Range;

use super::content::MessageDigest;
use super::diagnosis::Diagnosis;
use super::edit::Edit;
use super::format::Format;
use super::rewind::{NoRewind, Rewind};
use super::turn_starts::TurnStart;
use crate::json::Json;
use crate::model::SessionId;

/// Makes the outlines of one agent's transcripts.
///
/// This capability is optional. Without it, the agent's messages are not counted, so a restore cannot be proven.
pub trait Repair: Format {
    /// Whether the transcript is lines of any kind, and not of JSON. Its outlines then get only [`TextLine`]s.
    fn is_plain_text(&self) -> bool {
        false
    }

    /// An outline that has seen no record yet.
    fn new_outline(&self) -> Box<dyn Outline>;

    /// For an agent that only appends to its transcript. Without it, each count reads the whole transcript.
    fn new_folding_outline(&self) -> Option<Box<dyn FoldingOutline>> {
        None
    }

    /// Whether a record of the session's files is known to hold no prompt, no work and no change to the history. The
    /// agent appends such records when it merely opens a session, and an undo may drop them.
    fn is_bookkeeping(&self, _record: Json) -> bool {
        false
    }
}

/// The structure of one transcript, built up in the order of its file. In each method, `length` is the file's.
pub trait Outline: Send {
    /// Adds the next record of the file.
    fn add_record(&mut self, record: &Record);

    fn add_text_line(&mut self, _line: &TextLine) {}

    /// Notes a damaged line. Any records that were salvaged from that line are added next.
    fn add_damage(&mut self, damage: &Damage);

    /// The ids of the messages that may be damaged, in a store that logs copies of them. Those copies are added next.
    fn suspect_messages(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The digests of the messages that have been added since the last call, in the order of the store, whether they
    /// are loaded or not. A message that the agent may still change is left out, with all after it.
    fn take_digests(&mut self) -> Vec<MessageDigest>;

    /// What is wrong with the records so far, and how many of their messages the agent would load.
    fn diagnose(&self, length: u64) -> Diagnosis;

    /// Plans the repair of all that can be repaired. `session` is the id that the file's name gives.
    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit;

    /// Plans to keep the first `keep` turns or, without `keep`, those before the first fault.
    /// `Ok(None)` if nothing would change.
    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind>;
}

/// An outline that only counts. It *folds* earlier turns into a few numbers, so that a count costs the same however
/// long the transcript is.
pub trait FoldingOutline: Send {
    /// Adds the next record. If that starts a turn, and `window` records are unfolded, those may be folded first.
    fn add_record(&mut self, record: &Record, window: usize);

    fn add_text_line(&mut self, _line: &TextLine) {}

    fn add_damage(&mut self, damage: &Damage);

    /// See [`Outline::take_digests`].
    fn take_digests(&mut self) -> Vec<MessageDigest>;

    /// A diagnosis with the counts, the base and the certainty that [`Outline::diagnose`] would give. It need not have
    /// every finding. `None` if the counts depend on a record that was folded.
    fn count(&self, length: u64) -> Option<Diagnosis>;
}

/// One JSON object of a transcript, and where it is in the file.
pub struct Record<'a> {
    pub(crate) json: Json<'a>,
    pub(crate) line: u32,
    /// The record's whole line without the LF or, if the record was salvaged, only the object.
    pub(crate) range: Range<u64>,
    /// The record shares its line with damage.
    pub(crate) is_salvaged: bool,
    /// Damage, or another record, comes before the record on its line.
    pub(crate) is_behind_damage: bool,
    /// The record's line starts with a byte-order mark.
    pub(crate) has_bom: bool,
    /// The record's line ends with CR LF.
    pub(crate) is_crlf: bool,
    /// If the record is a message, the outline is to keep its digest.
    pub(crate) wants_digest: bool,
    /// The offset in the file that spans within `json` count from.
    pub(super) origin: u64,
}

impl Record<'_> {
    /// Where one of this record's values is in the file.
    pub(crate) fn range_of(&self, value: Json) -> Range<u64> {
        in_file(self.origin, &value.span())
    }
}

/// Turns a span that counts from `origin` into offsets in the file.
pub(super) fn in_file(origin: u64, span: &Range<usize>) -> Range<u64> {
    origin + span.start as u64..origin + span.end as u64
}

/// One line of a transcript that [is plain text](Repair::is_plain_text).
pub struct TextLine<'a> {
    /// The line without its LF.
    pub(crate) bytes: &'a [u8],
    pub(crate) is_ended: bool,
    pub(crate) wants_digest: bool,
}

/// A line that is neither blank nor exactly one record.
#[derive(Clone)]
pub struct Damage {
    pub(crate) line: u32,
    /// The whole line, with its LF.
    pub(crate) range: Range<u64>,
    /// The whole records within the line, in order.
    pub(crate) salvaged: Vec<Range<u64>>,
    /// The offset of the first byte that is in no whole record, and is neither a NUL nor white space.
    pub(crate) first_fragment: Option<u64>,
    /// Without a line end, the agent's next record will be on this line too.
    pub(crate) has_line_end: bool,
}
