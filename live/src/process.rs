//! Commands and the agents that they run.

mod agent;
mod commands;
mod invocation;
mod key_path;
mod renamed;

pub(crate) use agent::{AgentProcess, may_be_renamed_agent};
pub(crate) use commands::is_command_of;
pub(crate) use invocation::{Invocation, words};
pub(crate) use key_path::{FrontProcess, KeyPath, is_holder};
