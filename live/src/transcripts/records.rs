//! Going through a transcript's records one by one, as parsed JSON.

use std::ops::ControlFlow;

use paneward_engine::formats::transcript::Keyword;
use paneward_engine::json::{Json, Lines, Tape};

use super::transcript::Transcript;
use crate::Error;

/// Text that is nested deeper is not seen.
pub(super) const JSON_DEPTH: usize = 32;

/// How a walk over a transcript's records ended.
pub(super) struct Walk {
    /// The visitor stopped the walk.
    has_stopped: bool,
    /// The number of a line that was passed over for its length.
    overlong_line: Option<u64>,
}

impl Transcript {
    /// Whether a message has the keyword. Fails if none was found to have it, and a line was too long to search.
    pub(super) fn contains(&self, keyword: &Keyword) -> Result<bool, Error> {
        let walk = self.walk_records(u64::MAX, &mut |record| keyword.is_in(self.profile, record))?;
        if walk.has_stopped {
            return Ok(true);
        }
        if let Some(line) = walk.overlong_line {
            let problem = format!("line {line} of {} is longer than 64 MiB, and was not searched", self.path());
            return Err(Error::failed(problem, "search that file with grep"));
        }
        Ok(false)
    }

    /// Visits the records that parse in about the first `max_bytes`, until `stops_at` returns true.
    pub(super) fn walk_records(&self, max_bytes: u64, stops_at: &mut dyn FnMut(Json) -> bool) -> Result<Walk, Error> {
        let mut walk = Walk { has_stopped: false, overlong_line: None };
        let mut lines = Lines::default();
        let mut tape = Tape::new(JSON_DEPTH);
        tape.allows_nan = self.profile.allows_nan();
        self.stream(&mut |chunk| {
            // At the end of the file, a newline completes a last line that has none.
            let chunk = if chunk.is_empty() { b"\n" } else { chunk };
            lines.feed(chunk, &mut |line| {
                if walk.has_stopped {
                    return;
                }
                let Some(content) = line.content() else {
                    walk.overlong_line = Some(line.number);
                    return;
                };
                if let Some(record) = tape.parse(content) {
                    walk.has_stopped = stops_at(record);
                }
            });
            if walk.has_stopped || lines.fed() > max_bytes { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(walk)
    }
}
