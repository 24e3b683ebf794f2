//! What several fuzz targets share: writing a journal, and starting an engine on it.
//!
//! The journal is written here from its documented format, because no fuzzer can guess the hash that ends each frame.

use std::fs;
use std::sync::LazyLock;

use camino::Utf8Path;
use paneward_engine::{Engine, Event, Input};
use paneward_replay::journal::{Journal, Limits};

/// The build that the journal is told it runs in. A checkpoint is valid for one build only.
pub const BUILD: &str = "fuzz";
/// A segment's header and each of its frames end in a hash of this length, which chains them together.
pub const LINK_BYTES: usize = 16;
/// The payload of a baseline whose state is `{}`.
const EMPTY_BASELINE: &[u8] = b"\0\x01\0\x02{}";

/// A temporary directory that every input of this process uses in turn.
pub fn directory() -> &'static Utf8Path {
    static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    Utf8Path::from_path(DIRECTORY.path()).unwrap()
}

fn link(bytes: &[u8]) -> [u8; LINK_BYTES] {
    *blake3::hash(bytes).as_bytes().first_chunk().unwrap()
}

pub fn last_link(segment: &[u8]) -> &[u8] {
    &segment[segment.len() - LINK_BYTES..]
}

/// Appends a frame with a sound length and link, whatever its payload.
pub fn append_frame(segment: &mut Vec<u8>, payload: &[u8]) {
    let link = link(&[last_link(segment), payload].concat());
    let length = payload.len() as u32;
    segment.extend(length.to_le_bytes());
    segment.extend((!length).to_le_bytes());
    segment.extend(payload);
    segment.extend(link);
}

/// A sound segment of version 1 that holds only an empty baseline.
pub fn empty_segment() -> Vec<u8> {
    let mut segment = b"PANEWARD".to_vec();
    segment.extend(1u32.to_le_bytes());
    segment.extend([0; LINK_BYTES]);
    segment.extend(link(&segment));
    append_frame(&mut segment, EMPTY_BASELINE);
    segment
}

/// Starts on a segment as a daemon would, and returns the faults found. `None` means that the journal was refused.
pub fn start_on(segment: &[u8]) -> Option<Vec<String>> {
    fs::write(directory().join("00000001.journal"), segment).unwrap();
    let opened = Journal::open(directory(), BUILD, Limits::default()).ok()?;
    take_first_steps(opened.engine);
    Some(opened.faults)
}

fn take_first_steps(mut engine: Engine) {
    engine.step(Event { at: engine.now(), input: Input::DriverStarted });
    let next_timer = engine.deadline().unwrap_or(engine.now());
    engine.step(Event { at: next_timer, input: Input::Tick });
    assert_eq!(engine.views().len(), engine.snapshot().panes.len());
}
