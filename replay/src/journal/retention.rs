//! Removing old segments.
//!
//! A segment's age is measured in the bytes of the steps that came after it. A restart may begin a segment but adds
//! hardly any steps, so restarts push no decisions out.

use std::fs;
use std::io::Read;

use camino::Utf8Path;
use paneward_support::files::open_regular;

use super::codec;
use super::limits::Limits;
use super::segments::{segment_numbers, segment_path};

/// Errors are ignored: they only keep a segment for longer, and this runs again with each new segment.
pub(super) fn remove_old_segments(directory: &Utf8Path, limits: Limits) {
    let Ok(numbers) = segment_numbers(directory) else { return };
    let kept_step_bytes = limits.segment_bytes.saturating_mul(limits.segments.saturating_sub(1) as u64);
    let mut later_step_bytes = 0;
    let mut total_bytes = 0;
    for &number in numbers.iter().rev() {
        let path = segment_path(directory, number);
        let length = path.metadata().map_or(0, |metadata| metadata.len());
        total_bytes += length;

        let is_newest = numbers.last() == Some(&number);
        let is_past_limits = later_step_bytes >= kept_step_bytes || total_bytes > limits.total_bytes;
        if is_past_limits && !is_newest {
            // A segment that cannot be removed is tried again next time.
            let _ = fs::remove_file(&path);
        } else if let Some(baseline_end) = baseline_end(&path) {
            // One large burst of steps counts as one segment.
            later_step_bytes += length.saturating_sub(baseline_end).min(limits.segment_bytes);
        }
    }
}

/// `None` if the segment's start cannot be read. Such a segment does not age the ones before it.
fn baseline_end(path: &Utf8Path) -> Option<u64> {
    let mut start = [0; codec::START_BYTES];
    open_regular(path).ok()?.read_exact(&mut start).ok()?;
    Some(codec::baseline_end(&start)? as u64)
}
