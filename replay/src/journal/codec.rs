//! A segment's bytes. This is the only module that knows of bincode.

use paneward_engine::Event;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"PANEWARD";
const LINK_BYTES: usize = 16;
const LENGTH_BYTES: usize = 8;
const HEADER_BYTES: usize = MAGIC.len() + 4 + 2 * LINK_BYTES;
/// How much of a segment [`baseline_end`] needs.
pub(super) const START_BYTES: usize = HEADER_BYTES + LENGTH_BYTES;
const MAX_FRAME_BYTES: usize = 64 << 20;

/// A blake3 hash of some bytes and the link before them.
pub(super) type Link = [u8; LINK_BYTES];

/// State and decisions are JSON text, so that both can gain fields without a new version.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Frame {
    Baseline {
        rules: u32,
        /// Replaying the previous segment leads to exactly this state.
        continues: bool,
        state: String,
    },
    Step {
        event: Event,
        decisions: Vec<String>,
    },
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<MAX_FRAME_BYTES>()
}

fn link(previous: &[u8], bytes: &[u8]) -> Link {
    let mut link = Link::default();
    blake3::Hasher::new().update(previous).update(bytes).finalize_xof().fill(&mut link);
    link
}

/// Starts a segment that follows the link `previous`, and returns the link that ends its header.
pub(super) fn write_header(out: &mut Vec<u8>, previous: Link) -> Link {
    let header = [&MAGIC[..], &VERSION.to_le_bytes(), &previous].concat();
    let link = link(&[], &header);
    out.extend(header.iter().chain(&link));
    link
}

pub(super) fn write_frame(out: &mut Vec<u8>, previous: Link, frame: &Frame) -> Link {
    let payload = bincode::serde::encode_to_vec(frame, config()).expect("frames hold only plain data");
    let length = payload.len() as u32;
    let link = link(&previous, &payload);
    // The inverted copy tells a damaged length from a frame that was cut short.
    out.extend(length.to_le_bytes().iter().chain(&(!length).to_le_bytes()).chain(&payload).chain(&link));
    link
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The last write was cut short; nothing follows it.
    Torn,
    Damaged,
}

#[derive(Default)]
pub(super) struct Segment {
    pub previous: Link,
    /// The unbroken chain of frames from the start, each with the link that ends it.
    pub frames: Vec<(Frame, Link)>,
    /// The length of that chain in bytes.
    pub trusted: usize,
    /// Where its steps start.
    pub baseline_end: usize,
    pub fault: Option<Fault>,
    /// Whole frames found beyond damage.
    pub salvaged: Vec<Frame>,
}

/// Reads all that can be trusted. The error is the version of a sound header that is too new.
pub(super) fn read_segment(bytes: &[u8]) -> Result<Segment, u32> {
    let mut segment = Segment::default();
    if let Some((version, previous)) = read_header(bytes) {
        if version > VERSION {
            return Err(version);
        }
        (segment.previous, segment.trusted) = (previous, HEADER_BYTES);
        segment.baseline_end = baseline_end(bytes).unwrap_or(HEADER_BYTES);
        while let Some((frame, link, end)) = read_frame(bytes, segment.trusted) {
            segment.frames.push((frame, link));
            segment.trusted = end;
        }
    }
    let mut at = segment.trusted + 1;
    while at < bytes.len() {
        let found = read_frame(bytes, at);
        at = found.as_ref().map_or(at + 1, |(_, _, end)| *end);
        segment.salvaged.extend(found.map(|(frame, ..)| frame));
    }
    // A segment takes its name only with its baseline, so one without is damaged.
    let is_torn = segment.salvaged.is_empty() && !segment.frames.is_empty() && is_cut_short(&bytes[segment.trusted..]);
    let is_whole = segment.trusted == bytes.len() && !segment.frames.is_empty();
    segment.fault = (!is_whole).then_some(if is_torn { Fault::Torn } else { Fault::Damaged });
    Ok(segment)
}

/// Where the steps start in a segment that starts with these bytes.
pub(super) fn baseline_end(start: &[u8]) -> Option<usize> {
    read_header(start)?;
    read_length(start.get(HEADER_BYTES..)?)?.checked_add(START_BYTES + LINK_BYTES)
}

/// Reads a link and the unbroken chain of frames after it, and returns the frames that come after `last`.
pub(super) fn frames_after(last: Link, bytes: &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut has_passed_last = bytes.starts_with(&last);
    let mut at = LINK_BYTES;
    while let Some((frame, link, end)) = read_frame(bytes, at) {
        if has_passed_last {
            frames.push(frame);
        }
        has_passed_last |= link == last;
        at = end;
    }
    frames
}

fn read_header(bytes: &[u8]) -> Option<(u32, Link)> {
    let (header, stored) = bytes.get(..HEADER_BYTES)?.split_at(HEADER_BYTES - LINK_BYTES);
    let (version, previous) = header.strip_prefix(MAGIC)?.split_first_chunk()?;
    (link(&[], header) == stored).then_some((u32::from_le_bytes(*version), previous.try_into().ok()?))
}

fn read_length(bytes: &[u8]) -> Option<usize> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = u32::from_le_bytes(*length);
    (!length == u32::from_le_bytes(*rest.first_chunk()?)).then_some(length as usize)
}

fn read_frame(bytes: &[u8], at: usize) -> Option<(Frame, Link, usize)> {
    let length = read_length(bytes.get(at..)?)?;
    let end = (at + LENGTH_BYTES + LINK_BYTES).checked_add(length)?;
    let (payload, stored) = bytes.get(at + LENGTH_BYTES..end)?.split_at(length);
    let link = link(&bytes[at.checked_sub(LINK_BYTES)?..at], payload);
    let (frame, _) = bincode::serde::decode_from_slice((link == stored).then_some(payload)?, config()).ok()?;
    Some((frame, link, end))
}

/// Less than a frame, not counting the NULs that a power cut leaves where data never arrived.
fn is_cut_short(tail: &[u8]) -> bool {
    let written = tail.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    written < LENGTH_BYTES + read_length(tail).map_or(0, |length| length + LINK_BYTES)
}
