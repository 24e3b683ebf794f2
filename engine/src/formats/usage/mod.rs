//! Counts the tokens that calls to a model have used, from what an agent has logged of them.

mod calls;
mod meter;
mod totals;

pub use calls::{ModelCall, Tokens};
pub(crate) use calls::{cost_of, count_of, time_of};
pub use meter::{ContextReading, ContextUse, Meter, UsageLog};
pub use totals::{Total, count_each_once};
