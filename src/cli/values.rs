//! Parsing and completing the values of arguments.

use std::time::Duration;

use clap_complete::ArgValueCandidates;

use crate::completion;

/// Completes an argument with the names of the panes.
pub(super) fn panes() -> ArgValueCandidates {
    ArgValueCandidates::new(completion::pane_names)
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Ok(duration);
    }
    Err("give a number of seconds")
}
