//! A session's log that the driver follows, either because a pane is bound to it or because it is a candidate.

mod batches;
mod log;

pub(crate) use batches::LogNews;
pub(crate) use log::{FollowedLog, Reading, SeenTurn};
