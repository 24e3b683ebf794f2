//! One run of an agent in a pane, from the start of its process until no restore needs it.

mod agent_run;
mod binding;
mod copy_need;
mod doubts;
mod ending;
mod expected_history;
mod identity;
mod launch;
mod message_count;
mod rivals;
mod session_use;
mod signal;
mod status;
mod stored;
mod turn_tracker;
mod typed_lines;
mod unobserved;

pub(crate) use agent_run::{AgentRun, Presence};
pub(crate) use binding::Binding;
pub(crate) use identity::Fallback;
pub(crate) use message_count::{AgentAtCount, MessageCount, TurnStart};
pub(crate) use rivals::RivalScope;
pub(crate) use turn_tracker::OpenTurn;
pub(crate) use typed_lines::TypedLine;
