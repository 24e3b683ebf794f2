//! A line is a record exactly if serde_json takes it for an object, and no session survives twice.

#![no_main]

use std::collections::BTreeSet;

use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::ledger::{Entry, Fields, Ledger, Reading};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut lines, mut tape, mut ledger) = (Lines::default(), Tape::new(1), Ledger::default());
    let mut take = |line: Line| {
        let (content, reading) = (line.content().unwrap(), Entry::read(&line, &mut tape));
        let is_json = str::from_utf8(content).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
        assert_eq!(matches!(reading, Reading::Record(_)), is_json && content.starts_with(b"{"));
        if let Reading::Record(entry) = reading {
            if let Ok(plain) = serde_json::from_slice::<serde_json::Value>(content) {
                assert_eq!(
                    Fields::from(&entry).session_id.as_deref(),
                    plain["session_id"].as_str().filter(|id| !id.is_empty())
                );
            }
            ledger.push(entry, line.number);
        }
    };
    bytes.chunks(1 + bytes.len() % 97).for_each(|chunk| lines.feed(chunk, &mut take));
    lines.finish(&mut take);
    let survivors = ledger.resolve().survivors;
    assert_eq!(survivors.iter().map(|(_, line)| line).collect::<BTreeSet<_>>().len(), survivors.len());
});
