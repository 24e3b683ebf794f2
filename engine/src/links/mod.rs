//! Finds sessions that wrote the same file at about the same time. Such a pair is a hint, never a fact.
//!
//! A write first waits in `workspaces` until its git worktree is known. It then enters the `index`, which compares it
//! with other agents' writes to that file. `conflicts` reads the same index for files that two running panes write.

mod conflicts;
mod gate;
mod index;
mod pairs;
mod state;
mod workspaces;

pub use gate::Gate;
pub use index::{HORIZON, WINDOW};
pub(crate) use pairs::Matches;
pub(crate) use state::{Intake, Links};
pub(crate) use workspaces::SeenWrite;

pub use crate::model::links::{Conflict, Match, Worktree};
