//! No bytes in a journal make the daemon's start panic, and bytes that are no frame are reported.

#![no_main]

use paneward_fuzz::{append_frame, empty_segment, start_on};

const PAYLOAD_SEPARATOR: u8 = 0xfe;

fn check(bytes: &[u8]) {
    // The bytes as a whole segment.
    start_on(bytes);

    // The bytes after a sound beginning.
    let mut segment = empty_segment();
    segment.extend(bytes);
    let faults = start_on(&segment).unwrap();
    assert_eq!(faults.is_empty(), bytes.is_empty(), "what is no frame is reported");

    // The bytes as the payloads of sound frames.
    let mut segment = empty_segment();
    for payload in bytes.split(|byte| *byte == PAYLOAD_SEPARATOR) {
        append_frame(&mut segment, payload);
    }
    start_on(&segment);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));
