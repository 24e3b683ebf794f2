//! Events, decisions and verdicts in words.

mod decisions;
mod exits;
mod findings;
mod ids;
mod inputs;
mod obstacles;
mod timeline;
mod verdicts;

pub use decisions::{
    describe, describe_doubt, describe_evidence, describe_gap, describe_park_refusal, describe_reason, describe_stop,
};
pub use exits::describe_exit;
pub use findings::{describe_effect, describe_mode, describe_remedy};
pub use ids::short;
pub use obstacles::{describe_obstacle, next_step};
pub use timeline::Timeline;
pub use verdicts::{Suggestion, describe_reason_for, headline, relaunch_command, write_verdicts};
