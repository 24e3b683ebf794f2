//! The file work of describing, diagnosing and changing stored sessions.
//!
//! A [`Transcript`] is what an agent loads when it resumes a session. The engine says what is wrong with one and what
//! to write. This module reads the bytes and makes the change, with a backup and a way to undo it.

mod change_log;
mod context;
mod description;
mod editor;
mod erasing;
mod examination;
mod forks;
mod history;
mod locate;
mod message_counter;
mod plan;
mod put_back;
mod records;
mod repair;
mod replies;
mod rewind;
mod row_change;
mod screen_index;
mod staging;
mod transcript;
mod undo;
mod visits;
mod writers;

pub(crate) use change_log::Edited;
pub use context::context_of;
pub use description::Description;
pub use editor::{Operation, TranscriptEditor};
pub(crate) use erasing::{erase_backups_of, erase_changes};
pub(crate) use examination::ExaminerWriter;
pub(crate) use forks::Ancestor;
pub(crate) use history::History;
pub use locate::locate;
pub(crate) use message_counter::{Count, MessageCounter};
pub(crate) use put_back::{NewFile, move_to_backup};
pub(crate) use records::JSON_DEPTH;
pub use replies::StoredReply;
pub(crate) use staging::FileVersion;
pub use transcript::Transcript;
pub(crate) use transcript::{place_to_resume_from, reads_only_own_folder};
pub use undo::Undone;
pub(crate) use writers::Writers;
