//! Reading file writes from agents' logs, and keeping the pairs that the engine finds.

mod git;
mod harvest;
mod shelf;
mod store;

pub use git::locate;
pub(crate) use harvest::{Harvest, Harvester};
pub use shelf::{Home, own_homes};
pub(crate) use shelf::{Source, logs_of, sources_of};
pub use store::{Label, Pair, Store};
