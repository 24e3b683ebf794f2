//! Any bytes open as a journal, and any frames that decode replay without a panic.

#![no_main]

use paneward_fuzz::{segment, start_on};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    start_on(bytes);
    let faults = start_on(&[&segment([]), bytes].concat()).unwrap();
    assert_eq!(faults.is_empty(), bytes.is_empty(), "what is no frame is reported");
    start_on(&segment(bytes.split(|byte| *byte == 0xfe)));
});
