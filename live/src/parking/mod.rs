//! Parking a pane, and waking it.
//!
//! The engine decides whether a pane is parked. `asking` is the command's side of that, `survey` and `processes` gather
//! the facts for the daemon, and the holder ends the agent. `waking` runs a restore.

mod asking;
mod processes;
mod survey;
mod waking;

pub use asking::{NotParked, ParkResult, park};
pub(crate) use survey::{Subject, survey};
pub(crate) use waking::{Woken, describe_failure, wake_for_use};
pub use waking::{await_parking, wake_for_terminal};
