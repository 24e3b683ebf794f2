//! paneward's own copies of the conversations that panes hold, and putting them back.
//!
//! Each conversation has a `folder` with its current copy, and any other versions of it. A copy is one `file` of
//! checksummed `frames`, and holds a *stream* of bytes for each of the agent's files, or for each table of its database.
//!
//! | Job | Files | Rows of a database |
//! |---|---|---|
//! | Finding what to copy | `sources` | `rows` |
//! | Telling how the store and the copy differ | `comparison` | `rows`, `row_deletions` |
//! | Copying, led by `syncing` | `file_sync` | `row_sync` |
//! | Putting back, led by `recovery` | `file_recovery` | `row_recovery` |

mod comparison;
mod file;
mod file_recovery;
mod file_sync;
mod folder;
mod forgetting;
mod frames;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod fuzzing;
mod listing;
mod manifest;
mod reading;
mod recovery;
mod retention;
mod row_deletions;
mod row_recovery;
mod row_sync;
mod rows;
mod sources;
mod syncing;
#[cfg(test)]
mod tests;
mod unpacking;
mod witness;

pub use folder::Version;
pub(crate) use folder::has_copy;
pub use forgetting::{Forgotten, forget, forget_all};
pub use listing::{CopySummary, Original, list};
pub(crate) use listing::{Usage, usage};
pub(crate) use reading::{CopiedSession, OpenCopy};
pub use recovery::{Recovered, Recovery, set_aside};
pub(crate) use retention::{note_use, prune};
pub(crate) use syncing::{Copier, Synced, retire};
pub use syncing::{follow_undo, sync_if_copied, sync_pane};
pub(crate) use witness::check_deletions;
