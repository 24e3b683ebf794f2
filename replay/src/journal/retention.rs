//! Which segments are old enough to go.
//!
//! Age is measured in the bytes of steps that came later. A restart may begin a segment and adds hardly any steps,
//! so restarts push no decisions out.

use std::fs;
use std::io::Read;

use camino::Utf8Path;
use paneward_support::files::open_regular;

use super::reader::{segment_numbers, segment_path};
use super::{Limits, codec};

pub(super) fn drop_old_segments(directory: &Utf8Path, limits: Limits) {
    let kept_step_bytes = limits.segment_bytes.saturating_mul(limits.segments.saturating_sub(1) as u64);
    let mut later_step_bytes = 0;
    let mut total_bytes = 0;
    for (age, number) in segment_numbers(directory).unwrap_or_default().into_iter().rev().enumerate() {
        let path = segment_path(directory, number);
        let length = path.metadata().map_or(0, |metadata| metadata.len());
        total_bytes += length;
        if age > 0 && (later_step_bytes >= kept_step_bytes || total_bytes > limits.total_bytes) {
            // One that stays is tried again with the next segment.
            let _ = fs::remove_file(&path);
        } else if let Some(baseline_end) = baseline_end(&path) {
            // One large burst of steps counts as one segment.
            later_step_bytes += length.saturating_sub(baseline_end).min(limits.segment_bytes);
        }
    }
}

fn baseline_end(path: &Utf8Path) -> Option<u64> {
    let mut start = [0; codec::START_BYTES];
    open_regular(path).ok()?.read_exact(&mut start).ok()?;
    codec::baseline_end(&start).map(|end| end as u64)
}
