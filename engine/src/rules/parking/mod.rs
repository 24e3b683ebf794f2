//! Parking ends an idle agent and keeps its pane. Waking is a restore of that pane.
//!
//! `conditions` says what speaks against parking a pane. `attempt` takes it through its stages, up to the order to its
//! holder, and `outcome` follows the agent's end and its return.

pub(crate) mod attempt;
mod conditions;
pub(crate) mod outcome;
