//! Encoding and decoding a segment's bytes. This is the only module that knows of bincode.
//!
//! ```text
//! header:  magic | version | the last link of the previous segment | link
//! frame:   length | length, inverted | payload | link
//! ```

use std::io::{BufRead, Read};

use paneward_engine::Event;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"PANEWARD";
const LINK_BYTES: usize = 16;
/// A frame's length and its inverted copy.
const LENGTH_BYTES: usize = 8;
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>() + 2 * LINK_BYTES;
/// How much of a segment [`baseline_end`] needs.
pub(super) const START_BYTES: usize = HEADER_BYTES + LENGTH_BYTES;
const MAX_FRAME_BYTES: usize = 64 << 20;

/// A blake3 hash of some bytes and the link before them.
pub(super) type Link = [u8; LINK_BYTES];

/// State and decisions are JSON text, so that both can gain fields without a new version.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Frame {
    Baseline {
        /// The `RULES_VERSION` of the engine that took the segment's steps.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The last write was cut short, and nothing follows it.
    Torn,
    Damaged,
}

#[derive(Default)]
pub(super) struct Segment {
    /// The last link of the previous segment.
    pub previous: Link,
    /// The unbroken chain of frames from the start, each with the link that ends it.
    pub frames: Vec<(Frame, Link)>,
    /// The offset at which that chain ends.
    pub intact_bytes: usize,
    /// The offset at which the steps start.
    pub baseline_end: usize,
    pub fault: Option<Fault>,
    /// Whole frames found beyond damage.
    pub salvaged: Vec<Frame>,
}

/// A sound header names this format version, which is later than [`VERSION`].
pub(super) struct NewerVersion(pub u32);

struct Header {
    version: u32,
    previous: Link,
}

struct FoundFrame {
    frame: Frame,
    link: Link,
    /// The offset just past the frame.
    end: usize,
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<MAX_FRAME_BYTES>()
}

fn compute_link(previous: &[u8], bytes: &[u8]) -> Link {
    let mut link = Link::default();
    blake3::Hasher::new().update(previous).update(bytes).finalize_xof().fill(&mut link);
    link
}

/// Starts a segment that follows the link `previous`, and returns the link that ends its header.
pub(super) fn write_header(out: &mut Vec<u8>, previous: Link) -> Link {
    let header = [&MAGIC[..], &VERSION.to_le_bytes(), &previous].concat();
    let link = compute_link(&[], &header);
    out.extend_from_slice(&header);
    out.extend_from_slice(&link);
    link
}

/// Appends a frame that follows the link `previous`, and returns the link that ends it.
pub(super) fn write_frame(out: &mut Vec<u8>, previous: Link, frame: &Frame) -> Link {
    let payload = bincode::serde::encode_to_vec(frame, config()).expect("frames hold only plain data");
    let length = payload.len() as u32;
    let link = compute_link(&previous, &payload);
    out.extend_from_slice(&length.to_le_bytes());
    // The inverted copy tells a damaged length from a frame that was cut short.
    out.extend_from_slice(&(!length).to_le_bytes());
    out.extend_from_slice(&payload);
    out.extend_from_slice(&link);
    link
}

/// Reads every frame whose hash is right, and classifies any damage.
pub(super) fn read_segment(bytes: &[u8]) -> Result<Segment, NewerVersion> {
    let mut segment = Segment::default();
    if let Some(header) = read_header(bytes) {
        if header.version > VERSION {
            return Err(NewerVersion(header.version));
        }
        segment.previous = header.previous;
        segment.intact_bytes = HEADER_BYTES;
        segment.baseline_end = baseline_end(bytes).unwrap_or(HEADER_BYTES);
        while let Some(found) = read_frame(bytes, segment.intact_bytes) {
            segment.frames.push((found.frame, found.link));
            segment.intact_bytes = found.end;
        }
    }
    segment.salvaged = salvage_frames(bytes, segment.intact_bytes + 1);
    segment.fault = classify_fault(&segment, &bytes[segment.intact_bytes..]);
    Ok(segment)
}

/// Reads a segment's unbroken chain of frames one at a time.
pub(super) struct FrameReader<R> {
    input: R,
    /// The link before the next frame.
    link: Link,
}

/// The chain of frames ends before the file does. [`read_segment`] says why.
pub(super) struct Broken;

impl<R: BufRead> FrameReader<R> {
    /// `None` unless the input starts with a sound header of this version.
    pub(super) fn new(mut input: R) -> Option<Self> {
        let mut header = [0; HEADER_BYTES];
        input.read_exact(&mut header).ok()?;
        read_header(&header).filter(|header| header.version <= VERSION)?;
        Some(Self { input, link: *header.last_chunk()? })
    }

