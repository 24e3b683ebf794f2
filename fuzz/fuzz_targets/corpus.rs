//! Any corpus replays or is refused, its story has no control character, and the fast parser agrees with serde_json.

#![no_main]

use paneward_engine::Event;
use paneward_fuzz::directory;
use paneward_replay::command::{self, Options};
use paneward_replay::fast_event_parser;

fn check_fast_parser(events: &[u8]) {
    for line in String::from_utf8_lossy(events).lines() {
        if let Some(event) = fast_event_parser::from_str::<Event>(line) {
            assert_eq!(event, serde_json::from_str(line).unwrap());
        }
    }
}

fn check_story(events: &[u8]) {
    std::fs::write(directory().join("events.jsonl"), events).unwrap();
    let options = Options { dir: Some(directory().into()), bless: true, ..Options::default() };
    let mut story = Vec::new();
    // Refusing the corpus is allowed. What was printed until then is checked all the same.
    let _ = command::run(&options, directory(), &mut story, &mut std::io::sink());
    let story = String::from_utf8(story).unwrap();
    assert!(!story.contains(|c: char| c.is_control() && c != '\n'), "{story:?}");
}

libfuzzer_sys::fuzz_target!(|events: &[u8]| {
    check_fast_parser(events);
    check_story(events);
});
