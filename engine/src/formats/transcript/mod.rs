//! Reads stored sessions: what was said in them, what is wrong with them, and the edit that would repair them.
//!
//! To find damage, the [`Examiner`] streams a transcript once into the agent's [`Outline`], which keeps a few numbers
//! for each record and none of its text. An [`Edit`] is therefore a list of byte ranges to keep, with new bytes between
//! them. Nothing here applies an edit.

mod chain;
mod content;
mod diagnosis;
mod difference;
mod edit;
mod examiner;
mod format;
mod images;
mod message;
mod outline;
mod passage;
mod reply;
mod revision;
mod rewind;
mod salvage;
mod sections;
mod splitter;
mod tally;
mod turn_starts;
mod versions;

pub use chain::{Chain, CutBack, Link};
pub use content::MessageDigest;
pub(crate) use content::MessageHasher;
pub use diagnosis::{Base, Diagnosis, Effect, Finding, Incomplete, Mode};
pub use difference::{Difference, Reading, continues, difference};
pub use edit::{Edit, Piece, Statement};
pub(crate) use edit::{Replacement, push_piece};
pub use examiner::Examiner;
pub(crate) use format::keep_first;
pub use format::{About, Format};
pub(crate) use images::{REMOVED_IMAGE_TEXT, media_type_of, visit_blocks};
pub(crate) use message::text_of;
pub use message::{Message, Role};
pub use outline::{Damage, FoldingOutline, Outline, Record, Repair, TextLine};
pub use passage::{Body, Passage, PassageKind};
pub(crate) use passage::{emit_blocks, emit_message};
pub use reply::{LastMessage, TurnFinder};
pub use revision::Revision;
pub use rewind::{NoRewind, Rewind};
pub(crate) use rewind::{drops_turns, rewind_by_truncating};
pub use sections::{Heading, Paragraph, Section, Sections};
pub use splitter::LineTooLong;
pub use tally::{NoTally, Tally};
pub use turn_starts::{TurnStart, TurnStarts};
pub(crate) use versions::is_later_major;
