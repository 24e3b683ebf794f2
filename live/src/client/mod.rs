//! Calling the daemon, and starting it on demand.

mod calls;
mod connection;
mod feed;
mod sequence;
mod startup;
mod stopped;

pub(crate) use calls::hint;
pub use calls::mark_read;
pub use calls::{Decided, catch_up, decide, flush_copies, flush_journal, known_panes, status, stop};
pub use connection::respect_stop;
pub(crate) use connection::{Client, WaitPolicy, unexpected};
pub use feed::{Follower, latest_decision};
pub use sequence::{DecisionSequence, Item};
pub use startup::StartFailure;
pub use stopped::StoppedProcess;
