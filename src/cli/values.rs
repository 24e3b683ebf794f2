//! Parsing and completing the values of arguments.

use std::time::Duration;

use clap_complete::ArgValueCandidates;
use paneward_engine::parse_span;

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

pub(super) fn span(text: &str) -> Result<Duration, &'static str> {
    let millis = parse_span(text).ok_or("give a length of time with its unit, such as 90s, 30m, 2h or 1d")?;
    Ok(Duration::from_millis(millis.cast_unsigned()))
}

/// A decision's `n`, with or without the `#` that a story prints.
pub(super) fn decision_number(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim_start_matches('#').parse()
}
