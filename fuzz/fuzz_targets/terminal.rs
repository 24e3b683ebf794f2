//! No keys and no output make a holder panic. How output is cut into reads changes no status that is found in it,
//! and skipping the lines that scroll off does not change the screen.

#![no_main]

use paneward_engine::input::keys::Keyboard;
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{Secret, agents};

/// Types the bytes, with a pause at each NUL.
fn type_keys(bytes: &[u8]) {
    let mut keyboard = Keyboard::new(Secret::default(), agents::all_commands());
    for burst in bytes.split(|byte| *byte == 0) {
        for &byte in burst {
            keyboard.push(byte);
        }
        keyboard.pause();
        keyboard.draft();
    }
}

fn statuses(output: &[u8], chunk_bytes: usize) -> Vec<OutputSignal> {
    let mut signals = OutputSignals::new(agents::ready_outputs());
    let mut statuses = Vec::new();
    for chunk in output.chunks(chunk_bytes) {
        for signal in signals.feed(chunk) {
            if let OutputSignal::Status(_) = signal {
                statuses.push(signal);
            }
        }
    }
    statuses
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    type_keys(bytes);
    assert_eq!(statuses(bytes, 1 + bytes.len() % 13), statuses(bytes, usize::MAX));
    paneward_live::fuzzing::draw(bytes);
    paneward_live::fuzzing::draw_both_ways(bytes);
});
