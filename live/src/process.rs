//! Commands and the agents that they run.

mod agent;
mod invocation;

pub(crate) use agent::AgentProcess;
pub(crate) use invocation::{Invocation, words};
