//! Any corpus replays or is refused, its story holds no control character, and the fast path agrees with serde_json.

#![no_main]

use paneward_engine::Event;
use paneward_fuzz::directory;
use paneward_replay::command::{self, Options};

libfuzzer_sys::fuzz_target!(|events: &[u8]| {
    for line in String::from_utf8_lossy(events).lines() {
        if let Some(event) = paneward_replay::fast_event_parser::from_str::<Event>(line) {
            assert_eq!(event, serde_json::from_str(line).unwrap());
        }
    }
    std::fs::write(directory().join("events.jsonl"), events).unwrap();
    let (options, mut story) =
        (Options { dir: Some(directory().into()), bless: true, ..Options::default() }, Vec::new());
    let _ = command::run(&options, directory(), &mut story, &mut std::io::sink());
    let story = String::from_utf8(story).unwrap();
    assert!(!story.contains(|c: char| c.is_control() && c != '\n'), "{story:?}");
});
