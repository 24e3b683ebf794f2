//! Any corpus replays or is refused, and its story holds no control character.

#![no_main]

use paneward_fuzz::directory;
use paneward_replay::command::{self, Options};

libfuzzer_sys::fuzz_target!(|events: &[u8]| {
    std::fs::write(directory().join("events.jsonl"), events).unwrap();
    let (options, mut story) =
        (Options { dir: Some(directory().into()), bless: true, ..Options::default() }, Vec::new());
    let _ = command::run(&options, directory(), &mut story, &mut std::io::sink());
    let story = String::from_utf8(story).unwrap();
    assert!(!story.contains(|c: char| c.is_control() && c != '\n'), "{story:?}");
});