    /// `None` at the end of the file.
    pub(super) fn next_frame(&mut self) -> Result<Option<Frame>, Broken> {
        if self.input.fill_buf().map_err(|_| Broken)?.is_empty() {
            return Ok(None);
        }
        let mut bytes = self.link.to_vec();
        self.append(&mut bytes, LENGTH_BYTES)?;
        let length = read_length(&bytes[LINK_BYTES..]).ok_or(Broken)?;
        self.append(&mut bytes, length.min(MAX_FRAME_BYTES) + LINK_BYTES)?;
        let found = read_frame(&bytes, LINK_BYTES).ok_or(Broken)?;
        self.link = found.link;
        Ok(Some(found.frame))
    }

    /// Fewer bytes are appended if the file ends.
    fn append(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<(), Broken> {
        self.input.by_ref().take(count as u64).read_to_end(bytes).map_err(|_| Broken)?;
        Ok(())
    }
}

/// Tries each offset from `start` on as the start of a frame.
fn salvage_frames(bytes: &[u8], start: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut offset = start;
    while offset < bytes.len() {
        match read_frame(bytes, offset) {
            Some(found) => {
                frames.push(found.frame);
                offset = found.end;
            }
            None => offset += 1,
        }
    }
    frames
}

/// `tail` is what follows the segment's unbroken chain of frames.
fn classify_fault(segment: &Segment, tail: &[u8]) -> Option<Fault> {
    if segment.frames.is_empty() {
        // A segment file gets its name only once its baseline is on disk, so a crash cannot leave it without one.
        Some(Fault::Damaged)
    } else if tail.is_empty() {
        None
    } else if segment.salvaged.is_empty() && is_cut_short(tail) {
        Some(Fault::Torn)
    } else {
        Some(Fault::Damaged)
    }
}

/// Whether the tail holds less than one frame, not counting the NULs that a power cut leaves where data never arrived.
fn is_cut_short(tail: &[u8]) -> bool {
    let written_bytes = tail.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    match read_length(tail) {
        Some(length) => written_bytes < LENGTH_BYTES + length + LINK_BYTES,
        None => written_bytes < LENGTH_BYTES,
    }
}

/// The offset of the first step in a segment that starts with these bytes.
pub(super) fn baseline_end(start: &[u8]) -> Option<usize> {
    read_header(start)?;
    let baseline_length = read_length(start.get(HEADER_BYTES..)?)?;
    baseline_length.checked_add(START_BYTES + LINK_BYTES)
}

/// Reads a link and the unbroken chain of frames after it, and returns the frames that come after the link `last`.
pub(super) fn frames_after(last: Link, bytes: &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut has_passed_last = bytes.starts_with(&last);
    let mut offset = LINK_BYTES;
    while let Some(found) = read_frame(bytes, offset) {
        if has_passed_last {
            frames.push(found.frame);
        } else if found.link == last {
            has_passed_last = true;
        }
        offset = found.end;
    }
    frames
}

/// `None` if the header is cut short or damaged.
fn read_header(bytes: &[u8]) -> Option<Header> {
    let (header, stored_link) = bytes.get(..HEADER_BYTES)?.split_at(HEADER_BYTES - LINK_BYTES);
    let (version, previous) = header.strip_prefix(MAGIC)?.split_first_chunk()?;
    if compute_link(&[], header) != stored_link {
        return None;
    }
    Some(Header { version: u32::from_le_bytes(*version), previous: *previous.first_chunk()? })
}

/// The length of the payload of the frame that starts these bytes. `None` if its inverted copy does not match.
fn read_length(bytes: &[u8]) -> Option<usize> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = u32::from_le_bytes(*length);
    let inverted = u32::from_le_bytes(*rest.first_chunk()?);
    if inverted == !length { Some(length as usize) } else { None }
}

/// `None` unless a whole frame starts at `offset`, and is chained to the link just before that offset.
fn read_frame(bytes: &[u8], offset: usize) -> Option<FoundFrame> {
    let length = read_length(bytes.get(offset..)?)?;
    let end = (offset + LENGTH_BYTES + LINK_BYTES).checked_add(length)?;
    let (payload, stored_link) = bytes.get(offset + LENGTH_BYTES..end)?.split_at(length);
    let previous = &bytes[offset.checked_sub(LINK_BYTES)?..offset];
    let link = compute_link(previous, payload);
    if link != stored_link {
        return None;
    }
    // A payload that does not decode breaks the chain, which is then reported as a fault.
    let (frame, _bytes_read) = bincode::serde::decode_from_slice(payload, config()).ok()?;
    Some(FoundFrame { frame, link, end })
}
