//! Events, decisions and verdicts in words.

mod decisions;
mod exits;
mod findings;
mod ids;
mod inputs;
mod labels;
mod obstacles;
mod standings;
mod times;
mod verdicts;

pub use decisions::{
    describe, describe_doubt, describe_evidence, describe_gap, describe_park_refusal, describe_reason, describe_stop,
};
pub use exits::describe_exit;
pub use findings::{describe_effect, describe_mode, describe_remedy};
pub use ids::short;
pub use obstacles::{describe_obstacle, next_step};
pub use verdicts::{Suggestion, describe_reason_for, headline, relaunch_command, write_verdicts};

pub(crate) use decisions::describe_change;
pub(crate) use inputs::{describe_input, describe_submit, is_routine, pane_of_input};
pub(crate) use labels::Labels;
pub(crate) use standings::{
    describe_exclusion, describe_outcome, describe_standing, describe_unannounced, describe_wait,
};
pub use times::clock;
pub(crate) use times::{date_and_clock, describe_span, parse_span};
pub(crate) use verdicts::describe_comparison;
