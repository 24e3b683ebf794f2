//! No message on the daemon's socket or a holder's makes its reader, or the engine, panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| paneward_live::fuzzing::read_messages(bytes));
