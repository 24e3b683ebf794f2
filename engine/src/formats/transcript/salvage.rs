//! Finds the whole records in a damaged line.
//!
//! A power cut leaves runs of NULs in a file. A killed agent leaves half a record, to which the next record is
//! appended without a line end. So whole records are found at either end of each stretch between NULs.

use std::ops::Range;

use super::format::Format;
use crate::json::Tape;

/// The spans of the whole records in `line`, in order.
pub(super) fn salvage(format: &dyn Format, tape: &mut Tape, line: &[u8]) -> Vec<Range<usize>> {
    let mut records = Vec::new();
    let mut stretch_start = 0;
    for stretch in line.split(|&byte| byte == 0) {
        // The part of the stretch that no record accounts for yet.
        let mut start = stretch_start;
        let mut end = stretch_start + stretch.len();
        stretch_start = end + 1;

        while let Some(span) = first_record(format, tape, &line[start..end]) {
            records.push(start + span.start..start + span.end);
            start += span.end;
        }
        let found_from_start = records.len();
        while let Some(span) = last_record(format, tape, &line[start..end]) {
            records.push(start + span.start..start + span.end);
            end = start + span.start;
        }
        // The records from the end were found last first.
        records[found_from_start..].reverse();
    }
    records
}

/// The first byte of `line` that is outside its whole `records`, and is neither a NUL nor white space.
pub(super) fn first_fragment(line: &[u8], records: &[Range<usize>]) -> Option<usize> {
    let mut from = 0;
    for record in records.iter().cloned().chain(std::iter::once(line.len()..line.len())) {
        if let Some(at) = (from..record.start).find(|&at| line[at] != 0 && !line[at].is_ascii_whitespace()) {
            return Some(at);
        }
        from = record.end;
    }
    None
}

/// The span of the record that `bytes` starts with.
fn first_record(format: &dyn Format, tape: &mut Tape, bytes: &[u8]) -> Option<Range<usize>> {
    let span = tape.parse_start(bytes)?.span();
    if is_record(format, tape, &bytes[span.clone()]) { Some(span) } else { None }
}

/// The span of the record that `bytes` ends with.
fn last_record(format: &dyn Format, tape: &mut Tape, bytes: &[u8]) -> Option<Range<usize>> {
    let span = last_object(bytes)?;
    if is_record(format, tape, &bytes[span.clone()]) { Some(span) } else { None }
}

/// Whether `bytes` is one whole record. An object from inside a record is valid JSON too, so the agent must own it.
fn is_record(format: &dyn Format, tape: &mut Tape, bytes: &[u8]) -> bool {
    tape.parse(bytes).is_some_and(|json| format.owns(json))
}

/// The span of the object that `bytes` ends with, going only by braces and quotes.
fn last_object(bytes: &[u8]) -> Option<Range<usize>> {
    let bytes = bytes.trim_ascii_end();
    if !bytes.ends_with(b"}") {
        return None;
    }
    let mut depth = 0;
    let mut is_in_string = false;
    for (at, &byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(bytes, at) => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'}' => depth += 1,
            b'{' if depth == 1 => return Some(at..bytes.len()),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether an odd number of backslashes comes just before `at`.
fn is_escaped(bytes: &[u8], at: usize) -> bool {
    let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    backslashes % 2 == 1
}
