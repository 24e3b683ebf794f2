//! Commands and the agents that they run.

mod agent;
mod command_variables;
mod commands;
mod erased;
mod invocation;
mod key_path;
mod renamed;

pub(crate) use agent::{AgentProcess, may_be_renamed_agent};
pub(crate) use command_variables::{AGENT_COMMAND, GIVEN_COMMAND, PANE_COMMAND};
pub(crate) use commands::is_command_of;
pub(crate) use invocation::{Invocation, words};
pub(crate) use key_path::{FrontProcess, KeyPath, is_holder};
