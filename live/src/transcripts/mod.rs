//! The file work of diagnosing, searching and changing stored sessions.
//!
//! A [`Transcript`] is what an agent loads when it resumes a session. The engine says what is wrong with one and what
//! to write. This module reads the bytes and makes the change, with a backup and a way to undo it.

mod change_log;
mod description;
mod editor;
mod examination;
mod forks;
mod locate;
mod message_counter;
mod plan;
mod records;
mod repair;
mod replies;
mod rewind;
mod row_change;
mod screen_index;
mod search;
mod staging;
mod transcript;
mod undo;
mod visits;
mod writers;

pub use description::Description;
pub use editor::{Operation, TranscriptEditor};
pub use locate::locate;
pub(crate) use message_counter::MessageCounter;
pub use search::{Filter, Progress, search};
pub use transcript::Transcript;
pub use undo::Undone;
pub(crate) use writers::Writers;
