//! Whatever a sealed checkpoint holds, the daemon starts. The input is a list of changes to a real one.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use paneward_fuzz::{BUILD, directory, segment, start_on};
use paneward_replay::journal::{Journal, Limits};

const SEAL_AND_LINK: usize = 48;

static STATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let journal = include_bytes!("../../replay/tests/golden/journal-1/00000001.journal");
    fs::write(directory().join("00000001.journal"), journal).unwrap();
    let mut opened = Journal::open(directory(), BUILD, Limits::default()).unwrap();
    assert!(!opened.engine.is_empty());
    opened.journal.checkpoint(&opened.engine);
    fs::read(directory().join("checkpoint")).unwrap().split_off(SEAL_AND_LINK)
});

libfuzzer_sys::fuzz_target!(|changes: &[u8]| {
    let (segment, mut state) = (segment([]), STATE.clone());
    for [high, low, byte] in changes.as_chunks().0 {
        state[usize::from(u16::from_be_bytes([*high, *low])) % STATE.len()] = *byte;
    }
    let body = [&segment[segment.len() - 16..], &state].concat();
    let seal = blake3::hash(&[BUILD.as_bytes(), &body].concat());
    fs::write(directory().join("checkpoint"), [seal.as_bytes(), &body[..]].concat()).unwrap();
    assert_eq!(start_on(&segment), Some(Vec::new()));
});
