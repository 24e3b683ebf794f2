//! Calling the daemon, and starting it on demand.

mod calls;
mod connection;
mod sequence;
mod startup;
mod stopped;

pub use calls::{Decided, catch_up, decide, known_panes, status, stop};
pub(crate) use connection::WaitPolicy;
pub use connection::{Client, unexpected};
pub use sequence::{DecisionSequence, Item};
pub use startup::StartFailure;
pub use stopped::StoppedProcess;
