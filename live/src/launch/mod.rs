//! How a program was launched, kept so that it can be launched again.
//!
//! A [`LaunchRecord`] is made from a pane's command or from a running agent (`discovery`), without its secrets
//! (`capture`, `redaction`). The daemon adds what the agent shows later (`amendments`). A restore finds the values that
//! were left out (`variables`) and whatever has moved (`directory`, `programs`), and applies the record to a new
//! command (`environment`).

mod amendments;
mod capture;
mod custom;
mod directory;
mod direnv;
mod discovery;
mod environment;
mod lookup;
mod programs;
mod record;
mod redaction;
mod search_path;
mod shell_relaunch;
mod stored;
mod text;
mod variables;

pub(crate) use crate::process::{GIVEN_COMMAND, PANE_COMMAND};
pub(crate) use environment::{Variables, remove_markers};
pub(crate) use lookup::{amend_launch, launch_of, upgrade_launch_records};
pub use record::LaunchRecord;
pub(crate) use record::Quality;
pub use search_path::which;
pub use shell_relaunch::ShellRelaunch;
pub(crate) use variables::Sources;
