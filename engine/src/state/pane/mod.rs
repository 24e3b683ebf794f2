//! One pane: a terminal that lasts across the agents that run in it, and across restores.

mod background;
mod dialogs;
mod ended_turns;
mod focus;
mod forced_reads;
mod host;
mod inbox;
mod parking;
mod parts;
mod records;
mod recovery;
mod runs;
mod send_queue;
mod spans;
mod stored;

pub(crate) use parking::{ParkCause, ParkStage};
pub(crate) use parts::{Life, Pane};
