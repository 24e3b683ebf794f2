//! The search index. It is disposable: whatever it lacks, or cannot be trusted for, is read from the conversations.
//!
//! It is a directory of `segment`s, each for about 128 MiB of conversations. A segment is written once and never
//! changed, so a search needs no lock, an update that is killed loses only the segments in hand, any damage shows, and
//! a conversation is erased by deleting the segments that have it.

mod building;
mod directory;
mod segment;
mod update;
mod view;

pub use directory::forget;
pub use update::{IndexReport, Upkeep, update_index};
pub(super) use view::Index;
