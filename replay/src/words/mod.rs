//! Events, decisions and verdicts in words. Whatever is printed passes through [`safe`] or [`to_json`].

mod decisions;
mod findings;
mod obstacles;
mod story;
mod text;
mod verdicts;

pub use decisions::{
    describe, describe_doubt, describe_evidence, describe_exit, describe_gap, describe_reason, describe_stop,
};
pub use findings::{describe_effect, describe_mode, describe_remedy};
pub use obstacles::{describe_obstacle, next_step};
pub use story::Story;
pub use text::{count, harden, json_problem, quote, safe, shell_words, short, table, to_json, to_pretty_json};
pub use verdicts::{Suggestion, describe_reason_for, headline, relaunch_command, write_verdicts};
