//! A ledger's line is a record exactly if serde_json takes it for an object, and no line survives twice.

#![no_main]

use std::collections::BTreeSet;

use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::ledger::{Entry, Fields, Ledger, Reading};
use serde::de::IgnoredAny;
use serde_json::Value;

fn is_json_object(content: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(content) else { return false };
    text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn check(bytes: &[u8]) {
    let mut tape = Tape::new(1);
    let mut ledger = Ledger::default();
    let mut take_line = |line: Line| {
        let content = line.content().unwrap();
        let reading = Entry::read(&line, &mut tape);
        assert_eq!(matches!(reading, Reading::Record(_)), is_json_object(content));
        let Reading::Record(entry) = reading else { return };
        // serde_json makes no `Value` of some valid JSON, such as a number that is out of range.
        if let Ok(record) = serde_json::from_slice::<Value>(content) {
            let session_id = record["session_id"].as_str().filter(|id| !id.is_empty());
            assert_eq!(Fields::from(&entry).session_id.as_deref(), session_id);
        }
        ledger.push(entry, line.number);
    };

    let mut lines = Lines::default();
    let chunk_bytes = 1 + bytes.len() % 97;
    for chunk in bytes.chunks(chunk_bytes) {
        lines.feed(chunk, &mut take_line);
    }
    lines.finish(&mut take_line);

    let survivors = ledger.resolve().survivors;
    let distinct_lines: BTreeSet<_> = survivors.iter().map(|(_, line)| line).collect();
    assert_eq!(distinct_lines.len(), survivors.len());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));
