//! Whatever a checkpoint with a sound seal holds, the daemon starts. The input is a list of changes to a real one.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use paneward_fuzz::{BUILD, LINK_BYTES, directory, empty_segment, last_link, start_on};
use paneward_replay::journal::{Journal, Limits};

/// A checkpoint is a hash that seals it, the link of the last frame that it covers, and the engine's state.
const STATE_OFFSET: usize = blake3::OUT_LEN + LINK_BYTES;

/// The engine's state at the end of the golden journal, as a checkpoint stores it.
static REAL_STATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let journal = include_bytes!("../../replay/tests/golden/journal-1/00000001.journal");
    fs::write(directory().join("00000001.journal"), journal).unwrap();
    let mut opened = Journal::open(directory(), BUILD, Limits::default()).unwrap();
    assert!(!opened.engine.is_empty());
    opened.journal.checkpoint(&opened.engine);
    fs::read(directory().join("checkpoint")).unwrap().split_off(STATE_OFFSET)
});

/// Each change is three bytes: a position, and the new byte there.
fn check(changes: &[u8]) {
    let mut state = REAL_STATE.clone();
    for change in changes.chunks_exact(3) {
        let position = usize::from(u16::from_be_bytes([change[0], change[1]])) % state.len();
        state[position] = change[2];
    }
    let segment = empty_segment();
    let body = [last_link(&segment), &state].concat();
    let seal = blake3::hash(&[BUILD.as_bytes(), &body].concat());
    fs::write(directory().join("checkpoint"), [seal.as_bytes(), &body[..]].concat()).unwrap();
    assert_eq!(start_on(&segment), Some(Vec::new()));
}

libfuzzer_sys::fuzz_target!(|changes: &[u8]| check(changes));
