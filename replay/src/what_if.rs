//! Replays a recording with some events dropped or moved.
//!
//! Recorded answers fit only the requests that were made then. So a what-if stands in for the daemon: it makes the
//! ticks that the engine asks for, fits each recorded answer to the request that is in force now, and answers any other
//! request from what the recording shows of the world at that time. Without changes, it decides what the recording did.
//!
//! | Module | Job |
//! |---|---|
//! | `changes` | What the user has asked to change |
//! | `topics` | What an event or a request is about |
//! | `recording` | The recording in memory, with what it shows of logs, folders and requests |
//! | `run` | Which event comes next |
//! | `answers`, `logs`, `folders`, `counts` | Standing in for the daemon's workers |
//! | `difference` | Comparing decisions, whatever their times |
//! | `telling` | The `replay` command's side |

mod answers;
mod changes;
mod counts;
mod difference;
mod folders;
mod logs;
mod recording;
mod run;
mod telling;
mod topics;

pub use changes::{Changes, Shift};
pub(crate) use difference::pair_up;
pub(crate) use recording::Recording;
pub(crate) use run::{Progress, Run};
pub(crate) use telling::play;
pub(crate) use topics::{can_be_late, is_barrier};
