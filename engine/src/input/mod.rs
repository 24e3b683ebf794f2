//! Decodes the bytes that pass through a pane's terminal: the user's keys, and the agent's output.

pub mod keys;
pub mod output_signals;
