//! No bytes in a copy, and no labels or payloads in sound frames, make its reader panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    paneward_live::fuzzing::read_copy(paneward_fuzz::directory(), bytes).unwrap();
});
