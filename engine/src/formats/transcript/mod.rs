//! Transcript algebra: what is wrong with a stored conversation, and the edit that mends it.
//!
//! A transcript is streamed once into an [`Outline`], which keeps a few numbers for each record and none
//! of its text. An edit is therefore a list of byte ranges to keep, with new bytes between them.

mod diagnosis;
mod edit;
pub(crate) mod ordinals;
mod records;
mod reply;
pub(crate) mod rows;
pub(crate) mod sequence;
mod summary;
pub(crate) mod tree;
mod turn_starts;

pub use diagnosis::{Base, Diagnosis, Effect, Finding, Incomplete, Mode};
pub use edit::{Edit, NoRewind, Piece, Rewind, Statement};
pub use records::{Examiner, LineTooLong};
pub use reply::{LastMessage, TurnFinder};
pub use summary::{About, Keyword, Role, Said};
pub(crate) use summary::{first_of, text_of};
pub use turn_starts::{TurnStart, TurnStarts};

pub use crate::model::{Messages, TurnPosition};

use crate::json::Json;
use crate::model::SessionId;
use records::{Damage, Record};

/// What an agent's records say, beyond where its turns begin and end.
pub trait Format: Sync {
    /// Whether this is a record of its transcript, and not of another's or a part of one.
    fn owns(&self, record: Json) -> bool;

    fn outline(&self) -> Box<dyn Outline>;

    /// What a record adds to the conversation.
    fn said<'a>(&self, record: Json<'a>) -> Option<Said<'a>>;

    /// Notes what a record, or the conversation's metadata, says about the conversation.
    fn describe(&self, record: Json, about: &mut About);

    fn allows_nan(&self) -> bool {
        false
    }
}

/// The structure of one transcript, built up in the order of its file.
pub trait Outline: Send {
    fn record(&mut self, record: &Record);

    /// Comes before any records that are salvaged from that line.
    fn damage(&mut self, damage: &Damage);

    /// `length` is that of the file.
    fn diagnose(&self, length: u64) -> Diagnosis;

    /// Mends all that can be mended. `session` is the id that the file's name gives.
    fn repair(&self, length: u64, session: Option<&SessionId>) -> Edit;

    /// Keeps the first `keep` turns, or else those before the first fault. `None` if nothing would change.
    fn rewind(&self, length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind>;
}
