//! What several targets share. The journal is written here from its documented format, since no fuzzer guesses a hash.

use std::fs;
use std::sync::LazyLock;

use camino::Utf8Path;
use paneward_engine::{Engine, Event, Input};
use paneward_replay::journal::{Journal, Limits};

pub const BUILD: &str = "fuzz";

pub fn directory() -> &'static Utf8Path {
    static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    Utf8Path::from_path(DIRECTORY.path()).unwrap()
}

fn link(bytes: &[u8]) -> [u8; 16] {
    *blake3::hash(bytes).as_bytes().first_chunk().unwrap()
}

/// A sound segment with an empty baseline, and then these payloads.
pub fn segment<'a>(payloads: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bytes = [&b"PANEWARD\x01\0\0\0"[..], &[0; 16]].concat();
    bytes.extend(link(&bytes));
    for payload in [&b"\0\x01\0\x02{}"[..]].into_iter().chain(payloads) {
        let (length, link) = (payload.len() as u32, link(&[&bytes[bytes.len() - 16..], payload].concat()));
        bytes.extend([&length.to_le_bytes(), &(!length).to_le_bytes(), payload, &link].concat());
    }
    bytes
}

/// Starts as a daemon would, and returns the faults that it was told of.
pub fn start_on(segment: &[u8]) -> Option<Vec<String>> {
    fs::write(directory().join("00000001.journal"), segment).unwrap();
    let opened = Journal::open(directory(), BUILD, Limits::default()).ok()?;
    run_on(opened.engine);
    Some(opened.faults)
}

fn run_on(mut engine: Engine) {
    engine.step(Event { at: engine.now(), input: Input::DriverStarted });
    engine.step(Event { at: engine.deadline().unwrap_or(engine.now()), input: Input::Tick });
    assert_eq!(engine.views().len(), engine.snapshot().panes.len());
}
