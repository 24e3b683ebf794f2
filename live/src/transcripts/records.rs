//! Going through a transcript's records one by one, as parsed JSON.

use std::ops::ControlFlow;

use paneward_engine::json::{Json, Lines, Tape};

use super::transcript::Transcript;
use crate::Error;

/// Text that is nested deeper is not seen.
pub(crate) const JSON_DEPTH: usize = 32;

impl Transcript {
    /// Visits the records that parse in about the first `max_bytes`, until `stops_at` returns true.
    pub(super) fn walk_records(&self, max_bytes: u64, stops_at: &mut dyn FnMut(Json) -> bool) -> Result<(), Error> {
        let mut has_stopped = false;
        let mut lines = Lines::default();
        let mut tape = Tape::new(JSON_DEPTH);
        tape.allows_nan = self.profile.allows_nan();
        self.stream(&mut |chunk| {
            // At the end of the file, a newline completes a last line that has none.
            let chunk = if chunk.is_empty() { b"\n" } else { chunk };
            lines.feed(chunk, &mut |line| {
                if !has_stopped && let Some(record) = line.content().and_then(|content| tape.parse(content)) {
                    has_stopped = stops_at(record);
                }
            });
            if has_stopped || lines.fed() > max_bytes { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }
}
