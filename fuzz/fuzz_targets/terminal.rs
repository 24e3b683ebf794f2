//! Keys and output: nothing panics, and where output is cut into reads changes no status that is found in it,
//! nor does skipping what scrolls off change the screen.

#![no_main]

use paneward_engine::input::keys::Keyboard;
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{Secret, agents};

fn statuses(output: &[u8], piece: usize) -> Vec<OutputSignal> {
    let mut signs = OutputSignals::new(agents::ready_outputs());
    output
        .chunks(piece)
        .flat_map(|chunk| signs.feed(chunk))
        .filter(|sign| matches!(sign, OutputSignal::Status(_)))
        .collect()
}

libfuzzer_sys::fuzz_target!(
    // The screen catches vt100's panics, on which libFuzzer's hook would abort.
    init: std::panic::set_hook(Box::new(|_| {})),
    |bytes: &[u8]| {
        let mut keyboard = Keyboard::new(Secret::default(), agents::all_commands());
        for burst in bytes.split(|byte| *byte == 0) {
            burst.iter().for_each(|byte| _ = keyboard.push(*byte));
            keyboard.pause();
            keyboard.draft();
        }
        assert_eq!(statuses(bytes, 1 + bytes.len() % 13), statuses(bytes, usize::MAX));
        paneward_live::fuzzing::draw(bytes);
        paneward_live::fuzzing::draw_both_ways(bytes);
    }
);
