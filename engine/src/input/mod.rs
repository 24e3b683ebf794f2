//! Decodes the bytes that pass through a pane's terminal: the user's keys, and the agent's output.

mod commands;
pub mod keys;
mod line;
pub mod output_signals;

pub use commands::Commands;
